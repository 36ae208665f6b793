//! Bytes in a recording: `{"json"}`, `{"text"}` or `{"base64"}`, whichever reads best, and null for none.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};
use stagehost_process::engine::is_too_deep;
use stagehost_store::{Digest, View, encode};

use super::scratch::Scratch;
use crate::{Error, Result};

pub(super) fn of(bytes: Option<&[u8]>) -> Value {
    let Some(bytes) = bytes else { return Value::Null };
    let is_all_there = |value: &Value| !is_too_deep(value) && encode(value) == bytes;
    let parsed = matches!(bytes.first(), Some(b'{' | b'[')).then(|| serde_json::from_slice(bytes).ok()).flatten();
    match (parsed.filter(is_all_there), str::from_utf8(bytes)) {
        (Some(value), _) => Value::from_iter([("json", value)]),
        (None, Ok(text)) => json!({ "text": text }),
        (None, Err(_)) => json!({ "base64": BASE64.encode(bytes) }),
    }
}

pub(super) fn bytes(content: &Value) -> Result<Option<Vec<u8>>> {
    let decoded = |text| BASE64.decode(text).map_err(|error| Error::Setup(format!("its base64 is wrong: {error}")));
    let plain = content["text"].as_str().map(Vec::from).or_else(|| content.get("json").map(encode));
    Ok(content["base64"].as_str().map(decoded).transpose()?.or(plain))
}

/// The bytes of a payload as the journal has it.
pub(super) fn journaled(payload: &Value, view: &dyn View) -> Result<Option<Vec<u8>>> {
    match payload["blob"].as_str() {
        Some(digest) => Ok(Some(view.known_blob(&digest.to_owned().into())?)),
        None => bytes(payload),
    }
}

/// Puts the payloads of an effect's request or answer into the form of a recording.
pub(super) fn bring_in(value: &mut Value, view: &dyn View) -> Result<()> {
    each_payload(value, &["text", "blob"], &mut |payload| Ok(of(journaled(payload, view)?.as_deref())))
}

/// The way back, with what is not text kept in `store`.
pub(super) fn lay_out(value: &mut Value, store: &Scratch) -> Result<()> {
    each_payload(value, &["json", "base64"], &mut |content| {
        Ok(match String::from_utf8(bytes(content)?.unwrap_or_default()) {
            Ok(text) => json!({ "text": text }),
            Err(other) => json!({ "blob": store.keep(&Digest::of(other.as_bytes()), other.as_bytes())? }),
        })
    })
}

fn each_payload(value: &mut Value, forms: &[&str], change: &mut dyn FnMut(&Value) -> Result<Value>) -> Result<()> {
    match value {
        Value::Object(fields) if fields.len() == 1 && forms.iter().any(|form| fields.contains_key(*form)) => {
            *value = change(value)?;
            Ok(())
        }
        Value::Object(fields) => fields.values_mut().try_for_each(|field| each_payload(field, forms, change)),
        Value::Array(items) => items.iter_mut().try_for_each(|item| each_payload(item, forms, change)),
        _ => Ok(()),
    }
}

/// How a file has changed: the lines between those that it still starts and ends with. Unlike a diff's, this form
/// is the same in every release.
pub(super) fn edit(before: Option<&[u8]>, after: Option<&[u8]>) -> Value {
    let texts = before.zip(after).and_then(|(old, new)| str::from_utf8(old).ok().zip(str::from_utf8(new).ok()));
    let Some((old, new)) = texts else { return of(after) };
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let start = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[start..], &new[start..]);
    let end = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    json!({ "line": start + 1, "removed": old[..old.len() - end].concat(), "added": new[..new.len() - end].concat() })
}
