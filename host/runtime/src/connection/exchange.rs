//! What a transport hands in with a call, and what it gets back beside the reply.

use std::sync::Arc;

use serde_json::{Value, json};
use stagehost_sandbox::{Form, ProgressListener, Tool};

use super::Reply;

/// The argument in which a tool finds what the client has answered to its questions.
const INPUT: &str = "$input";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Transport {
    /// The command line, or the host itself.
    #[default]
    Local,
    Stdio,
    Http,
}

impl Transport {
    pub fn name(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Stdio => "stdio",
            Self::Http => "http",
        }
    }
}

#[derive(Clone, Default)]
pub struct Exchange {
    pub transport: Transport,
    /// The client has asked for a prompt, and not for a tool.
    pub is_for_a_prompt: bool,
    /// The client's answers to what the tool asked last time.
    pub input: Option<Value>,
    pub on_progress: Option<ProgressListener>,
}

impl Exchange {
    /// A local caller may call a prompt as a tool, which is how it is journaled.
    pub(crate) fn is_for(&self, tool: &Tool) -> bool {
        self.transport == Transport::Local || self.is_for_a_prompt == (tool.declared.form == Form::Prompt)
    }

    /// Answers travel as an argument, so they are journaled. An agent cannot write them itself, in a person's place.
    pub(crate) fn add_input(&self, tool: &Tool, arguments: &mut Value) {
        let is_asked = self.transport != Transport::Local && tool.declared.form.may_ask();
        if let Some(fields) = arguments.as_object_mut().filter(|_| is_asked) {
            fields.shift_remove(INPUT);
            fields.extend(self.input.clone().map(|input| (INPUT.to_owned(), input)));
        }
    }
}

pub struct Answered {
    pub reply: Reply,
    /// If it is a component's or a child server's.
    pub tool: Option<Arc<Tool>>,
}

impl From<Reply> for Answered {
    fn from(reply: Reply) -> Self {
        Self { reply, tool: None }
    }
}

impl Answered {
    pub fn form(&self) -> Form {
        self.tool.as_ref().map(|tool| tool.declared.form).unwrap_or_default()
    }

    /// The reply as structured content, if the tool has an output schema, gives items or is a service's.
    pub fn structured(&self) -> Option<Value> {
        let (tool, reply) = (self.tool.as_ref()?, &self.reply);
        if tool.component.service.is_some() {
            // Without the note on further pages, which is in the text, since clients unwrap only a lone `result`.
            return Some(if reply.is_error { reply.body.clone() } else { json!({ "result": reply.body["result"] }) });
        }
        if tool.declared.form == Form::Items && reply.body.is_array() {
            return Some(json!({ "result": reply.body }));
        }
        tool.declared.output_schema.as_ref()?;
        // A refusal by the host is not of the tool's type, but a returned `err` is.
        let result = if reply.is_error { json!({ "err": reply.body.get("err")? }) } else { reply.body.clone() };
        Some(json!({ "result": result }))
    }
}
