//! The records' files, their YAML, their schemas and their search queries.

#![allow(dead_code)]

#[path = "../../guests/records/core/src/document.rs"]
mod document;
#[path = "../../guests/records/core/src/record.rs"]
pub mod record;
#[path = "../../guests/records/core/src/search/syntax.rs"]
mod syntax;
#[path = "../../guests/records/core/src/time.rs"]
pub mod time;
#[path = "../../guests/records/core/src/validate.rs"]
mod validate;
#[path = "../../guests/records/core/src/search/words.rs"]
mod words;
#[path = "../../guests/records/core/src/yaml/mod.rs"]
pub mod yaml;

use serde_json::{Value, json};

use words::{Field, words};

pub mod kinds {
    pub const KINDS: [&str; 1] = ["Note"];
}

/// It is read as a record, and as YAML.
pub fn file(input: &[u8]) {
    let record = document::read("a.md", input);
    let Ok(text) = str::from_utf8(input) else { return };
    if let Ok(Some(mut record)) = record {
        record.created_ms();
        record.set("title", "Two\nlines");
        record.unset("state");
        record.add_to("tags", "new");
        for written in document::rewrite(text, &record).into_iter().chain([document::write(&record)]) {
            let read = document::read("a.md", written.as_bytes()).map(|read| read.map(|read| read.spec));
            assert_eq!(read, Ok(Some(record.spec.clone())), "{written}");
        }
    } else if let Ok(mut value) = yaml::parse(text) {
        assert_eq!(yaml::parse(&yaml::emit(&value)).as_ref(), Ok(&value), "{}", yaml::emit(&value));
        alter(&mut value, input.len());
        yaml::edit(text, &value, "\n");
    }
}

/// Changes, drops or keeps each value, as the bits of `choice` say.
fn alter(value: &mut Value, choice: usize) {
    match value {
        Value::Object(fields) if choice % 8 == 1 => drop(fields.keys().next().cloned().map(|it| fields.remove(&it))),
        Value::Object(fields) if choice % 8 == 2 => drop(fields.insert("new".into(), json!(["a\nb"]))),
        Value::Object(fields) => fields.values_mut().zip(0..).for_each(|(it, place)| alter(it, choice / 2 + place)),
        Value::Array(items) if choice % 4 == 1 => drop(items.pop()),
        Value::Array(items) if choice % 4 == 2 => items.insert(0, json!({ "a": 1 })),
        _ if choice.is_multiple_of(4) => *value = "x: y\n".into(),
        _ => {}
    }
}

/// `{"schema", "value"}`.
pub fn schema(input: &[u8]) {
    let Ok(case) = serde_json::from_slice::<Value>(input) else { return };
    let (schema, value) = (&case["schema"], &case["value"]);
    let fits = validate::faults(schema, value).is_empty();
    // Under `not`, a reference would lead elsewhere.
    if !schema.to_string().contains("$ref") {
        assert_ne!(validate::faults(&json!({ "not": schema }), value).is_empty(), fits);
    }
}

pub fn search(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let query = syntax::parse(text);
    query.matches(&[(Field::Title, words("Red fox 東京")), (Field::Body, words(text))]);
    assert!(!query.matches(&[]), "a query needs a word");
    if let Some(moment) = time::parse(text).filter(|moment| (0..250_000_000_000_000).contains(moment)) {
        assert_eq!(time::parse(&time::format(moment)), Some(moment));
    }
}
