//! Tests through the JSON operations, with the `git` program as the judge where there is one.

mod agreement;
mod limits;
mod operations;
mod oracle;
mod random;
mod wire;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use stagehost_store::{Document, Scan};

use crate::{Repository, Result, State};

/// One repository's documents.
#[derive(Default, Clone)]
struct Memory {
    documents: BTreeMap<String, Vec<u8>>,
    objects_read: usize,
}

impl State for Memory {
    fn object(&mut self, key: &str) -> Result<Option<Vec<u8>>> {
        self.objects_read += 1;
        self.get(key)
    }

    fn first_object(&mut self, scan: Scan) -> Result<Option<String>> {
        Ok(self.scan(scan)?.pop().map(|(key, _)| key))
    }

    fn get(&mut self, key: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.documents.get(key).cloned())
    }

    fn scan(&mut self, scan: Scan) -> Result<Vec<Document>> {
        let found = self.documents.range(scan.start..scan.end).take(scan.limit);
        Ok(found.map(|(key, value)| (key.clone(), value.clone())).collect())
    }

    fn put(&mut self, key: String, value: Option<Vec<u8>>) -> Result<()> {
        match value {
            Some(value) => self.documents.insert(key, value),
            None => self.documents.remove(&key),
        };
        Ok(())
    }
}

impl Memory {
    fn open(&mut self) -> Repository<'_> {
        Repository::open(self, "hub", "1", Instant::now() + Duration::from_secs(600)).unwrap()
    }

    fn attempt(&mut self, operation: &str, arguments: Value) -> Result<Value> {
        Ok(serde_json::from_str(&self.open().run(operation, &arguments.to_string())?).unwrap())
    }

    #[track_caller]
    fn run(&mut self, operation: &str, arguments: Value) -> Value {
        self.attempt(operation, arguments).unwrap()
    }

    #[track_caller]
    fn refusal(&mut self, operation: &str, arguments: Value) -> String {
        self.attempt(operation, arguments).unwrap_err().to_string()
    }

    fn blob(&mut self, content: impl Into<Vec<u8>>) -> String {
        self.open().write_object("blob", content.into()).unwrap()
    }

    fn commit_tree(&mut self, tree: &Value, parents: &[&str], seconds: i64) -> String {
        let (who, message) = (ada(seconds), format!("Change {}\n", self.documents.len()));
        let commit = json!({ "tree": tree, "parents": parents, "author": who, "committer": who, "message": message });
        text(&self.run("write-commit", commit))
    }

    /// Writes the files over the first parent's.
    fn commit(&mut self, parents: &[&str], files: &[(&str, &str)]) -> String {
        let edits: Vec<_> =
            files.iter().map(|(path, content)| json!({ "path": path, "id": self.blob(*content) })).collect();
        let tree = self.run("edit-tree", json!({ "base": parents.first(), "edits": edits }));
        self.commit_tree(&tree, parents, 1_000)
    }

    fn set_ref(&mut self, name: &str, target: &str) {
        self.run("set-ref", json!({ "name": name, "target": target }));
    }
}

fn ada(seconds: i64) -> Value {
    json!({ "name": "Ada", "email": "ada@example.com", "seconds": seconds, "offset": -12_600 })
}

fn all() -> Value {
    json!({ "skip": 0, "limit": 100_000 })
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

fn column(rows: &Value, name: &str) -> Vec<String> {
    rows.as_array().unwrap().iter().map(|row| text(&row[name])).collect()
}

/// How many seeds a random test tries. `STAGEHOST_TEST_SEEDS` asks for more.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("STAGEHOST_TEST_SEEDS").map_or(usual, |count| count.parse().unwrap())
}
