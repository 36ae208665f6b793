//! Limits on what a run may hold, so that it can always be stored and read back.

use serde_json::Value;

use crate::Facts;

/// How deeply arguments, results and facts may nest.
pub const MAX_DEPTH: usize = 64;
const MAX_FACT_BYTES: usize = 4 << 20;
const MAX_COPIED_BYTES: usize = 32 << 20;

/// What has been made of the facts so far, for a job or for a slice's outcomes. A short file can name a large fact
/// any number of times, so this is counted along the way.
#[derive(Default)]
pub(crate) struct Copies(usize);

impl Copies {
    pub(crate) fn count<'a>(&mut self, values: impl IntoIterator<Item = &'a Value>) -> Result<(), String> {
        for value in values {
            self.0 += weight(value);
            if self.0 > MAX_COPIED_BYTES {
                let limit = MAX_COPIED_BYTES >> 20;
                return Err(format!("The slice makes more than {limit} MiB of its facts. Use a large one less often."));
            }
        }
        Ok(())
    }
}

pub fn is_too_deep(value: &Value) -> bool {
    fn exceeds(value: &Value, room: usize) -> bool {
        match value {
            Value::Array(items) => room == 0 || items.iter().any(|item| exceeds(item, room - 1)),
            Value::Object(fields) => room == 0 || fields.values().any(|field| exceeds(field, room - 1)),
            _ => false,
        }
    }
    exceeds(value, MAX_DEPTH)
}

/// Whether a run that has the facts `held` can take on `added`.
pub(crate) fn check(held: &Facts, added: &Facts) -> Result<(), String> {
    if let Some((name, _)) = added.iter().find(|(_, value)| is_too_deep(value)) {
        return Err(format!("The fact \"{name}\" nests more than {MAX_DEPTH} levels deep. Flatten it."));
    }
    let kept = held.iter().filter(|(name, _)| !added.contains_key(*name));
    if kept.chain(added).map(|(name, value)| name.len() + weight(value)).sum::<usize>() > MAX_FACT_BYTES {
        return Err(format!(
            "The run's facts would exceed {} MiB. Keep large content in a file, and hand on its reference.",
            MAX_FACT_BYTES >> 20
        ));
    }
    Ok(())
}

/// Roughly the length of a value as JSON.
fn weight(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 3,
        Value::Array(items) => 2 + items.iter().map(weight).sum::<usize>(),
        Value::Object(fields) => 2 + fields.iter().map(|(name, field)| name.len() + 3 + weight(field)).sum::<usize>(),
        _ => 8,
    }
}
