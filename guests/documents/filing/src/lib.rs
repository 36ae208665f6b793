//! Where documents live: `data/files/KEY/NAME`, described by the sidecar `NAME.meta.json` beside it.

use serde_json::{Map, Value};
use stagehost_sdk::{Error, Result, clock, files, random};

const FOLDER: &str = "data/files";
const SIDECAR_SUFFIX: &str = ".meta.json";
const LONGEST_EXTENSION: usize = 16;

/// Kept as a map, so that a move loses no key that another program wrote.
pub type Sidecar = Map<String, Value>;

/// Paths come from these two names and never from a sidecar's content, which anyone may have edited.
#[derive(Clone, PartialEq)]
pub struct Document {
    pub key: String,
    pub stored_name: String,
}

impl Document {
    /// Files a new document under `key`, which must be a plain name, and gives it with its `documentRef`.
    pub fn add(key: &str, file_name: &str, mime_type: &str, content: &[u8]) -> Result<(String, Self)> {
        let reference = random::uuid()?;
        let stored_name = match extension(file_name) {
            Some(extension) => format!("{reference}.{extension}"),
            None => reference.clone(),
        };
        let sidecar: [(&str, Value); 7] = [
            ("documentRef", reference.as_str().into()),
            ("referenceKey", key.into()),
            ("originalName", file_name.into()),
            ("storedName", stored_name.as_str().into()),
            ("mimeType", mime_type.into()),
            ("sizeBytes", content.len().into()),
            ("storedAt", clock::now().into()),
        ];
        let document = Self { key: key.into(), stored_name };
        document.write(content, &sidecar.into_iter().map(|(name, value)| (name.into(), value)).collect())?;
        Ok((reference, document))
    }

    pub fn under(key: &str) -> Result<Vec<Self>> {
        let files = files::entries(&format!("{FOLDER}/{key}"))?;
        let names =
            files.iter().filter(|file| file.is_file()).filter_map(|file| file.name.strip_suffix(SIDECAR_SUFFIX));
        Ok(names.map(|name| Self { key: key.into(), stored_name: name.into() }).collect())
    }

    pub fn all() -> Result<Vec<Self>> {
        let mut documents = Vec::new();
        for folder in files::entries(FOLDER)?.iter().filter(|entry| entry.is_folder()) {
            documents.extend(Self::under(&folder.name)?);
        }
        Ok(documents)
    }

    /// A document is normally named after its reference, which saves reading every sidecar.
    pub fn find<'a>(documents: &'a [Self], reference: &str) -> Result<&'a Self> {
        let named = documents.iter().find(|document| document.stored_name.split('.').next() == Some(reference));
        named.or_else(|| documents.iter().find(|document| document.claims(reference))).ok_or_else(|| {
            Error::new(format!("No document has the documentRef `{reference}`. `file-list` shows those under a key."))
        })
    }

    fn claims(&self, reference: &str) -> bool {
        self.sidecar().is_ok_and(|sidecar| sidecar.get("documentRef").is_some_and(|own| own == reference))
    }

    pub fn path(&self) -> String {
        format!("{FOLDER}/{}/{}", self.key, self.stored_name)
    }

    fn sidecar_path(&self) -> String {
        self.path() + SIDECAR_SUFFIX
    }

    pub fn sidecar(&self) -> Result<Sidecar> {
        let path = self.sidecar_path();
        let bytes = read_existing(&path)?;
        serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))
            .map_err(|error| Error::new(format!("{path} is not a JSON object: {error}. Correct the file.")))
    }

    fn write(&self, content: &[u8], sidecar: &Sidecar) -> Result<()> {
        files::write(&self.path(), content)?;
        files::write(&self.sidecar_path(), serde_json::to_string_pretty(sidecar)? + "\n")
    }

    pub fn move_to(&self, key: &str) -> Result<Self> {
        let moved = Self { key: key.into(), stored_name: self.stored_name.clone() };
        if moved == *self {
            return Ok(moved);
        }
        // Also guards file systems that ignore case, where the two paths may be one file.
        if files::read(&moved.path())?.is_some() {
            return Err(Error::new(format!("{} already exists. Choose another referenceKey.", moved.path())));
        }
        let mut sidecar = self.sidecar()?;
        sidecar.insert("referenceKey".into(), key.into());
        moved.write(&read_existing(&self.path())?, &sidecar)?;
        files::remove(&self.path())?;
        files::remove(&self.sidecar_path())?;
        Ok(moved)
    }
}

/// The extension is the only part of a caller's file name that reaches a path, so it must be plain.
pub fn extension(file_name: &str) -> Option<&str> {
    let (_, extension) = file_name.rsplit_once('.')?;
    let plain = extension.bytes().all(|byte| byte.is_ascii_alphanumeric());
    (plain && (1..=LONGEST_EXTENSION).contains(&extension.len())).then_some(extension)
}

fn read_existing(path: &str) -> Result<Vec<u8>> {
    files::read(path)?.ok_or_else(|| Error::new(format!("{path} is missing. Store the document again.")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_extension_is_kept() {
        let extensions = ["../a.tar.GZ", "a./../b", "a.b\\c", "a.", "a"].map(extension);
        assert_eq!(extensions, [Some("GZ"), None, None, None, None]);
    }
}
