//! Where a replay first differs from its recording, put so that a reviewer sees why.

use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};
use stagehost_store::Origin;

use super::format::Step;

const MOST_DIFFERENCES: usize = 8;
/// How many characters of a value the text of a report shows, and how many of those come before the difference.
const SHOWN: (usize, usize) = (200, 40);

#[derive(Debug, Clone, Default, Serialize)]
pub struct Divergence {
    /// Its `seq`.
    pub entry: u64,
    /// Where that is in the recording.
    pub line: usize,
    pub run: Option<String>,
    pub slice: Option<String>,
    pub tool: String,
    pub actor: String,
    pub why: String,
    /// The first few.
    pub differences: Vec<Difference>,
}

/// A side is `None` where it has nothing at `path`.
#[derive(Debug, Clone, Serialize)]
pub struct Difference {
    pub path: String,
    pub recorded: Option<Value>,
    pub replayed: Option<Value>,
}

impl Divergence {
    pub(super) fn at(step: &Step, why: impl Into<String>) -> Self {
        let (run, slice, tool, actor) = (step.run.clone(), step.slice.clone(), step.tool.clone(), step.actor.clone());
        Self { entry: step.seq, line: step.line, run, slice, tool, actor, why: why.into(), differences: Vec::new() }
    }

    pub(super) fn with(mut self, path: &str, recorded: &Value, replayed: &Value) -> Self {
        let [recorded, replayed] = [recorded, replayed].map(|side| Some(side).filter(|side| !side.is_null()));
        self.descend(path, recorded, replayed);
        self
    }

    /// `None` if they have come to the same. What a caller hands in is fed, and so is not compared.
    pub(super) fn between(recorded: &Step, replayed: &Step) -> Option<Self> {
        let mut found = None::<Self>;
        macro_rules! compare {
            ($($field:ident: $why:literal),*) => {$(
                if recorded.$field != replayed.$field {
                    let divergence = found.take().unwrap_or_else(|| Self::at(recorded, $why));
                    found = Some(divergence.with(stringify!($field), &json!(recorded.$field), &json!(replayed.$field)));
                }
            )*};
        }
        compare!(tool: "another tool is called");
        if recorded.origin == Origin::Automation {
            compare!(actor: "the job runs as another actor", arguments: "the job has other arguments");
        }
        compare!(status: "the call ends another way", request: "another request is sent");
        // What follows from an ending of another kind would only bury the reason for that.
        if recorded.status != replayed.status {
            let reason = |step: &Step| step.result.get("error").cloned().unwrap_or_default();
            return found.map(|found| found.with("result.error", &reason(recorded), &reason(replayed)));
        }
        compare!(events: "other events are published", then: "the run is left in another state");
        compare!(result: "the reply is another", files: "a file is written differently");
        found
    }

    fn descend(&mut self, path: &str, recorded: Option<&Value>, replayed: Option<&Value>) {
        let has_parts = |items: &[Value]| items.iter().any(|item| item.is_object() || item.is_array());
        match (recorded, replayed) {
            _ if recorded == replayed || self.differences.len() >= MOST_DIFFERENCES => {}
            (Some(Value::Object(old)), Some(Value::Object(new))) => {
                for name in old.keys().chain(new.keys().filter(|name| !old.contains_key(*name))) {
                    self.descend(&format!("{path}.{name}"), old.get(name), new.get(name));
                }
            }
            (Some(Value::Array(old)), Some(Value::Array(new))) if has_parts(old) || has_parts(new) => {
                for index in 0..old.len().max(new.len()) {
                    self.descend(&format!("{path}[{index}]"), old.get(index), new.get(index));
                }
            }
            _ => {
                let (recorded, replayed) = (recorded.cloned(), replayed.cloned());
                self.differences.push(Difference { path: path.to_owned(), recorded, replayed });
            }
        }
    }

    /// The first line of the report.
    pub fn summary(&self) -> String {
        let quoted = |name, value: &Option<String>| value.as_ref().map(|value| format!("{name} {}", json!(value)));
        let call = (!self.tool.is_empty()).then(|| format!("tool {} by {}", self.tool, self.actor));
        let place: Vec<_> =
            [quoted("run", &self.run), quoted("slice", &self.slice), call].into_iter().flatten().collect();
        let place = if place.is_empty() { String::new() } else { format!(" ({})", place.join(", ")) };
        harmless(format!("entry {}{place} diverges: {}.", self.entry, self.why))
    }
}

impl fmt::Display for Divergence {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.summary())?;
        for Difference { path, recorded, replayed } in &self.differences {
            let [old, new] = [recorded, replayed].map(|side| side.as_ref().map_or("(none)".into(), Value::to_string));
            let same = old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count();
            let [old, new] = [old, new].map(|text| harmless(excerpt(&text, same)));
            write!(out, "\n  {}\n    - recorded: {old}\n    + replayed: {new}", harmless(path.clone()))?;
        }
        Ok(())
    }
}

fn excerpt(text: &str, same: usize) -> String {
    let length = text.chars().count();
    let start = if length > SHOWN.0 { same.saturating_sub(SHOWN.1) } else { 0 };
    let (before, after) = (if start > 0 { "…" } else { "" }, if length > start + SHOWN.0 { "…" } else { "" });
    format!("{before}{}{after}", text.chars().skip(start).take(SHOWN.0).collect::<String>())
}

/// Nothing in a recording may drive the terminal.
fn harmless(text: String) -> String {
    text.replace(char::is_control, " ")
}
