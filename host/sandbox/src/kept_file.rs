//! A file as the store keeps it, in an environment that does not write the project's folder.

/// A file's content follows this byte. A file that was removed is an empty document.
const PRESENT: u8 = 1;

pub fn key(path: &str) -> String {
    format!("file/{path}")
}

pub fn document(content: Option<&[u8]>) -> Vec<u8> {
    content.map(|content| [&[PRESENT], content].concat()).unwrap_or_default()
}

pub fn content(document: &[u8]) -> Option<&[u8]> {
    document.strip_prefix(&[PRESENT])
}
