//! A call that is replayed, and what a live one has to leave behind for that.

use std::io;
use std::sync::Arc;

use serde_json::{Value, json};
use stagehost_store::{Effect, EffectKind, Result, Scan, View};

use super::Effects;
use super::tape::{parse, payload_of};

/// Stands in for the machine and for all that is outside it.
pub trait Recorded: Send + Sync {
    /// The answer to the request that was journaled last, if that is what is journaled next.
    fn answer(&self) -> Option<Value>;

    fn file(&self, path: &str) -> io::Result<Option<Vec<u8>>>;

    /// The names in a folder, sorted, and whether each is a folder.
    fn folder(&self, path: &str) -> io::Result<Vec<(String, bool)>>;

    /// Takes note that the call does `what`, which the recording cannot answer.
    fn miss(&self, what: String) -> io::Error;
}

impl Effects {
    /// From here on nothing is sent or started, and no file is read or written.
    pub fn replay(&mut self, recorded: Arc<dyn Recorded>) {
        self.recorded = Some(recorded);
    }
}

/// The store reads among `effects` that `view` would answer differently.
pub fn outdated_reads(effects: &[Effect], view: &dyn View) -> Result<Vec<Effect>> {
    let mut outdated = Vec::new();
    for effect in effects.iter().filter(|effect| effect.answer.get("failure").is_none()) {
        let now = match effect.kind {
            EffectKind::StoreGet => {
                view.get(effect.request.as_str().unwrap_or_default())?.map_or(Value::Null, |value| payload_of(&value).0)
            }
            EffectKind::StoreScan => {
                let (start, end, limit, reverse) = parse(effect.request.clone())?;
                let found = view.scan(&Scan { start, end, limit, reverse })?;
                found.iter().map(|(key, value)| json!([key, payload_of(value).0])).collect()
            }
            _ => continue,
        };
        outdated.extend((now != effect.answer).then(|| effect.clone()));
    }
    Ok(outdated)
}
