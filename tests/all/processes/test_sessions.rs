//! `register-agent` with `testMode`, and `register-skills`.

use serde_json::json;

use super::*;

fn set_test_mode(client: &Client, actor: &str, is_on: bool) {
    assert_eq!(client.call("register-agent", json!({ "username": actor, "testMode": is_on })).ok()["testMode"], is_on);
}

/// Pushes `SKILL.md` files, each given as its name and its keys.
fn push(client: &Client, skills: &[(&str, &str)]) -> Reply {
    let skill = |(name, keys): &(&str, &str)| json!({ "name": name, "markdown": format!("---\n{keys}\n---\nText.") });
    client.call("register-skills", json!({ "sessionId": "t", "skills": skills.iter().map(skill).collect::<Value>() }))
}

#[test]
fn skills_are_pushed_only_in_a_test_and_replace_the_projects_for_that_connection() {
    let project = change_process();
    let (eve, ann) = (serve_as(&project, "eve"), serve_as(&project, "ann"));
    let skills = [("ask", "role: boss\nthen: asked"), ("answer", "given: asked\nthen: answered")];

    push(&eve, &skills).refused(&["testMode"]);
    set_test_mode(&eve, "eve", true);
    push(&eve, &[("ask", "role: any\nthne: asked")]).refused(&["ask/SKILL.md:3", "thne", "fix:"]);
    assert_eq!(push(&eve, &skills).ok()["registered"], json!(["ask", "answer"]));

    eve.complete("t", "propose", json!({})).refused(&["There is no slice"]);
    ann.complete("t", "ask", json!({})).refused(&["There is no slice"]);
    let runs = [(); 2].map(|()| eve.complete("t", "draft--ask", json!({})).ok()["sessionId"].take());
    assert_ne!(runs[0], runs[1], "each start is a fresh run");
    assert_eq!(events(&eve, "t"), ["asked", "answered"]);
    // A test also hears of the events that set automation off.
    let event = &eve.call("get-next-event", json!({})).ok()["event"];
    assert_eq!((&event["type"], &event["sessionId"]), (&json!("asked"), &runs[1]));
}

#[test]
fn a_test_moves_no_real_run_and_its_roles_end_with_it() {
    let project = change_process();
    let (eve, rob) = (serve_as(&project, "eve"), serve_as(&project, "rob"));
    propose(&serve_as(&project, "ann"), "r");
    let (before, todos) = (rob.settled("r"), rob.call("list-todos", json!({})).ok());
    set_test_mode(&eve, "eve", true);

    review(&eve, "r", "approve").refused(&["not open"]);
    eve.call("claim-todo", json!({ "todoId": todos["todos"][0]["id"] })).refused(&["There is no todo"]);
    propose(&eve, "r");
    push(&eve, &[("review", "role: any\nthen: approved")]).ok();
    eve.complete("r", "review", json!({})).ok();
    set_test_mode(&eve, "eve", false);

    review(&eve, "r", "approve").refused(&["role \"reviewer\""]);
    assert_eq!((rob.settled("r"), rob.call("list-todos", json!({})).ok()), (before, todos));
    assert_eq!(rob.call("events-dump", json!({})).ok()["totalEvents"], 2);
}

#[test]
fn a_pushed_skill_gets_no_gated_or_writing_request_out() {
    let mock = willing_mock();
    let project = with_mock(&mock);
    project.write("stagehost.toml", "[gate]\ntools = [\"probe-post\", \"probe-get\"]");
    let (tester, other, request) = (project.serve(&[]), project.serve(&[]), json!({ "url": mock.url("/") }));
    set_test_mode(&tester, "owner", true);

    for tool in ["probe-post", "probe-get", "probe-put"] {
        let as_a_job = format!("role: any\nthen: sent\njobs: [{{tool: {tool}, with: {request}}}]");
        let unlocking = "given: opened\nrole: any\nallowed-tools: '*'";
        push(&tester, &[("send", &as_a_job), ("open", "role: any\nthen: opened"), ("hold", unlocking)]).ok();
        tester.complete("t", "send", json!({})).refused(&[tool]);
        tester.complete("t", "open", json!({})).ok();
        tester.call(tool, request.clone()).refused(&["throw-away copy"]);
    }
    other.call("probe-post", request.clone()).refused(&["is gated"]);
    set_test_mode(&tester, "owner", false);
    tester.call("probe-post", request).refused(&["is gated"]);

    assert!(paths(&mock).is_empty());
}

#[test]
fn a_test_sees_its_own_writes_and_the_project_does_not() {
    let project = Project::new();
    let users = r#"[{"id": 1, "name": "Ann"}]"#;
    project.write("data/users.json", users);
    let client = project.serve(&[]);
    let find = json!({ "collection": "users", "searchField": "id", "find": "1" });
    let name = || client.call("json-read", find.clone()).ok()["name"].take();
    set_test_mode(&client, "owner", true);

    let rename = "role: any\nthen: done\njobs: [{tool: json-write, with: {collection: users, data: {id: 1, name: X}}}]";
    push(&client, &[("rename", rename)]).ok();
    client.complete("t", "rename", json!({})).ok();
    client.call("file-store", json!({ "referenceKey": "k", "fileName": "a.txt", "contentBase64": "aGk=" })).ok();
    assert_eq!(name(), "X");
    assert_eq!(
        column(&client.call("file-list", json!({ "referenceKey": "k" })).ok()["documents"], "originalName"),
        ["a.txt"]
    );
    set_test_mode(&client, "owner", false);

    assert_eq!((name(), project.read("data/users.json")), (json!("Ann"), users.to_owned()));
    assert!(!project.path("data/files").exists());
    assert!(project.journal().iter().all(|entry| entry["tool"] != "json-write" && entry["tool"] != "file-store"));
}

#[test]
fn slices_of_an_outcome_model_can_be_pushed() {
    let project = Project::new();
    let client = project.serve(&[]);
    set_test_mode(&client, "dev", true);
    let outcome = json!({ "name": "asked", "facts": [{ "id": "f1", "name": "topic" }] });
    let ask = json!({ "name": "ask", "role": "user", "interface": {}, "command": {}, "outcomes": [outcome] });
    let rules = json!([{ "factId": "unheard-of", "operator": "is empty" }]);
    let scenario = json!({ "given": [outcome], "whenBusinessRules": rules, "then": [{ "name": "answered" }] });
    let skills = json!([
        { "name": "ask", "markdown": "---\nname: slice-1-ask\n---\nAsk.", "sliceData": ask },
        { "name": "answer", "markdown": "", "sliceData": { "name": "answer", "scenarios": [scenario] }, "hidden": true },
    ]);

    let reply = client.call("register-skills", json!({ "sessionId": "t", "skills": skills })).ok();
    assert_eq!(reply["registered"], json!(["slice-1-ask", "answer"]));
    assert_eq!(column(&reply["factWarnings"], "factId"), ["unheard-of"]);
    client.complete("t", "slice-1-ask", json!({ "topic": "tea" })).ok();

    assert_eq!(events(&client, "t"), ["asked", "answered"]);
    assert_eq!(client.call("list-todos", json!({})).ok()["todos"], json!([]));
}
