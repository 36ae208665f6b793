//! Finds a collection's file and checks that it is an array of objects.

use serde_json::value::RawValue;
use stagehost_sdk::{Error, Result, files};

use crate::encoding::Encoding;

const FOLDER: &str = "data";
const EXTENSION: &str = ".json";

pub struct Collection {
    path: String,
    encoding: Encoding,
    pub text: String,
}

impl Collection {
    /// Takes the name in any case, with or without the extension.
    pub fn open(name: &str) -> Result<Self> {
        let name = files::plain_name("collection", name)?;
        let name = name_of(name).unwrap_or(name);
        if let Some(collection) = Self::read(&[name, EXTENSION].concat())? {
            return Ok(collection);
        }
        let existing = list()?;
        let wanted = name.to_lowercase();
        let similar = existing.iter().find(|listed| listed.name.to_lowercase() == wanted);
        similar.map_or(Ok(None), |listed| Self::read(&listed.file))?.ok_or_else(|| missing(name, &existing))
    }

    pub fn read(file: &str) -> Result<Option<Self>> {
        let path = [FOLDER, "/", file].concat();
        files::read(&path)?.map(|bytes| Self::decode(path, bytes)).transpose()
    }

    fn decode(path: String, bytes: Vec<u8>) -> Result<Self> {
        match Encoding::decode(bytes) {
            Some((text, encoding)) => Ok(Self { path, encoding, text }),
            None => Err(Error::new(format!("{path} is not UTF-8 text. Save it as UTF-8."))),
        }
    }

    /// Each record's JSON, as a slice of `text`.
    pub fn rows(&self) -> Result<Vec<&RawValue>> {
        let Self { path, text, .. } = self;
        if text.trim_ascii().is_empty() {
            return Ok(Vec::new());
        }
        let rows: Vec<&RawValue> = serde_json::from_str(text).map_err(|error| {
            Error::new(if error.is_data() {
                format!("{path} is not an array. Put its records between `[` and `]`.")
            } else {
                format!("{path} is not valid JSON: {error}. Correct the commas, quotes or brackets there.")
            })
        })?;
        match rows.iter().position(|row| !row.get().starts_with('{')) {
            Some(row) => Err(Error::new(format!("Item {} of {path} is not an object. Remove it.", row + 1))),
            None => Ok(rows),
        }
    }

    pub fn replace(&self, text: String) -> Result<()> {
        files::write(&self.path, self.encoding.encode(text))
    }
}

pub struct Listed {
    pub name: String,
    pub file: String,
}

pub fn list() -> Result<Vec<Listed>> {
    let files = files::entries(FOLDER)?.into_iter().filter(|entry| entry.is_file() && !entry.name.starts_with('.'));
    Ok(files.filter_map(|entry| Some(Listed { name: name_of(&entry.name)?.into(), file: entry.name })).collect())
}

fn name_of(file: &str) -> Option<&str> {
    let (name, extension) = file.split_at_checked(file.len().checked_sub(EXTENSION.len())?)?;
    (!name.is_empty() && extension.eq_ignore_ascii_case(EXTENSION)).then_some(name)
}

fn missing(name: &str, existing: &[Listed]) -> Error {
    let names: Vec<&str> = existing.iter().map(|listed| listed.name.as_str()).collect();
    let names = if names.is_empty() { "none".into() } else { names.join(", ") };
    Error::new(format!(
        "There is no collection `{name}`. Existing collections: {names}. To add it, create {FOLDER}/{name}{EXTENSION} \
         holding `[]`."
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(bytes: &[u8]) -> Result<usize, String> {
        let collection = Collection::decode("data/a.json".into(), bytes.into());
        collection.and_then(|collection| Ok(collection.rows()?.len())).map_err(|error| error.message)
    }

    #[test]
    fn blank_and_marked_files_are_collections() {
        assert_eq!(count(b""), Ok(0));
        assert_eq!(count(b"\xEF\xBB\xBF\r\n"), Ok(0));
        assert_eq!(count(b"\xEF\xBB\xBF[\r\n{},\r\n{}]\r\n"), Ok(2));
    }

    #[test]
    fn a_malformed_file_says_where_and_what_to_do() {
        let cases: [(&[u8], &str); 5] = [
            (b"[\n{},\n]", "data/a.json is not valid JSON: trailing comma at line 3 column 1. Correct"),
            (b"[{}] x", "data/a.json is not valid JSON: trailing characters"),
            (b"{}", "data/a.json is not an array."),
            (b"[{}, 1]", "Item 2 of data/a.json is not an object."),
            (b"[\xE9]", "data/a.json is not UTF-8 text."),
        ];
        for (bytes, start) in cases {
            let message = count(bytes).unwrap_err();
            assert!(message.starts_with(start), "{message}");
        }
    }

    #[test]
    fn the_extension_is_recognised_in_any_case() {
        let names = ["users.JSON", "users", ".json", "ééé"].map(name_of);
        assert_eq!(names, [Some("users"), None, None, None]);
    }
}
