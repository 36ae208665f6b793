//! The journal's entries. Their encoding is a format: add only fields that may be absent.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Digest;

/// One commit: a call, or one step of a call that takes several.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub seq: u64,
    /// When it was committed, in milliseconds since the Unix epoch. This is the engine's clock.
    pub at: i64,
    pub actor: String,
    pub tool: String,
    pub status: Status,
    pub origin: Origin,
    /// The `seq` of the call's first entry, on each later one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continues: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slice: Option<String>,
    /// What the caller's connection remembered, where the call depended on it.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub connection: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub arguments: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub result: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Value>,
    /// The code that served the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub component: Option<Digest>,
    /// The time that the component saw.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clock: Option<i64>,
    /// Where the call's random bytes come from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<Effect>,
    /// What else the call came to depend on, which a replay has to be given.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub given: Value,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    #[default]
    Ok,
    /// The gate said no, or the input was wrong.
    Refused,
    /// The tool ran and failed.
    Error,
    /// A completion was admitted, and its slice's jobs are to run.
    Started,
    /// A request is about to leave the machine.
    Sending,
    /// The outside answered, or could not be reached.
    Answered,
    /// A write may or may not have taken effect outside.
    InDoubt,
}

/// What made the host act. A replay feeds in all but `Automation`, which it expects the engine to bring about.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    #[default]
    Caller,
    Automation,
    Timer,
    Operator,
}

/// One thing that a component asked of the world, and what it was told.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    pub kind: EffectKind,
    pub request: Value,
    /// Null for a request that has been sent and not answered.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub answer: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EffectKind {
    Variables,
    StoreGet,
    StoreScan,
    /// Only one that was refused: the rest are the entry's writes.
    StoreWrite,
    FileRead,
    FileList,
    /// Which files differ from those that the component knew. The answers of a call are in order.
    FileChanges,
    FileWrite,
    Http,
    /// A call to a child MCP server.
    Server,
    /// A granted program that a component runs.
    Program,
    /// The use of folders by `wasi:filesystem`, whose reads and writes the host does not see.
    Preopens,
    /// A job's call to another component's tool.
    Call,
}

impl std::fmt::Display for Status {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(serde_json::to_value(self).unwrap_or_default().as_str().unwrap_or_default())
    }
}
