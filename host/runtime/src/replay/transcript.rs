//! Puts journal entries into the form of a recording. A replay does the same with its own, in order to compare them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use stagehost_store::{Effect, EffectKind, Entry, Status, View, Writes, decode};

use super::content;
use super::format::{Standing, Step};
use super::seen::Seen;
use crate::Result;
use crate::calls::Given;
use crate::state::keys;

const NOT_OFFERED: &str = " is not offered a tool \"";

pub(super) struct Transcript {
    pub seen: Arc<Seen>,
    /// The files that each call under way has written, by its first entry.
    written: HashMap<u64, BTreeMap<String, Value>>,
}

impl Transcript {
    pub(super) fn new(seen: Arc<Seen>) -> Self {
        Self { seen, written: HashMap::new() }
    }

    pub(super) fn step(&mut self, entry: Entry, writes: &Writes, view: &dyn View) -> Result<Step> {
        let Entry { seq, at, actor, tool, status, origin, continues, run, slice, connection, arguments, .. } = entry;
        let (mut result, given) = (entry.result, given_of(&entry.given));
        if entry.component.is_none() && continues.is_none() {
            drop_wording(&tool, &mut result);
        }
        let mut step = Step {
            events: entry.events.into_iter().map(without_its_place).collect(),
            then: standing(run.as_deref(), writes)?,
            took: entry.clock.map_or(0, |clock| at - clock),
            seed: entry.seed,
            time: at,
            seq,
            origin,
            actor,
            tool,
            status,
            continues,
            run,
            slice,
            arguments,
            result,
            connection,
            given,
            ..Step::default()
        };
        let mut written = continues.and_then(|first| self.written.remove(&first)).unwrap_or_default();
        if step.given.outcome.is_some() {
            // It will not be run again, and what it sent may have been signed with a secret.
            step.given.reads.clear();
            return Ok(step);
        }
        for Effect { kind, mut request, answer } in entry.effects {
            match (request.get("ordinal"), kind) {
                (Some(_), _) if answer.is_null() => step.request = outgoing(kind, request),
                (Some(_), _) => step.answer = answer,
                (None, EffectKind::FileWrite) if request.is_object() => {
                    written.insert(request["path"].as_str().unwrap_or_default().to_owned(), request["content"].take());
                }
                _ => {}
            }
        }
        let reads = step.given.reads.iter_mut().map(|read| &mut read.answer);
        let payloads = [&mut step.request, &mut step.answer].into_iter().chain(reads);
        payloads.chain(step.given.objects.values_mut()).try_for_each(|value| content::bring_in(value, view))?;
        match status {
            Status::Ok => {
                for (path, payload) in written {
                    let edit = self.seen.write(&path, content::journaled(&payload, view)?)?;
                    step.files.insert(path, edit);
                }
            }
            Status::Sending | Status::Answered if !written.is_empty() => {
                self.written.insert(continues.unwrap_or(seq), written);
            }
            _ => {}
        }
        Ok(step)
    }
}

pub(super) fn given_of(journaled: &Value) -> Given {
    if journaled.is_null() { Given::default() } else { Given::deserialize(journaled).unwrap_or_default() }
}

fn standing(run: Option<&str>, writes: &Writes) -> Result<Option<Standing>> {
    let Some(Some(stored)) = run.and_then(|run| writes.get(&keys::run(run))) else { return Ok(None) };
    Ok(Some(Standing::of(&decode("run", stored)?)))
}

/// An event's id, number and time follow from its line.
fn without_its_place(mut event: Value) -> Value {
    if let Value::Object(fields) = &mut event {
        fields.retain(|name, _| ["type", "source", "payload"].contains(&name.as_str()));
    }
    event
}

/// Whether it may be repeated decides only what happens after a crash, and that is in the recording.
fn outgoing(kind: EffectKind, request: Value) -> Value {
    let Value::Object(fields) = request else { return request };
    let sent = fields.into_iter().filter(|(name, _)| name != "ordinal" && name != "repeatable");
    std::iter::once(("kind".to_owned(), json!(kind))).chain(sent).collect()
}

/// Takes out of a reply of the host's own what comes from prompts and descriptions, and its advice.
fn drop_wording(tool: &str, result: &mut Value) {
    if result.is_string() {
        *result = Value::Null;
    }
    let Value::Object(fields) = result else { return };
    fields.retain(|name, _| name != "next" && name != "starts");
    // The guess at what was meant depends on every tool that there is.
    if let Some(Value::String(error)) = fields.get_mut("error")
        && let Some(start) = error.find(NOT_OFFERED)
    {
        error.replace_range(start + NOT_OFFERED.len().., &format!("{tool}\"."));
    }
}
