//! Where documents live: `data/files/KEY/NAME`, described by the sidecar `NAME.meta.json` beside it.

use serde_json::{Map, Value};
use stagehost_sdk::{Error, Result, files};

const FOLDER: &str = "data/files";
const SIDECAR_SUFFIX: &str = ".meta.json";

/// Kept as a map, so that a move loses no key that another program wrote.
pub type Sidecar = Map<String, Value>;

/// Paths come from these two names and never from a sidecar's content, which anyone may have edited.
#[derive(Clone, PartialEq)]
pub struct Document {
    pub key: String,
    pub stored_name: String,
}

impl Document {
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

    pub fn write(&self, content: &[u8], sidecar: &Sidecar) -> Result<()> {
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

fn read_existing(path: &str) -> Result<Vec<u8>> {
    files::read(path)?.ok_or_else(|| Error::new(format!("{path} is missing. Store the document again.")))
}
