//! The tools that look records up.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;
use stagehost_sdk::{Echoed, Reply, Result};

use crate::collection::Collection;
use crate::record::{Record, same_text, text_of};

const DEFAULT_ROWS: usize = 10;
const MOST_ROWS: usize = 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Search {
    /// The collection's name, such as `users` for data/users.json.
    collection: String,
    /// The field to compare.
    search_field: String,
    /// The value to look for. Case and surrounding spaces do not matter.
    #[schemars(with = "String")]
    find: Box<RawValue>,
    /// The key that holds the record in the result. Default: `record`.
    returns: Option<String>,
}

impl Search {
    fn first_in<'a>(&self, rows: &[&'a RawValue]) -> Result<Option<Record<'a>>> {
        let Some(wanted) = text_of(&self.find) else { return Ok(None) };
        Record::find(rows, &self.search_field, &|text| same_text(text, &wanted))
    }

    fn result_key(&self) -> &str {
        self.returns.as_deref().filter(|key| !key.trim().is_empty()).unwrap_or("record")
    }
}

pub fn json_read(Echoed(search, mut reply): Echoed<Search>) -> Result<Reply> {
    let collection = Collection::open(&search.collection)?;
    let record = search.first_in(&collection.rows()?)?;
    for (name, value) in record.iter().flat_map(|record| &record.fields) {
        reply.set(name.as_ref(), value)?;
    }
    reply.set(search.result_key(), &record.map(|record| record.json))?;
    Ok(reply)
}

pub fn find_record(Echoed(search, mut reply): Echoed<Search>) -> Result<Reply> {
    let collection = Collection::open(&search.collection)?;
    let record = search.first_in(&collection.rows()?)?.map(|record| record.json);
    reply.set("record", &record)?;
    reply.set(search.result_key(), &record)?;
    Ok(reply)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Page {
    /// The collection's name, such as `users` for data/users.json.
    collection: String,
    /// How many records to skip. Default: 0.
    start_row: Option<usize>,
    /// How many records to read, up to 1000. Default: 10.
    rows: Option<usize>,
    /// A key that also holds the page, as an array.
    returns: Option<String>,
}

pub fn page(Echoed(page, mut reply): Echoed<Page>) -> Result<Reply> {
    let collection = Collection::open(&page.collection)?;
    let rows = collection.rows()?;
    let start = page.start_row.unwrap_or(0).min(rows.len());
    let end = (start + page.rows.unwrap_or(DEFAULT_ROWS).min(MOST_ROWS)).min(rows.len());
    for (index, row) in rows[start..end].iter().enumerate() {
        reply.set(index.to_string(), row)?;
    }
    reply.set("total", &rows.len())?;
    reply.set("nextStartRow", &(end < rows.len()).then_some(end))?;
    if let Some(key) = page.returns.filter(|key| !key.trim().is_empty()) {
        reply.set(key, &rows[start..end])?;
    }
    Ok(reply)
}

#[cfg(test)]
mod tests {
    use stagehost_sdk::Arguments;

    use super::*;

    const ROWS: &str = r##"[
        {"n": 0, "id": "", "note": null},
        {"n": 1, "ID": "other", "id": " Zo\u00eb ", "accountStatus": "Active"},
        {"n": 2, "id": 12345678901234567890123, "#": 7}
    ]"##;

    fn found(field: &str, find: &str) -> Option<&'static str> {
        let search = Search::parse(&format!(r#"{{"collection": "c", "searchField": "{field}", "find": {find}}}"#));
        let rows: Vec<&RawValue> = serde_json::from_str(ROWS).unwrap();
        search.unwrap().first_in(&rows).unwrap().map(|record| record.get("n").unwrap().get())
    }

    #[test]
    fn values_compare_as_trimmed_text_in_any_case() {
        assert_eq!(found("id", r#""ZOË""#), Some("1"));
        assert_eq!(found("id", r#""12345678901234567890123""#), Some("2"));
        assert_eq!(found("id", r#""12345678901234567890124""#), None);
        assert_eq!(found("#", "7"), Some("2"));
    }

    #[test]
    fn an_exact_field_name_beats_a_similar_one() {
        assert_eq!(found("Account Status", r#""active""#), Some("1"));
        assert_eq!(found("id", r#""other""#), None);
        assert_eq!(found("$", "7"), None);
    }

    #[test]
    fn blank_and_null_find_nothing() {
        for (field, find) in [("id", r#"" ""#), ("note", "null"), ("note", r#""null""#)] {
            assert_eq!(found(field, find), None);
        }
    }
}
