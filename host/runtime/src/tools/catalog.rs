//! The host's own tools, and the list that an actor is shown.

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};
use stagehost_process::engine::Actor;
use stagehost_sandbox::{Kind, Tool, ToolEffect};

use super::{Request, completion, events, runs, sessions, slices, todos};
use crate::deployment::Deployment;
use crate::{Connection, Result};

/// A tool as a client is told of it.
#[derive(Debug, Clone, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolInfo {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Value>,
    pub read_only: bool,
    pub idempotent: bool,
}

pub(super) struct HostTool {
    pub name: &'static str,
    description: &'static str,
    pub schema: Value,
    read_only: bool,
    pub serve: Serve,
}

pub(super) enum Serve {
    /// In one commit.
    With(fn(&mut Request<'_, '_>) -> Result<Value>),
    Waiting,
    Slice,
    Dispatch,
}

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    HOST_TOOLS.iter().map(|tool| tool.name)
}

pub(super) fn find(name: &str) -> Option<&'static HostTool> {
    HOST_TOOLS.iter().find(|tool| tool.name == name)
}

/// Gated tools are always on it, since some clients list only once.
pub(crate) fn list(connection: &Connection, deployment: &Deployment, actor: &Actor) -> Vec<ToolInfo> {
    let own = HOST_TOOLS.iter().map(|tool| ToolInfo {
        name: tool.name.into(),
        description: tool.description.into(),
        input_schema: tool.schema.clone(),
        output_schema: None,
        read_only: tool.read_only,
        idempotent: tool.read_only,
    });
    let is_offered = |tool: &&Arc<Tool>| tool.component.kind != Kind::Job && connection.may_call(tool);
    let of_components = deployment.tools.values().filter(is_offered).map(|tool| {
        let gated =
            if deployment.is_gated(tool) { " Gated: it works only while a slice that lists it is open." } else { "" };
        ToolInfo {
            name: tool.name.clone(),
            description: format!("{}{gated}", tool.declared.description),
            input_schema: tool.declared.input_schema.clone(),
            output_schema: tool.declared.output_schema.clone(),
            read_only: tool.declared.effect == ToolEffect::Read,
            idempotent: tool.declared.effect.is_repeatable(),
        }
    });
    let of_slices = slices::offered(connection, deployment, actor).into_iter().map(|tool| ToolInfo {
        name: tool.name.clone(),
        description: slices::describe(tool.slice()),
        input_schema: object(&[], json!({ "sessionId": session() })),
        output_schema: None,
        read_only: true,
        idempotent: true,
    });
    own.chain(of_components).filter(|tool| connection.offers(&tool.name)).chain(of_slices).collect()
}

fn object(required: &[&str], properties: Value) -> Value {
    json!({ "type": "object", "properties": properties, "required": required })
}

fn field(kind: &str, description: &str) -> Value {
    json!({ "type": kind, "description": description })
}

fn session() -> Value {
    field("string", "The run. Left out, it is the one that you last worked on.")
}

