//! Tools as rows of a table, and the two answers that a component owes its host.

use serde_json::{Value, json};

use crate::{Args, Error, Records, Result, input_schema};

type Run = fn(&mut Records, &Args) -> Result<Value>;

/// Tools that are selected together.
pub struct Server {
    pub name: &'static str,
    pub tools: &'static [Tool],
}

pub struct Tool {
    pub name: &'static str,
    /// As [`input_schema`] reads it.
    signature: &'static str,
    pub description: &'static str,
    effect: &'static str,
    is_destructive: bool,
    run: Run,
}

impl Tool {
    pub const fn read(name: &'static str, signature: &'static str, description: &'static str, run: Run) -> Self {
        Self { name, signature, description, effect: "read", is_destructive: false, run }
    }

    pub const fn write(name: &'static str, signature: &'static str, description: &'static str, run: Run) -> Self {
        Self { effect: "write", ..Self::read(name, signature, description, run) }
    }

    pub const fn idempotent(name: &'static str, signature: &'static str, description: &'static str, run: Run) -> Self {
        Self { effect: "idempotent", ..Self::read(name, signature, description, run) }
    }

    /// Tells clients that it may remove or overwrite something.
    pub const fn destructive(self) -> Self {
        Self { is_destructive: true, ..self }
    }
}

/// A refusal that lists its causes, each as `field: reason`.
pub fn refusal(message: impl Into<String>, details: Vec<String>) -> Error {
    let message = format!("{}: {}.", message.into().trim_end_matches('.'), details.join("; "));
    Error::new(&message).with_body(json!({ "error": message, "details": details }))
}

/// The answer to the WIT's `tools.list`.
pub fn list(servers: &[Server]) -> String {
    let describe = |server: &Server, tool: &Tool| {
        let Tool { name, description, effect, .. } = tool;
        let mut listed = json!({ "name": name, "description": description, "inputSchema": input_schema(tool.signature),
            "effect": effect, "server": server.name, "form": "items" });
        if tool.is_destructive {
            listed["destructive"] = true.into();
        }
        listed
    };
    let tools: Value = servers.iter().flat_map(|it| it.tools.iter().map(move |tool| describe(it, tool))).collect();
    json!({ "version": 1, "kind": "connector", "tools": tools }).to_string()
}

/// The answer to the WIT's `tools.call`.
pub fn call(servers: &[Server], name: &str, arguments: &str) -> Result<String, String> {
    let tool = servers.iter().flat_map(|server| server.tools).find(|tool| tool.name == name);
    let result = tool.ok_or_else(|| Error::new(format!("This component has no tool `{name}`."))).and_then(|tool| {
        let args = Args::parse(tool.signature, arguments)?;
        Records::with(|records| (tool.run)(records, &args))
    });
    result.map(|result| result.to_string()).map_err(|mut error| {
        error.body.get_or_insert_with(|| Box::new(json!({ "error": error.message })));
        json!(error).to_string()
    })
}
