//! JQL, with its dates and its text search.

#![allow(dead_code)]

#[path = "../../replicas/jira/src/jql/dates.rs"]
mod dates;
#[path = "../../replicas/jira/src/edit/durations.rs"]
pub mod durations;
#[path = "../../replicas/jira/src/jql/parse.rs"]
mod parse;
#[path = "../../replicas/jira/src/jql/syntax.rs"]
mod syntax;
#[path = "../../replicas/jira/src/jql/words.rs"]
mod words;

use stagehost_replica_kit::{Error, Time};

use crate::NOW;
use syntax::{Condition, Operand};

pub fn jql(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let Some(condition) = parse::query(text).ok().and_then(|query| query.condition) else { return };
    let written = write(&condition);
    match parse::query(&written) {
        Ok(again) => assert_eq!(again.condition, Some(condition)),
        // It is written with more brackets and quotes than it came with.
        Err(error) => assert!(error.message.contains("deep") || error.message.contains("longer"), "{written}"),
    }
}

fn write(condition: &Condition) -> String {
    let join = |parts: &[Condition], word| format!("({})", Vec::from_iter(parts.iter().map(write)).join(word));
    match condition {
        Condition::All(parts) => join(parts, " AND "),
        Condition::Any(parts) => join(parts, " OR "),
        Condition::Not(inner) => format!("NOT {}", write(inner)),
        Condition::Clause { field, operator, operand } => {
            format!("{} {} {}", quote(field), operator.symbol(), read_and_write(operand))
        }
    }
}

/// Reads the operand as a field of each kind would.
fn read_and_write(operand: &Operand) -> String {
    match operand {
        Operand::Empty => "EMPTY".into(),
        Operand::Text(text) => {
            dates::read(text, Time(NOW));
            let _ = words::Words::read(text).map(|words| words.are_in(&["Fixed the 東京 carts".into()]));
            quote(text)
        }
        Operand::Function(name, arguments) => {
            dates::call(name, arguments, Time(NOW));
            format!("{}({})", quote(name), Vec::from_iter(arguments.iter().map(|it| quote(it))).join(","))
        }
        Operand::List(items) => format!("({})", Vec::from_iter(items.iter().map(read_and_write)).join(",")),
    }
}

fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

pub fn bad_request(message: impl std::fmt::Display) -> Error {
    Error::new(400, message)
}

pub mod edit {
    pub use super::durations;
}

pub mod show {
    pub fn date(time: super::Time) -> String {
        time.to_the_second()[.."2026-01-31".len()].to_owned()
    }
}
