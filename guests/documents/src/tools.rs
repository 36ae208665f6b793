//! Storing, moving and listing documents.

use document_filing::{Document, Sidecar};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stagehost_sdk::{Echoed, Error, Reply, Result, files};

use crate::content;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Store {
    /// What the document belongs to, such as a claim's number.
    reference_key: String,
    /// The file's name, with its extension.
    file_name: Option<String>,
    /// The file's bytes in base64, or a base64 `data:` URL.
    content_base64: Option<String>,
    /// The file's type. Default: guessed from its name.
    mime_type: Option<String>,
    /// The documents to move: one reference, a list, or several separated by commas.
    document_ref: Option<References>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected text or a list of texts")]
enum References {
    Text(String),
    List(Vec<String>),
}

impl References {
    /// A list that a process has turned into text is still a list, so brackets and quotes separate too.
    fn distinct(&self) -> Vec<&str> {
        let texts = match self {
            Self::Text(text) => std::slice::from_ref(text),
            Self::List(texts) => texts,
        };
        let mut references = Vec::new();
        for reference in texts.iter().flat_map(|text| text.split([',', '[', ']', '"'])).map(str::trim) {
            if !reference.is_empty() && !references.contains(&reference) {
                references.push(reference);
            }
        }
        references
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    document_ref: String,
    storage_path: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    documents: Vec<Stored>,
}

pub fn store(Echoed(store, mut reply): Echoed<Store>) -> Result<Reply> {
    let key = files::plain_name("referenceKey", &store.reference_key)?;
    let references = store.document_ref.as_ref().map(References::distinct).unwrap_or_default();
    let stored = match (references.is_empty(), filled(&store.content_base64)) {
        (true, _) => add(key, &store)?,
        (false, None) => move_all(key, &references)?,
        (false, Some(_)) => {
            return Err(Error::new("Give `contentBase64` to store a document or `documentRef` to move one, not both."));
        }
    };
    reply.omit("contentBase64");
    reply.with_result(&stored)
}

fn add(key: &str, store: &Store) -> Result<Stored> {
    let (Some(file_name), Some(encoded)) = (filled(&store.file_name), &store.content_base64) else {
        return Err(Error::new(
            "Give `fileName` and `contentBase64` to store a document, or `documentRef` to move one.",
        ));
    };
    let content = content::decode(encoded)?;
    let mime_type = filled(&store.mime_type).or(content.mime_type).unwrap_or(content::guess_mime_type(file_name));
    let (document_ref, document) = Document::add(key, file_name, mime_type, &content.bytes)?;
    Ok(Stored { document_ref, storage_path: document.path(), documents: Vec::new() })
}

fn move_all(key: &str, references: &[&str]) -> Result<Stored> {
    let all = Document::all()?;
    let mut documents = Vec::new();
    for &reference in references {
        let storage_path = Document::find(&all, reference)?.move_to(key)?.path();
        documents.push(Stored { document_ref: reference.into(), storage_path, documents: Vec::new() });
    }
    let paths: Vec<&str> = documents.iter().map(|moved| moved.storage_path.as_str()).collect();
    Ok(Stored { document_ref: references.join(","), storage_path: paths.join(","), documents })
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct List {
    /// The key that the documents were stored under.
    reference_key: String,
}

#[derive(Serialize)]
struct Listing {
    documents: Vec<Sidecar>,
}

pub fn list(Echoed(list, reply): Echoed<List>) -> Result<Reply> {
    let key = files::plain_name("referenceKey", &list.reference_key)?;
    let mut documents: Vec<Sidecar> = Document::under(key)?.iter().map(describe).collect();
    documents.sort_by(|left, right| stored_at(left).cmp(&stored_at(right)));
    reply.with_result(&Listing { documents })
}

/// One damaged sidecar must not hide the other documents.
fn describe(document: &Document) -> Sidecar {
    let mut sidecar =
        document.sidecar().unwrap_or_else(|error| Sidecar::from_iter([("error".into(), error.message.into())]));
    sidecar.insert("url".into(), document.path().into());
    sidecar
}

fn stored_at(sidecar: &Sidecar) -> Option<&str> {
    sidecar.get("storedAt")?.as_str()
}

/// A process passes a fact that it does not have as blank text.
fn filled(argument: &Option<String>) -> Option<&str> {
    argument.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_come_as_a_list_or_as_text() {
        for json in [r#"["a", "b", "a"]"#, r#"" a, b,""#, r#""[\"a\", \"b\"]""#] {
            assert_eq!(serde_json::from_str::<References>(json).unwrap().distinct(), ["a", "b"], "{json}");
        }
    }
}
