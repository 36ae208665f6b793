//! Each change that matters is caught at the first entry that it affects, and no other is.
//!
//! The entries: 2 `ask`; 3 to 5 the request, the answer and the result of `fetch`; 6 `count`; 7 `close`.

use super::*;

const ASK: &str = "skills/errand/ask/SKILL.md";
const FETCH: &str = "skills/errand/fetch/SKILL.md";
const COUNT: &str = "skills/errand/count/SKILL.md";
const CLOSE: &str = "skills/errand/close/SKILL.md";

#[test]
fn a_changed_step_rule_role_or_argument_is_caught_where_it_first_shows() {
    let (recorded, _mock) = recorded_errand();
    let is_caught = |entry: u64, path: &str, change: &dyn Fn(&Project)| {
        let project = elsewhere(&recorded);
        change(&project);
        let found = divergence(&project);
        let mut differences = found["differences"].as_array().unwrap().iter();
        assert!(found["entry"] == entry && differences.any(|it| it["path"] == path), "{entry}, {path}: {found:#}");
        assert_eq!(found["run"], "r");
    };
    let remove = |project: &Project, file| std::fs::remove_file(project.path(file)).unwrap();

    // Two steps swapped, one dropped, the last dropped, one put in, and one added at the end.
    is_caught(2, "then.working", &|project| {
        edit(project, COUNT, "given: [fetched]", "given: [asked]");
        edit(project, FETCH, "given: [asked]", "given: [counted]");
        edit(project, CLOSE, "given: [counted]", "given: [fetched]");
    });
    is_caught(5, "then.working", &|project| {
        remove(project, COUNT);
        edit(project, CLOSE, "given: [counted]", "given: [fetched]");
    });
    is_caught(6, "then.status", &|project| remove(project, CLOSE));
    is_caught(6, "events[1]", &|project| {
        project.slice("errand/note", "given: [counted]\nthen: noted");
        edit(project, CLOSE, "given: [counted]", "given: [noted]");
    });
    is_caught(7, "then.open", &|project| {
        project.slice("errand/file", "given: [closed]\nrole: clerk\nthen: filed");
    });

    is_caught(2, "events[0].type", &|project| edit(project, ASK, "amount < 100", "amount < 42"));
    is_caught(7, "status", &|project| edit(project, CLOSE, "role: manager", "role: director"));
    is_caught(7, "status", &|project| edit(project, "stagehost.toml", "manager", "clerk"));
    is_caught(3, "request.url", &|project| edit(project, FETCH, "/people/", "/staff/"));
    is_caught(6, "arguments.key", &|project| edit(project, COUNT, "key: errands", "key: chores"));
    is_caught(3, "status", &|project| {
        project.write("connectors/probe.toml", "");
    });
}

/// Each build lists its number, and the second stores its notes in another layout.
pub(super) fn notes(build: u8) -> Vec<u8> {
    let mut wasm = guest("notes");
    let at = wasm.windows(15).position(|bytes| bytes == b"this-is-build-1").unwrap();
    wasm[at + 14] = b'0' + build;
    wasm
}

/// The same code with another digest: it has one more custom section.
pub(super) fn rebuilt(wasm: Vec<u8>) -> Vec<u8> {
    [wasm, b"\0\x06\x05later".to_vec()].concat()
}

#[test]
fn a_components_result_is_compared_and_how_it_stores_its_data_is_not() {
    let project = Project::new();
    project.connector("notes", &notes(1), "");
    project.call("notes-put", json!({ "text": "milk" })).ok();
    project.call("notes-list", json!({})).ok();
    record(&project, &[]);

    project.write("connectors/notes.wasm", notes(2));

    let found = divergence(&project);
    assert_eq!((&found["entry"], &found["tool"]), (&json!(3), &json!("notes-list")));
    assert_eq!(found["differences"][0], json!({ "path": "result.build", "recorded": 1, "replayed": 2 }));
}

#[test]
fn a_reworded_prompt_a_rebuilt_component_and_a_new_connector_are_no_divergence() {
    let (project, _mock) = recorded_errand();
    let client = project.serve(&[]);
    for (tool, arguments) in
        [("get-slice", json!({ "sliceId": "ask" })), ("start-workflow", json!({})), ("list-tools", json!({}))]
    {
        client.call(tool, arguments).ok();
    }
    client.call("notes-lost", json!({})).refused(&["not offered"]);
    drop(client);
    record(&project, &[]);

    edit(&project, ASK, "Do the ask step.", "Ask who it is for.");
    edit(&project, ASK, "The ask step.", "Starts an errand.");
    project.write("connectors/probe.wasm", rebuilt(guest("probe"))).connector("notes", &notes(1), "");

    replay(&project).success();
}

#[test]
fn a_deadline_that_comes_later_or_sooner_is_caught() {
    let project = Project::new();
    project.slice("wait/ask", "role: any\nthen: asked");
    project.slice("wait/answer", "given: [asked]\nrole: any\nthen: answered\ndeadline: { after: 2h, then: lapsed }");
    project.run(&["env", "create", "trial", "--seed", "1"]).success();
    let call =
        |tool, arguments: Value| project.run(&["call", tool, &arguments.to_string(), "--env", "trial"]).success();
    let advance = |by| project.run(&["env", "advance", "trial", by]).success();
    call("complete-slice", json!({ "sessionId": "r", "sliceId": "ask" }));
    advance("90m");
    call("events-dump", json!({}));
    project.run(&["record", "-o", "early.jsonl", "--env", "trial"]).success();
    advance("1h");
    record(&project, &["--env", "trial"]);
    replay(&project).success();

    edit(&project, "skills/wait/answer/SKILL.md", "2h", "3h");
    assert_eq!(divergence(&project)["tool"], "deadline");
    edit(&project, "skills/wait/answer/SKILL.md", "3h", "1h");
    project.write(FILE, project.read("early.jsonl"));
    assert_eq!(divergence(&project)["differences"][0]["replayed"], json!(["answer in r"]));
}
