//! Random histories of edits, moves, removals, mode changes and merges.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Memory, all, column, text};

const FOLDERS: [&str; 5] = ["", "src/", "src/deep/", "docs/", "caf\u{e9} dir/"];
/// Lines that recur, as in code, and so can be matched up in several ways.
const COMMON_LINES: [&str; 3] = ["\n", "}\n", "    return;\n"];

pub struct Random {
    pub memory: Memory,
    pub rng: Rng,
}

impl Random {
    pub fn new(seed: u64) -> Self {
        Self { memory: Memory::default(), rng: Rng::with_seed(seed) }
    }

    /// Two branches, which in one case of four have merged each other and so have two merge bases.
    pub fn branches(&mut self) -> (String, String) {
        let edits: Vec<_> = (0..7).map(|_| self.new_file()).collect();
        let tree = self.memory.run("edit-tree", json!({ "edits": edits }));
        let root = self.commit_tree(&tree, &[]);
        let (mut ours, mut theirs) = (self.grow(&root), self.grow(&root));
        if self.rng.u8(..4) == 0 {
            let merges = (self.merge(&ours, &theirs), self.merge(&theirs, &ours));
            (ours, theirs) = (self.grow(&merges.0), self.grow(&merges.1));
        }
        (ours, theirs)
    }

    pub fn grow(&mut self, from: &str) -> String {
        (0..self.rng.u8(1..4)).fold(from.to_owned(), |parent, _| {
            let edits = self.edits(&parent);
            let tree = self.memory.attempt("edit-tree", json!({ "base": parent, "edits": edits }));
            self.commit_tree(&tree.unwrap_or(json!(parent)), &[&parent])
        })
    }

    pub fn merge(&mut self, ours: &str, theirs: &str) -> String {
        let merged = self.memory.run("merge", json!({ "ours": ours, "theirs": theirs }));
        let tree = if merged["conflicts"] == json!([]) { merged["id"].clone() } else { json!(ours) };
        self.commit_tree(&tree, &[ours, theirs])
    }

    /// Commit times tie, and run backwards.
    fn commit_tree(&mut self, tree: &Value, parents: &[&str]) -> String {
        self.memory.commit_tree(tree, parents, self.rng.i64(1_000..1_003))
    }

    fn edits(&mut self, commit: &str) -> Vec<Value> {
        let entries =
            self.memory.run("entries", json!({ "tree": commit, "path": "", "recursive": true, "window": all() }));
        let files = entries.as_array().unwrap().iter().filter(|entry| entry["kind"] == "blob");
        let Some(file) = self.rng.choice(files.collect::<Vec<_>>()) else { return vec![self.new_file()] };
        let (path, removal) = (&file["path"], json!({ "path": file["path"] }));
        match self.rng.u8(..20) {
            0 | 1 => vec![self.new_file()],
            2 => vec![removal],
            3 => vec![removal, json!({ "path": self.path(), "id": file["id"], "mode": file["mode"] })],
            4 | 5 => vec![removal, json!({ "path": self.path(), "id": self.changed(file) })],
            6 => vec![json!({ "path": path, "id": file["id"], "mode": "100755" })],
            7 => vec![removal, json!({ "path": format!("{}/inner", text(path)), "id": self.content() })],
            8 => {
                let moved = column(&entries, "path").into_iter().position(|path| path == "docs");
                let moved =
                    moved.map(|index| json!({ "path": "manual", "id": entries[index]["id"], "mode": "040000" }));
                moved.into_iter().chain([json!({ "path": "docs" })]).collect()
            }
            _ => vec![json!({ "path": path, "id": self.changed(file) })],
        }
    }

    fn path(&mut self) -> String {
        format!("{}file{}", self.rng.choice(FOLDERS).unwrap(), self.rng.u8(..6))
    }

    fn new_file(&mut self) -> Value {
        let path = self.path();
        match self.rng.u8(..12) {
            0 => json!({ "path": path, "id": self.memory.blob(format!("\0binary {}", self.rng.u32(..))) }),
            1 => {
                json!({ "path": format!("{path}.link"), "id": self.memory.blob(format!("to{}", self.rng.u32(..))), "mode": "120000" })
            }
            _ => json!({ "path": path, "id": self.content() }),
        }
    }

    fn content(&mut self) -> String {
        let lines: String = (0..self.rng.usize(8..40)).map(|_| self.line()).collect();
        self.memory.blob(lines)
    }

    fn line(&mut self) -> String {
        match self.rng.usize(..10) {
            common @ ..3 => COMMON_LINES[common].to_owned(),
            3..6 => format!("fn item_{}() {{\n", self.rng.u32(..)),
            _ => format!("    step({});\n", self.rng.u32(..)),
        }
    }

    fn changed(&mut self, file: &Value) -> String {
        let content = String::from_utf8(self.memory.open().read_blob(&text(&file["id"])).unwrap().unwrap()).unwrap();
        let mut lines: Vec<String> = content.split_inclusive('\n').map(str::to_owned).collect();
        for _ in 0..self.rng.u8(1..3) {
            let start = self.rng.usize(..=lines.len());
            let end = lines.len().min(start + self.rng.usize(..3));
            lines.splice(start..end, (0..self.rng.u8(..3)).map(|_| self.line()).collect::<Vec<_>>());
        }
        let mut content = lines.concat();
        if self.rng.u8(..15) == 0 {
            content.pop();
        }
        self.memory.blob(content)
    }
}
