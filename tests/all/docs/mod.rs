//! The manual keeps up with the product: its links lead somewhere, and its commands exist.

mod commands;
mod links;

use std::path::{Path, PathBuf};

struct Page {
    path: PathBuf,
    /// All that is outside fenced blocks.
    prose: String,
    /// Each fenced block's language and text.
    blocks: Vec<(String, String)>,
}

impl Page {
    fn read(path: PathBuf) -> Self {
        let (mut prose, mut blocks, mut is_in_a_block) = (String::new(), Vec::new(), false);
        for line in std::fs::read_to_string(&path).unwrap().lines() {
            if let Some(language) = line.trim_start().strip_prefix("```") {
                is_in_a_block = !is_in_a_block;
                blocks.extend(is_in_a_block.then(|| (language.to_owned(), String::new())));
            } else {
                let text = blocks.last_mut().filter(|_| is_in_a_block).map_or(&mut prose, |(_, text)| text);
                text.extend([line, "\n"]);
            }
        }
        assert!(!is_in_a_block, "{} ends inside a fenced block", path.display());
        Self { path, prose, blocks }
    }

    fn code_spans(&self) -> impl Iterator<Item = &str> {
        self.prose.split('`').skip(1).step_by(2)
    }
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let found = |path: PathBuf| match path.is_dir() {
        true if path.ends_with("node_modules") => Vec::new(),
        true => files(&path, extension),
        false => Vec::from_iter(path.extension().is_some_and(|it| it == extension).then_some(path)),
    };
    entries.flat_map(found).collect()
}

fn pages() -> Vec<Page> {
    let at_the_top = ["README.md", "SECURITY.md"].map(|name| root().join(name));
    let below = ["docs", "host/cli/scaffolds"].into_iter().flat_map(|folder| files(&root().join(folder), "md"));
    at_the_top.into_iter().chain(below).map(Page::read).collect()
}
