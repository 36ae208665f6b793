//! The tool that changes a collection, and its choice between merging and adding.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use stagehost_sdk::{Echoed, Error, Reply, Result};

use crate::collection::Collection;
use crate::edit::{self, Edited};
use crate::record::{Record, same_text, text_of};

const USUAL_ID_FIELDS: [&str; 4] = ["id", "ID", "MemberID", "memberId"];

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Write {
    /// The collection's name, such as `users` for data/users.json.
    collection: String,
    /// The fields to store.
    #[schemars(with = "Map<String, Value>")]
    data: Box<RawValue>,
    /// Whether to merge into a record that has the same id. If false, a record is always added. Default: true.
    upsert: Option<bool>,
    /// The field that identifies a record. Default: the first of `id`, `ID`, `MemberID` and `memberId` in `data`.
    id_field: Option<String>,
}

#[derive(Serialize)]
struct Written {
    success: bool,
    record: Box<RawValue>,
}

pub fn json_write(Echoed(write, reply): Echoed<Write>) -> Result<Reply> {
    let collection = Collection::open(&write.collection)?;
    let Edited { text, record } = write.apply(&collection.text, &collection.rows()?)?;
    if text != collection.text {
        collection.replace(text)?;
    }
    reply.with_result(&Written { success: true, record: RawValue::from_string(record)? })
}

impl Write {
    fn apply(&self, text: &str, rows: &[&RawValue]) -> Result<Edited> {
        let mut data = Record::parse(&self.data)
            .map_err(|_| Error::new("The argument `data` must be an object of fields and their values."))?;
        if let Some(id_field) = self.id_field_in(&data)
            && let Some(record) = same_record(rows, &data, &id_field)?
        {
            // The stored id stays as it is spelled: 7 must not become "7".
            data.fields.retain(|(name, _)| *name != id_field);
            return edit::merge(text, &record, &data);
        }
        edit::append(text, rows.last().copied(), &data)
    }

    fn id_field_in(&self, data: &Record) -> Option<String> {
        if self.upsert == Some(false) {
            return None;
        }
        match self.id_field.as_deref().filter(|name| !name.trim().is_empty()) {
            Some(name) => data.spelling_of(name),
            None => USUAL_ID_FIELDS.into_iter().find(|name| data.get(name).and_then(text_of).is_some()),
        }
        .map(String::from)
    }
}

/// An exact id comes first, so that records whose ids differ only in case can each be changed.
fn same_record<'a>(rows: &[&'a RawValue], data: &Record, id_field: &str) -> Result<Option<Record<'a>>> {
    let Some(id) = data.get(id_field).and_then(text_of) else { return Ok(None) };
    match Record::find(rows, id_field, &|text| text == id)? {
        Some(record) => Ok(Some(record)),
        None => Record::find(rows, id_field, &|text| same_text(text, &id)),
    }
}

#[cfg(test)]
mod tests;
