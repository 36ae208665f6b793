//! Calls the tool that reads the repositories, and checks what it answers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use stagehost_runtime::Connection;

use super::state::State;
use super::{blob_sha, folder, warn};

const TOOL: &str = "get-github-methods";
/// The most that the tool takes in one call.
const BATCH_FILES: usize = 20;

pub struct Remote {
    connection: Arc<Connection>,
    deadline: Instant,
}

#[derive(Deserialize)]
pub struct Listed {
    /// From the skills folder.
    pub path: String,
    pub sha: String,
    repository: String,
}

#[derive(Deserialize)]
struct Listing {
    files: Vec<Listed>,
    #[serde(default)]
    warnings: Vec<String>,
    /// Why there is nothing to list.
    message: Option<String>,
}

#[derive(Deserialize)]
struct Batch {
    contents: Vec<Content>,
    error: Option<String>,
}

#[derive(Deserialize)]
struct Content {
    sha: String,
    text: Option<String>,
    #[serde(default)]
    base64: String,
}

impl Remote {
    pub fn new(connection: Connection, deadline: Instant) -> Self {
        Self { connection: Arc::new(connection), deadline }
    }

    /// The files that belong in the skills folder, with paths that stay inside it.
    pub fn list(&self) -> Result<Vec<Listed>> {
        let Listing { mut files, warnings, message } = self.call(json!({}))?;
        if let Some(message) = message {
            bail!(message);
        }
        warnings.iter().for_each(|warning| warn(warning));
        for Listed { path, repository, .. } in files.extract_if(.., |file| !folder::is_plain(&file.path)) {
            warn(&format!("\"{path:.300}\" in {repository} is left out, since that is no plain path. Rename it."));
        }
        let mut spellings = BTreeMap::new();
        for Listed { path, sha, repository } in &files {
            ensure!(sha.bytes().all(|digit| digit.is_ascii_hexdigit()), "{path} is listed with the sha {sha:?}.");
            // They would be one file on macOS and Windows.
            if let Some(other) = spellings.insert(path.to_lowercase(), path) {
                bail!("{other} and {path} in {repository} differ only in letter case. Rename one.");
            }
        }
        Ok(files)
    }

    /// Leaves each file's content in `state`, where a later sync finds it if this one fails.
    pub fn fetch<'a>(&self, files: impl Iterator<Item = &'a Listed>, state: &State) -> Result<()> {
        let mut waiting: BTreeMap<&str, &Listed> = files.map(|file| (file.sha.as_str(), file)).collect();
        while let Some(repository) = waiting.values().next().map(|file| &file.repository) {
            let there = waiting.values().filter(|file| file.repository == *repository);
            let shas: BTreeSet<&str> = there.take(BATCH_FILES).map(|file| file.sha.as_str()).collect();
            let Batch { contents, error } = self.call(json!({ "repository": repository, "shas": shas }))?;
            ensure!(!contents.is_empty(), "{TOOL} answered with none of the files that it was asked for.");
            for Content { sha, text, base64 } in contents {
                let file = waiting.remove(&*sha).with_context(|| format!("{TOOL} answered with another file."))?;
                let content = text.map_or_else(|| BASE64.decode(base64), |text| Ok(text.into_bytes()))?;
                ensure!(
                    blob_sha(&content) == sha,
                    "{} did not arrive as {repository} lists it. Try again, and check that it holds no secret: the \
                     host takes those out.",
                    file.path
                );
                state.keep_fetched(&sha, &content)?;
            }
            if let Some(error) = error {
                bail!("{error} The next sync goes on with the {} files that are left.", waiting.len());
            }
        }
        Ok(())
    }

    fn call<T: DeserializeOwned>(&self, arguments: Value) -> Result<T> {
        let too_slow =
            || anyhow!("The time ran out. The next sync goes on from here; --sync-timeout allows it longer.");
        let time_left = self.deadline.checked_duration_since(Instant::now()).ok_or_else(too_slow)?;
        // A task of its own, since a call cannot be interrupted. It only reads, so it may be left to end by itself.
        let connection = self.connection.clone();
        let call = tokio::spawn(async move { connection.call(TOOL, arguments).await });
        let reply = tokio::runtime::Handle::current().block_on(tokio::time::timeout(time_left, call));
        let reply = reply.map_err(|_| too_slow())??;
        if reply.is_error {
            bail!(reply.body["error"].as_str().map_or_else(|| reply.text(), str::to_owned));
        }
        serde_json::from_value(reply.body).with_context(|| format!("{TOOL} gave an unexpected answer"))
    }
}
