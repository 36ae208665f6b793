//! The files that are indexed, and the rows that each gives.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stagehost_sdk::files::{self, Watch, mark};

use crate::yaml::Fault;
use crate::{FOLDER, Record, document};

pub(super) const WATCHED: Watch<'_> =
    Watch { folder: FOLDER, endings: &[".md", ".MD", ".json"], except: &["skills", "templates"] };
const ARCHIVES: &str = "context/archives/";

/// A file that should hold a record, and why it does not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Unreadable {
    pub path: String,
    pub line: usize,
    pub message: String,
}

pub(super) type Row = Result<Record, Unreadable>;

impl Unreadable {
    pub(crate) fn new(path: &str, fault: &Fault) -> Self {
        Self { path: path.to_owned(), line: fault.line, message: format!("{fault}.") }
    }
}

/// With the mark of what was read, which is not `listed` if the file has been edited since.
pub(super) fn read(path: &str, listed: u64) -> (u64, Vec<Row>) {
    if !may_hold_records(path) {
        return (listed, Vec::new());
    }
    match files::read(path) {
        Ok(content) => {
            let content = content.unwrap_or_default();
            (mark(path, &content), parse(path, &content))
        }
        Err(error) => (listed, vec![Err(Unreadable { path: path.to_owned(), line: 1, message: error.message })]),
    }
}

pub(super) fn parse(path: &str, content: &[u8]) -> Vec<Row> {
    let rows = match may_hold_records(path) {
        true if path.ends_with(".json") => manifest(content),
        true => Vec::from_iter(document::read(path, content).transpose()),
        false => Vec::new(),
    };
    rows.into_iter().map(|row| row.map_err(|fault| Unreadable::new(path, &fault))).collect()
}

fn may_hold_records(path: &str) -> bool {
    path.ends_with(".md") || path.ends_with(".MD") || path.starts_with(ARCHIVES)
}

/// The records of an archive.
fn manifest(content: &[u8]) -> Vec<Result<Record, Fault>> {
    let manifest: Value = match serde_json::from_slice(content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(content)) {
        Ok(manifest) => manifest,
        Err(error) => return vec![Err(Fault::new(error.line(), format!("bad JSON: {error}")))],
    };
    let archived = |(index, entity): (usize, &Value)| {
        let text = |key: &str| entity[key].as_str().map(str::to_owned);
        let path = text("original_path").or_else(|| text("member_path")).unwrap_or_default();
        let record = document::from_envelope(&path, entity.clone());
        let mut record = record.map_err(|(_, cause)| Fault::new(1, format!("entities.{index}: {cause}")))?;
        if entity["labels"].as_object().is_some_and(|labels| !labels.is_empty()) {
            record.metadata["labels"] = entity["labels"].clone();
        }
        let tarball = manifest["archive_path"].as_str().unwrap_or_default();
        let archive = text("storage_location").or_else(|| Some(format!("{tarball}::{path}")));
        Ok(Record { archive, body: text("body_index").unwrap_or_default(), ..record })
    };
    manifest["entities"].as_array().into_iter().flatten().enumerate().map(archived).collect()
}
