//! Drop-in components: their limits, their grants, hot loading, and those written for no host in particular.

pub mod assembled;
mod files;
mod grants;
mod hosts;
mod hot_loading;
mod known_faults;
mod limits;
mod plain_functions;
mod policy_files;
mod reserved_files;

use serde_json::{Value, json};

use crate::support::{Client, Project, Reply, eventually, guest};

/// The replies of the probe and of the foreign component to the same request.
struct Both([Reply; 2]);

impl Both {
    #[track_caller]
    fn ok(self) -> [Value; 2] {
        let [ours, wasi] = self.0;
        [ours.ok(), wasi.ok()]
    }

    #[track_caller]
    fn refused(self, parts: &[&str]) {
        for reply in self.0 {
            reply.refused(parts);
        }
    }
}

/// With the probe, which uses our imports, and the foreign component, which uses WASI's, under the same grants.
fn with_both(grants: &str) -> Project {
    let project = Project::with_probe(grants);
    project.connector("foreign", &guest("foreign"), grants);
    project
}

fn with_foreign(grants: &str) -> Project {
    let project = Project::new();
    project.connector("foreign", &guest("foreign"), grants);
    project
}

/// Reads a file by the `files` import and by `wasi:filesystem`.
fn read_both_ways(client: &Client, path: &str) -> Both {
    Both(["probe-read-file", "read-file"].map(|tool| client.call(tool, json!({ "path": path }))))
}

fn write_both_ways(client: &Client, path: &str) -> Both {
    Both(["probe-write-file", "write-file"].map(|tool| client.call(tool, json!({ "path": path, "text": "changed" }))))
}

/// The file that a refusal names, and the lines that it says to add there.
#[track_caller]
fn offered_grant(refusal: &Reply) -> (String, String) {
    assert!(refusal.is_error, "{}", refusal.text);
    let message = refusal.body["error"].as_str().unwrap_or(&refusal.text);
    let offer = message.split_once("connectors/").and_then(|(_, rest)| rest.split_once(":\n"));
    let (file, lines) = offer.unwrap_or_else(|| panic!("no grant is offered in: {message}"));
    (format!("connectors/{file}"), format!("{lines}\n"))
}

/// Calls until a change to the project's files lets the call succeed.
#[track_caller]
fn once_allowed(client: &Client, tool: &str, arguments: &Value) -> Value {
    eventually(&format!("{tool} to succeed"), || Some(client.call(tool, arguments.clone())).filter(|it| !it.is_error))
        .body
}

#[track_caller]
fn listed(client: &Client, name: &str) -> Value {
    client.tools().into_iter().find(|tool| tool["name"] == name).unwrap_or_else(|| panic!("{name} is not listed"))
}

#[track_caller]
fn wait_for_list_changed(client: &Client) {
    client.take(|message| message["method"] == "notifications/tools/list_changed").unwrap();
}
