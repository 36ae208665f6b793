//! The project's gate holds for the API as it does for tools.

use serde_json::{Value, json};

use super::{Hub, assert_refused};
use crate::support::Company;

const GATE: &str = "[gate]\ntools = [\"github_merge_*\"]\nrefs = [\"refs/heads/main\"]\n";

#[test]
fn no_route_merges_or_moves_a_gated_branch() {
    let hub = Hub::with("", GATE);
    let (pull, tip) = (hub.propose("fix", "a", "a"), hub.tip("main"));
    assert_refused(hub.merge("lead", &pull, Value::Null), 403, "github_merge_pull_request");
    hub.0.rest("lead", &format!("PUT /services/github/api/v3/repos/acme/product{pull}/merge"), Value::Null).is(403);
    hub.send("lead", "POST /merges", json!({ "base": "main", "head": "fix" })).is(403);
    assert_refused(
        hub.send("lead", "PATCH /git/refs/heads/main", json!({ "sha": hub.tip("fix") })),
        403,
        "refs/heads/main",
    );
    hub.try_to_write("lead", "main", ("b", "b"), "m").is(403);
    assert_eq!((hub.tip("main"), &hub.get(&pull)["state"]), (tip, &json!("open")));
}

#[test]
fn an_open_slice_lets_the_route_merge_what_its_guard_allows() {
    let Hub(Company { project, server, .. }) = Hub::with("", GATE);
    drop(server);
    project.slice("ship/approve", "role: lead\nfacts: { number: integer }\nthen: approved");
    let guard = "guards: { github_merge_pull_request: args.pull_number == number }";
    project.slice(
        "ship/merge",
        &format!("given: [approved]\nrole: engineer\nallowed-tools: github_merge_pull_request\n{guard}\nthen: merged"),
    );
    let hub = Hub(Company::of(project));
    let (approved, other) = (hub.propose("fix", "a", "a"), hub.propose("other", "b", "b"));
    hub.0.actor("lead").complete("run", "approve", json!({ "number": 1 })).ok();
    hub.merge("engineer", &other, Value::Null).is(403);
    hub.merge("qa", &approved, Value::Null).is(403);
    assert_eq!(hub.merge("engineer", &approved, Value::Null).is(200)["sha"], hub.tip("main"));
}
