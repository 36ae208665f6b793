//! Files' contents. They are asked for by sha, so they are the listed ones whatever has been pushed since.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::Serialize;
use stagehost_sdk::{Error, Result};

use crate::MAX_FILE_BYTES;
use crate::api::Repository;

const MAX_FILES: usize = 20;
/// A batch ends with the file that takes it past this.
const FULL_BATCH_BYTES: usize = 1 << 20;

#[derive(Default, Serialize)]
pub struct Batch {
    contents: Vec<File>,
    /// What did not fit, or was not reached.
    remaining: Vec<String>,
    /// What ended the batch early. The files before that are still answered, since each has cost a request.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize)]
struct File {
    sha: String,
    #[serde(flatten)]
    content: Content,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Content {
    Text(String),
    Base64(String),
}

pub fn fetch(repository: &str, shas: &[String]) -> Result<Batch> {
    let shas: Vec<String> = shas.iter().map(|sha| sha.trim().to_ascii_lowercase()).collect();
    if shas.len() > MAX_FILES {
        return Err(Error::new(format!("The argument `shas` has more than {MAX_FILES} items. Ask in several calls.")));
    }
    if let Some(index) = shas.iter().position(|sha| sha.len() != 40 || !sha.bytes().all(|it| it.is_ascii_hexdigit())) {
        return Err(Error::new(format!("The argument `shas[{index}]` is not a sha. Copy one from the list of files.")));
    }
    let (mut repository, mut batch, mut size) = (Repository::new(repository)?, Batch::default(), 0);
    for sha in shas {
        if size >= FULL_BATCH_BYTES || batch.error.is_some() {
            batch.remaining.push(sha);
            continue;
        }
        match repository.blob(&sha).and_then(|bytes| within_the_limit(&sha, bytes)) {
            Ok(bytes) => {
                size += bytes.len();
                let content = String::from_utf8(bytes)
                    .map_or_else(|other| Content::Base64(BASE64.encode(other.as_bytes())), Content::Text);
                batch.contents.push(File { sha, content });
            }
            Err(error) if batch.contents.is_empty() => return Err(error),
            Err(error) => {
                batch.error = Some(error.message);
                batch.remaining.push(sha);
            }
        }
    }
    Ok(batch)
}

fn within_the_limit(sha: &str, bytes: Vec<u8>) -> Result<Vec<u8>> {
    match bytes.len() <= MAX_FILE_BYTES {
        true => Ok(bytes),
        false => Err(Error::new(format!("The file {sha} is over {} MiB, so it is no skill.", MAX_FILE_BYTES >> 20))),
    }
}
