//! YouTrack's search queries, and its `fields` parameter.

#[path = "../../replicas/youtrack/src/fields.rs"]
mod fields;
#[path = "../../replicas/youtrack/src/query/parse.rs"]
pub mod query;

use stagehost_replica_kit::Error;

use fields::Fields;
use query::{Item, Node, Value};

pub fn search(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    if let Ok(fields) = Fields::parse(text) {
        assert_eq!(Fields::parse(&write_fields(&fields)), Ok(fields));
    }
    let Ok(node) = query::query(text) else { return };
    // With its braces a long query may pass the limit.
    if let Some(written) = Some(write(&node)).filter(|written| written.len() < 10_000) {
        assert_eq!(query::query(&written), Ok(node), "{written}");
    }
}

fn write(node: &Node) -> String {
    match node {
        Node::Any(parts) => join(parts, write, " or "),
        Node::All(parts) => join(parts, write, " and "),
        Node::Term(items) => join(items, write_item, " "),
    }
}

fn write_item(item: &Item) -> String {
    let minus = |is_excluded: bool| if is_excluded { "-" } else { "" };
    let value = |value: &Value| {
        let to = value.to.as_ref().map_or(String::new(), |to| format!(" .. {{{to}}}"));
        format!("{}{{{}}}{to}", minus(value.is_excluded), value.text)
    };
    let key = |(name, rises): &(String, Option<bool>)| {
        format!("{{{name}}}{}", rises.map_or("", |rises| if rises { " asc" } else { " desc" }))
    };
    match item {
        Item::Group(node) => format!("({})", write(node)),
        Item::Text { words, is_phrase: true, is_excluded } => format!("{}\"{words}\"", minus(*is_excluded)),
        Item::Text { words, .. } => format!("{{{words}}}"),
        Item::Single(single) => format!("{}{}", if single.is_excluded { "" } else { "#" }, value(single)),
        Item::Filter(name, values) => format!("{{{name}}}: {}", join(values, value, ", ")),
        Item::Sort(keys) => format!("sort by: {}", join(keys, key, ", ")),
    }
}

fn write_fields(Fields(fields): &Fields) -> String {
    join(fields, |(name, inner)| format!("{name}({})", write_fields(inner)).replace("()", ""), ",")
}

fn join<T>(parts: &[T], write: impl Fn(&T) -> String, between: &str) -> String {
    Vec::from_iter(parts.iter().map(write)).join(between)
}

fn invalid(message: String) -> Error {
    Error::invalid("query", message)
}
