//! Effects as the journal holds them, and the way back from there.

use serde_json::{Value, json};
use stagehost_store::{Digest, Effect, EffectKind, Error, Result, Scan};

use super::Effects;

/// Longer content is a blob, which is stored once however often it is read.
const LONGEST_INLINE_TEXT: usize = 512;

impl Effects {
    /// Makes the call see what an earlier run of it saw, up to where that stopped.
    ///
    /// With `may_resend`, a request that never got its answer is sent again even if the tool writes.
    pub fn resume(&mut self, earlier: Vec<Effect>, may_resend: bool) -> Result<()> {
        self.may_resend = may_resend;
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        // A refusal is not fed back: permissions are always the current ones.
        let is_a_refusal = |effect: &Effect| effect.request.is_string() && effect.answer.get("failure").is_some();
        for Effect { kind, request, answer } in earlier.into_iter().filter(|effect| !is_a_refusal(effect)) {
            match kind {
                EffectKind::Variables => drop(self.variables_read.insert(text(&request["component"]), answer)),
                EffectKind::StoreGet => drop(self.reads.gets.insert(text(&request), self.content(&answer)?)),
                EffectKind::FileRead => drop(self.files_read.insert(text(&request), self.content(&answer)?)),
                EffectKind::FileList => drop(self.folders_read.insert(text(&request), parse(answer)?)),
                EffectKind::FileChanges => self.changes_told.extend(self.content(&answer)?),
                EffectKind::StoreScan => {
                    let (start, end, limit, reverse) = parse(request)?;
                    let found = parse::<Vec<(String, Value)>>(answer)?.into_iter();
                    let found = found.map(|(key, value)| Ok((key, self.content(&value)?.unwrap_or_default())));
                    self.reads.scans.insert(Scan { start, end, limit, reverse }, found.collect::<Result<_>>()?);
                }
                EffectKind::Http | EffectKind::Server | EffectKind::Program | EffectKind::Preopens => {
                    let Some(ordinal) = request.get("ordinal") else { continue };
                    match self.tape.get_mut(parse::<usize>(ordinal.clone())?) {
                        Some(intent) => intent.answer = answer,
                        None => self.tape.push(Effect { kind, request, answer }),
                    }
                }
                EffectKind::StoreWrite | EffectKind::FileWrite | EffectKind::Call => {}
            }
        }
        Ok(())
    }

    /// Puts the store reads so far among the effects. A local call does without, as it commits on what it read.
    pub(super) fn journal_reads(&mut self) {
        let mut reads = std::mem::take(&mut self.reads);
        let first = self.effects.len();
        for key in reads.new_gets.drain(..) {
            let answer = self.payload(reads.gets[&key].as_deref());
            self.note(EffectKind::StoreGet, key.into(), answer);
        }
        for scan in reads.new_scans.drain(..) {
            let found = reads.scans[&scan].iter().map(|(key, value)| json!([key, self.payload(Some(value))])).collect();
            self.note(EffectKind::StoreScan, json!([scan.start, scan.end, scan.limit, scan.reverse]), found);
        }
        // They came before the request that has caused them to be journaled.
        self.effects.rotate_left(first);
        self.reads = reads;
    }

    /// Bytes as JSON: `{"text"}`, `{"blob"}`, or null for none.
    pub(super) fn payload(&mut self, content: Option<&[u8]>) -> Value {
        let Some(content) = content else { return Value::Null };
        self.traffic += content.len();
        let (payload, blob) = payload_of(content);
        self.blobs.extend(blob.map(|digest| (digest, content.to_vec())));
        payload
    }

    /// The bytes of a payload that has been committed.
    pub(super) fn content(&self, payload: &Value) -> Result<Option<Vec<u8>>> {
        match (payload["text"].as_str(), payload["blob"].as_str()) {
            (Some(text), _) => Ok(Some(text.into())),
            (_, Some(digest)) => self.world.store.read()?.known_blob(&digest.to_owned().into()).map(Some),
            _ => Ok(None),
        }
    }
}

/// With its digest if it is a blob.
pub(super) fn payload_of(content: &[u8]) -> (Value, Option<Digest>) {
    if let Some(text) = (content.len() <= LONGEST_INLINE_TEXT).then(|| str::from_utf8(content).ok()).flatten() {
        return (json!({ "text": text }), None);
    }
    let digest = Digest::of(content);
    (json!({ "blob": digest }), Some(digest))
}

pub(super) fn parse<T: serde::de::DeserializeOwned>(value: Value) -> Result<T> {
    serde_json::from_value(value).map_err(|error| Error::corrupt("effect", error))
}
