//! Small models for tests. A fact's id is its name with `f-` in front.

use serde_json::{Value, json};

use crate::{Facts, Loaded, Process, SourceFile, load_folder};

/// 2026-03-04T05:06:07.089Z
pub const NOW: i64 = 1_772_600_767_089;

pub fn file(path: &str, text: &str) -> SourceFile {
    SourceFile { path: path.into(), text: text.into() }
}

pub fn facts(object: Value) -> Facts {
    serde_json::from_value(object).unwrap()
}

pub fn declare(names: &[&str]) -> Value {
    names.iter().map(|name| json!({ "id": format!("f-{name}"), "name": name })).collect()
}

pub fn outcome(name: &str, facts: &[&str]) -> Value {
    json!({ "name": name, "facts": declare(facts) })
}

/// `base` with the keys of `changes` laid over it.
pub fn with(base: Value, changes: Value) -> Value {
    facts(base).into_iter().chain(facts(changes)).collect()
}

/// An entry slice that publishes `ordered` with `customer` and `amount`.
pub fn entry() -> Value {
    json!({ "name": "order", "interface": {}, "command": {}, "outcomes": [outcome("ordered", &["customer", "amount"])] })
}

/// An automation that follows [`entry`] and publishes `priced` with `amount` and `price`.
pub fn automation() -> Value {
    json!({
        "name": "price",
        "outcomes": [outcome("priced", &["amount", "price"])],
        "scenarios": [{ "given": [{ "name": "ordered" }], "then": [{ "name": "priced" }] }],
    })
}

pub fn load(model: &Value, prompts: &[SourceFile]) -> Loaded {
    load_folder("shop", &[&[file("shop.json", &format!("{model:#}"))], prompts].concat())
}

pub fn process(model: &Value, prompts: &[SourceFile]) -> Process {
    let loaded = load(model, prompts);
    loaded.process.unwrap_or_else(|| panic!("{:#?}", loaded.problems))
}

/// The slice as it loads when it comes after [`entry`].
pub fn second(slice: Value) -> crate::Slice {
    process(&json!({ "slices": [entry(), slice] }), &[]).slices.remove(1)
}