static HOST_TOOLS: LazyLock<Vec<HostTool>> = LazyLock::new(|| {
    let writes = |name, serve, description, schema| HostTool { name, description, schema, read_only: false, serve };
    let reads = |name, serve, description, schema| HostTool { name, description, schema, read_only: true, serve };
    let of_a_todo = || object(&["todoId"], json!({ "todoId": field("string", "From list-todos.") }));
    let slice_id = || field("string", "The slice's name, with PROCESS-- in front if several processes have it.");
    vec![
        writes(
            "start-workflow",
            Serve::With(runs::start_workflow),
            "Gives a new sessionId, and the slices with which you can start a run under it.",
            object(&[], json!({})),
        ),
        writes(
            completion::TOOL,
            Serve::With(completion::complete_slice),
            "Completes one step of a process by handing in its facts. The host checks that the step is open and is \
             yours, picks the outcome and tells you what is open next. A first step under a new sessionId starts a run.",
            object(
                &["sliceId", "sessionId"],
                json!({
                    "sliceId": slice_id(),
                    "sessionId": field("string", "The run. For a first step, any id that is new."),
                    "facts": field("object", "The slice's facts, by name."),
                }),
            ),
        ),
        reads(
            "get-next-event",
            Serve::Waiting,
            "Waits for the next event that needs an actor in your run, or that ends it, and says what is open.",
            object(
                &[],
                json!({
                    "sessionId": session(),
                    "timeout": field("number", "Seconds to wait, from 0 to 60, which is the default."),
                    "after": field("integer", "Start after the event with this sequence, not after the last one delivered."),
                }),
            ),
        ),
        reads(
            "get-run",
            Serve::With(runs::get_run),
            "A run's status, its open slices and its facts.",
            object(&[], json!({ "sessionId": session() })),
        ),
        reads(
            "get-slice",
            Serve::Slice,
            "A slice's instructions, the facts to hand in and the run's facts so far.",
            object(&["sliceId"], json!({ "sliceId": slice_id(), "sessionId": session() })),
        ),
        reads(
            "handle-latest-event",
            Serve::With(slices::handle_latest_event),
            "Says what to do about an event from get-next-event, with the instructions of the slices that are open for you.",
            object(&[], json!({ "event": field("object", "The event, as it was delivered.") })),
        ),
        writes(
            "log-event-to-bus",
            Serve::With(completion::log_event),
            "Publishes an event. A slice's outcome completes that slice, under the checks of complete-slice. Any other \
             event sets facts only if the process declares it as external.",
            object(
                &["type"],
                json!({
                    "type": field("string", "The event's name."),
                    "sessionId": session(),
                    "payload": field("object", "Its facts."),
                    "source": field("string", "Where it comes from."),
                }),
            ),
        ),
        reads(
            "list-todos",
            Serve::With(todos::list),
            "The open slices that wait for one of your roles, across all runs and oldest first, and those that you have claimed.",
            object(
                &[],
                json!({
                    "status": field("string", "pending (the default), claimed or completed."),
                    "role": field("string", "Only this one of your roles."),
                    "limit": field("integer", "100 unless you say otherwise, and 1000 at most."),
                    "after": field("string", "The nextAfter of the page before."),
                }),
            ),
        ),
        writes(
            "claim-todo",
            Serve::With(todos::claim),
            "Takes a todo, so that nobody else completes its slice.",
            of_a_todo(),
        ),
        writes("unclaim-todo", Serve::With(todos::unclaim), "Gives back a todo that you have claimed.", of_a_todo()),
        writes(
            "resolve-todo",
            Serve::With(todos::resolve),
            "Takes your todo off the list. It publishes nothing: only complete-slice moves a run on, and that clears the todo too.",
            of_a_todo(),
        ),
        reads(
            "get-session-events",
            Serve::With(events::of_a_run),
            "A run's latest 1000 events, oldest first.",
            object(
                &[],
                json!({ "sessionId": session(), "before": field("integer", "Only events with a lower sequence.") }),
            ),
        ),
        reads(
            "events-dump",
            Serve::With(events::dump),
            "Events as text, newest first, of one run or of all.",
            object(
                &[],
                json!({
                    "sessionId": field("string", "Only this run's."),
                    "limit": field("integer", "20 unless you say otherwise, and 1000 at most."),
                    "skip": field("integer", "The nextSkip of the page before."),
                    "timezone": field("string", "Such as Europe/Paris. UTC unless you say otherwise."),
                }),
            ),
        ),
        writes(
            "register-agent",
            Serve::With(sessions::register_agent),
            "Narrows this connection to one actor and gives its roles. A connection that has an actor cannot become another.",
            object(
                &["username"],
                json!({
                    "username": field("string", "The actor's name."),
                    "testMode": field("boolean", "True works on a throw-away copy from now on, and false leaves it."),
                }),
            ),
        ),
        writes(
            "register-skills",
            Serve::With(sessions::register_skills),
            "In test mode, runs the skills that you push in place of the project's. Nothing that they do touches the real environment.",
            object(
                &["skills"],
                json!({
                    "sessionId": field("string", "The id that you will use for the test's runs."),
                    "skills": { "type": "array", "items": object(&["name"], json!({
                        "name": field("string", "The slice's name."),
                        "markdown": field("string", "Its file, frontmatter included."),
                        "sliceData": field("object", "Its slice of an outcome model. Without it, the file is a SKILL.md."),
                        "hidden": field("boolean", "Leaves it out of the list of tools."),
                    })) },
                }),
            ),
        ),
        reads(
            "list-tools",
            Serve::With(sessions::list_tools),
            "The tools that you have now, with their schemas. It includes those added since your client last asked.",
            object(&[], json!({ "contains": field("string", "Only tools with this in their name or description.") })),
        ),
        writes(
            "call-tool",
            Serve::Dispatch,
            "Calls a tool from list-tools that your client does not show, under the same checks.",
            object(
                &["name"],
                json!({ "name": field("string", "The tool."), "arguments": field("object", "Its arguments.") }),
            ),
        ),
    ]
});
