//! Snapshots and copies: what they share with their original, which is nothing that can change.

use super::*;
use crate::support::{Answer, Mock, eventually};

#[test]
fn a_snapshot_never_changes_and_outlives_its_environment() {
    let project = with_ledger(BOOKS, "");
    env(&project, "create work --template company.toml");
    add_entry(&project, "work", "before");
    env(&project, "snapshot work kept");
    let taken = image(&project, "kept");
    assert_eq!(taken, image(&project, "work"));

    add_entry(&project, "work", "after");
    env(&project, "delete work");
    for words in ["freeze kept", "thaw kept", "connect kept", "advance kept 1h"] {
        refused(&project, words, 2, &["is a snapshot", "--from kept"]);
    }
    assert_eq!(project.run(&["call", "--env", "kept", "ledger_add_entry", r#"{"text": "no"}"#]).code, 2);
    env(&project, "create again --from kept");
    add_entry(&project, "again", "again");
    assert_eq!(entries(&project, "again"), ["opening", "rent", "before", "again"]);
    assert_eq!(image(&project, "kept"), taken);
    env(&project, "delete kept");
    assert_eq!(entries(&project, "again").len(), 4);
}

#[test]
fn a_copy_at_an_entry_has_the_state_of_that_moment_and_a_journal_of_its_own() {
    let project = with_ledger(BOOKS, "");
    let server = project.serve(&[]);
    server.call("ledger_add_entry", json!({ "text": "early" })).ok();
    let (then, seq) = (image(&project, "default"), project.journal().len());
    server.call("ledger_add_entry", json!({ "text": "late" })).ok();

    let made = env(&project, &format!("create fork --from default --at {seq} --json")).json();
    assert_eq!((&made["origin"], &made["seq"]), (&json!(format!("default@{seq}")), &json!(1)));
    assert_eq!(image(&project, "fork"), then);
    assert_eq!(add_entry(&project, "fork", "other")["id"], 4);
    assert_eq!(entries(&project, "default"), ["opening", "rent", "early", "late"]);
    for seq in [0, 99] {
        refused(&project, &format!("create no --from default --at {seq}"), 2, &["is no entry", "1 to"]);
    }
}

#[test]
fn half_of_a_large_starting_state_cannot_be_copied() {
    let project = Project::with_probe("[files]\nwrite = [\"out\"]");
    env(&project, "create large");
    let file = json!({ "path": "out/large", "text": "x".repeat(5 << 20) });
    project.serve(&["--env", "large"]).call("probe-write-file", file).ok();
    assert_eq!(env(&project, "create copy --from large --json").json()["seq"], 2);
    refused(&project, "create half --from copy --at 1", 2, &["middle of its making"]);
    env(&project, "create whole --from copy --at 2");
    env(&project, "diff whole large");
}

#[test]
fn a_run_goes_on_in_a_copy_under_the_process_that_it_began_with() {
    let project = Project::example();
    complete(&project, "default", ("r", "request"), large_refund()).ok();
    std::fs::remove_dir_all(project.path("skills")).unwrap();
    env(&project, "create copy --from default");
    let verdict = json!({ "sessionId": "r", "sliceId": "approve", "facts": { "verdict": "approve" } }).to_string();
    project.run(&["call", "--env", "copy", "--actor", "supervisor", "complete-slice", &verdict]).success();
    assert_eq!(run_in(&project, "copy", "r")["open"], json!(["notify"]));
    assert_eq!(run_in(&project, "default", "r")["open"], json!(["approve"]));
    assert_eq!(project.read("data/refunds.json").trim(), "[]");
}

#[test]
fn only_default_writes_the_real_folder() {
    let project = Project::new();
    project.write("data/users.json", r#"[{"id": 1, "name": "Ada"}]"#);
    let rename = |name: &str, to: &str| {
        call(&project, name, "json-write", json!({ "collection": "users", "data": { "id": 1, "name": to } })).ok()
    };
    let name_in = |name: &str| {
        let search = json!({ "collection": "users", "searchField": "id", "find": "1" });
        call(&project, name, "json-read", search).ok()["record"]["name"].take()
    };
    env(&project, "create trial");
    assert_eq!(name_in("trial"), "Ada");
    rename("trial", "Grace");
    assert_says(&project.read("data/users.json"), &["Ada"]);
    env(&project, "create copy --from trial");
    rename("trial", "Edsger");
    rename("default", "Alan");
    assert_says(&project.read("data/users.json"), &["Alan"]);
    assert_eq!(["trial", "copy", "default"].map(name_in), ["Edsger", "Grace", "Alan"]);
}

#[test]
fn a_copy_has_no_secrets_and_no_outside_access_until_it_is_connected() {
    let mock = Mock::start(|_| Answer::text(200, "fine"));
    let secret = format!("[secrets]\nKEY = {{ hosts = [\"{}\"], expose = true }}", mock.url(""));
    let project = Project::with_probe(&format!("{}{secret}", mock.grant()));
    project.write(".env", "KEY=sesame-sesame");
    env(&project, "create copy --from default");
    env(&project, "export default -o image");
    env(&project, "import imported image");
    let request = json!({ "url": mock.url("/"), "secret": "KEY" });

    for name in ["copy", "imported"] {
        let (server, sent) = (project.serve(&["--env", name]), mock.received().len());
        assert_eq!(server.call("probe-variable", json!({ "name": "KEY" })).ok()["value"], Value::Null);
        server.call("probe-get", json!({ "url": mock.url("/") })).refused(&["env connect"]);
        env(&project, &format!("connect {name}"));
        server.call("probe-get", request.clone()).ok();
        env(&project, &format!("disconnect {name}"));
        server.call("probe-post", json!({ "url": mock.url("/") })).refused(&["env connect"]);
        assert_eq!(mock.received().len(), sent + 1);
        assert_eq!(mock.received()[sent].header("authorization"), Some("Bearer sesame-sesame"));
    }
}

#[test]
fn a_copy_does_not_repeat_what_its_original_is_sending_even_once_it_is_connected() {
    let mock = Mock::start(|request| if request.number < 2 { Answer::Silence } else { Answer::text(200, "paid") });
    let project = Project::with_probe(&format!("{}[limits]\ntime = \"1h\"", mock.grant()));
    let job = format!("{{tool: probe-post, with: {{url: \"{}\"}}}}", mock.url("/pay"));
    project
        .slice("pay/ask", "role: any\nthen: asked")
        .slice("pay/send", &format!("given: asked\njobs: [{job}]\nthen: sent"));
    let original = project.serve(&[]);
    original.complete("r", "ask", json!({})).ok();
    let own = json!({ "name": "probe-post", "arguments": { "url": mock.url("/own") } });
    original.send_line(json!({ "jsonrpc": "2.0", "id": "own", "method": "tools/call", "params": own }).to_string());
    mock.wait_for(2);

    env(&project, "export default -o image");
    for (name, making) in [("copy", "create copy --from default"), ("imported", "import imported image")] {
        env(&project, making);
        assert_eq!(image(&project, name), project.read("image"));
        env(&project, &format!("connect {name}"));
        assert_eq!(project.serve(&["--env", name]).settled("r")["status"], "waiting");
        let listed = project.run(&["run", "list", "--env", name]).success().stdout;
        assert_eq!(listed.matches("when this environment was copied").count(), 1, "{listed}");
    }
    assert_eq!(mock.received().len(), 2);
    project.run(&["run", "retry", "r", "--env", "copy"]).success();
    eventually("the run to end", || (run_in(&project, "copy", "r")["status"] == "completed").then_some(()));
    assert_eq!(mock.received().len(), 3);
}

#[test]
fn a_job_that_had_not_begun_fails_in_a_copy_that_is_not_connected() {
    let mock = Mock::start(|_| Answer::text(200, "paid"));
    let project = Project::with_probe(&mock.grant());
    let job = format!("{{tool: probe-post, with: {{url: \"{}\"}}}}", mock.url("/pay"));
    project
        .slice("pay/ask", "role: any\nthen: asked")
        .slice("pay/send", &format!("given: asked\njobs: [{job}]\nthen: sent"));
    complete(&project, "default", ("r", "ask"), json!({})).ok();
    let asked = project.journal().into_iter().find(|entry| entry["tool"] == "complete-slice").unwrap();

    env(&project, &format!("create copy --from default --at {}", asked["seq"]));
    let run = project.serve(&["--env", "copy"]).settled("r");
    assert_eq!((&run["status"], mock.received().len()), (&json!("failed"), 1));
    assert_says(run["reason"].as_str().unwrap(), &["env connect"]);
}
