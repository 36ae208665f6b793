//! Readings of an environment that are for a person to look at. None is journaled.

use serde_json::{Value, json};
use stagehost_process::check::{Graph, Progress};

use crate::state::load_run;
use crate::{Environment, Error, Result};

const MOST_SHOWN_BYTES: usize = 256 << 10;

impl Environment {
    /// The version of its process that the run has pinned, and how far the run has come with each slice.
    pub fn draw_run(&self, id: &str) -> Result<Value> {
        let view = self.store.read()?;
        let missing = || Error::Missing(format!("There is no run \"{id}\"."));
        let run = load_run(&*view, id)?.ok_or_else(missing)?;
        let process = self.process_of(&run, &*view)?.ok_or_else(missing)?;
        let mut drawn = json!(Graph::of(&process));
        drawn["progress"] = json!(Progress::of(&process, &run));
        Ok(drawn)
    }

    /// The start of a long value that an entry names by its digest.
    pub fn show_blob(&self, digest: &str) -> Result<Value> {
        let content = self.store.read()?.blob(&digest.to_owned().into())?;
        let content = content.ok_or_else(|| Error::Missing("This environment has no such blob.".into()))?;
        let text = String::from_utf8_lossy(&content[..content.len().min(MOST_SHOWN_BYTES)]);
        Ok(json!({ "text": text, "bytes": content.len(), "isCut": content.len() > MOST_SHOWN_BYTES }))
    }
}
