//! The host's own tools.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{Request, completion, discovery, events, gateway, runs, sessions, slices, todos};
use crate::{Connection, Reply, Result, Transport};

/// All that a compact connection is shown.
pub(super) const COMPACT: [&str; 3] = ["search-tools", "describe-tool", "call-tool"];

pub(super) struct HostTool {
    pub name: &'static str,
    pub server: &'static str,
    pub description: &'static str,
    pub schema: Value,
    pub read_only: bool,
    pub serve: Serve,
}

pub(super) enum Serve {
    /// In one commit.
    With(fn(&mut Request<'_, '_>) -> Result<Value>),
    Waiting,
    Slice,
    Gateway(fn(&Connection, &str, &Value, Transport) -> Result<Reply>),
    Dispatch,
}

impl HostTool {
    pub(super) fn is_offered_to(&self, connection: &Connection) -> bool {
        (connection.is_compact && COMPACT.contains(&self.name))
            || connection.selection.has(self.name, &[self.server], None)
    }
}

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    HOST_TOOLS.iter().map(|tool| tool.name)
}

pub(super) fn find(name: &str) -> Option<&'static HostTool> {
    HOST_TOOLS.iter().find(|tool| tool.name == name)
}

/// The schema of a slice's own tool.
pub(super) fn of_a_slice() -> Value {
    object(&[], json!({ "sessionId": session() }))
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

pub(super) static HOST_TOOLS: LazyLock<Vec<HostTool>> = LazyLock::new(|| {
    let server = "stagehost";
    let writes =
        |name, serve, description, schema| HostTool { name, server, description, schema, read_only: false, serve };
    let reads =
        |name, serve, description, schema| HostTool { read_only: true, ..writes(name, serve, description, schema) };
    let of_processkit = |server, name, serve, description| HostTool {
        server,
        ..reads(name, Serve::Gateway(serve), description, object(&[], json!({})))
    };
    let [of_the_gateway, of_the_aggregate] = gateway::SERVERS;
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
            Serve::With(discovery::list_tools),
            "The tools that you have now, with their schemas. It includes those added since your client last asked.",
            object(&[], json!({ "contains": field("string", "Only tools with this in their name or description.") })),
        ),
        reads(
            "search-tools",
            Serve::With(discovery::search_tools),
            "Finds tools by what they do, best match first. With no arguments it gives the servers that tools belong to.",
            object(
                &[],
                json!({
                    "query": field("string", "A few words, such as \"create issue\"."),
                    "server": field("string", "Only this server's tools."),
                    "limit": field("integer", "20 unless you say otherwise, and 100 at most."),
                    "skip": field("integer", "The nextSkip of the page before."),
                }),
            ),
        ),
        reads(
            "describe-tool",
            Serve::With(discovery::describe_tool),
            "A tool's whole description, and the schema of its arguments.",
            object(&["name"], json!({ "name": field("string", "The tool.") })),
        ),
        writes(
            "call-tool",
            Serve::Dispatch,
            "Calls a tool that your client does not show, under the same checks.",
            object(
                &["name"],
                json!({ "name": field("string", "The tool."), "arguments": field("object", "Its arguments.") }),
            ),
        ),
        of_processkit(
            of_the_gateway,
            "list_gateway_tools",
            gateway::list,
            "Your tools, each with the server that it comes from and what it may change.",
        ),
        of_processkit(
            of_the_gateway,
            "gateway_health",
            gateway::health,
            "Checks the database, the project's files, the components and the child servers, and says what is wrong.",
        ),
        of_processkit(of_the_aggregate, "list_aggregate_tools", gateway::list, "The older name of list_gateway_tools."),
    ]
});
