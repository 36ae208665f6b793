//! Environments through the admin API.

use serde_json::json;

use super::{Server, each, order, run, shop, token};
use crate::support::{Project, assert_says};

#[test]
fn a_harness_makes_snapshots_forks_compares_freezes_and_deletes() {
    let project = shop();
    let server = Server::start(&project, "");
    let admin = server.user(&token(&project, "--tenant-admin"));
    let place = |env: &str, run: &str| {
        admin.send(&format!("POST /api/environments/{env}/tools/complete-slice"), order(run, "tea"))
    };
    let made = admin.send("POST /api/environments", json!({ "name": "Trial", "seed": "7" })).is(201);
    assert_eq!((&made["name"], &made["clock"]["seed"]), (&json!("trial"), &json!(7)));
    admin.send("POST /api/environments/trial/snapshots", json!({ "name": "before" })).is(201);
    place("trial", "first").is(200);
    let seq = admin.ask("GET /api/environments/trial").is(200)["seq"].take();
    place("trial", "second").is(200);

    let diff = admin.ask("GET /api/environments/before/diff?to=trial&skip=1").is(200);
    assert_eq!((&diff["summary"]["inserted"], each(&diff["changes"], "key")), (&json!(2), json!(["second"])));
    let fork = admin.send("POST /api/environments", json!({ "name": "fork", "from": "trial", "at": seq })).is(201);
    assert_eq!(each(&admin.ask("GET /api/environments/fork/runs").is(200)["runs"], "sessionId"), json!(["first"]));
    assert_eq!(fork["isIsolated"], true);
    assert_eq!(admin.ask("POST /api/environments/fork/connect").is(200)["isIsolated"], false);
    assert_eq!(admin.ask("POST /api/environments/fork/disconnect").is(200)["isIsolated"], true);

    assert_eq!(admin.ask("POST /api/environments/trial/freeze").is(200)["isFrozen"], true);
    assert_says(&place("trial", "third").text, &["frozen"]);
    admin.ask("POST /api/environments/trial/thaw").is(200);
    place("trial", "third").is(200);
    let moved = admin.send("POST /api/environments/trial/advance", json!({ "duration": "1h" })).is(200);
    assert_eq!(moved["clock"]["now"].as_i64().unwrap() - made["clock"]["now"].as_i64().unwrap(), 3_600_000);
    admin.send("POST /api/environments/default/advance", json!({ "duration": "1h" })).is(409);

    admin.ask("DELETE /api/environments/trial").is(200);
    admin.ask("GET /api/environments/trial/log").is(404);
    let left = admin.ask("GET /api/environments").is(200);
    assert_eq!(each(&left["environments"], "name"), json!(["default", "fork", "before"]));
}

#[test]
fn an_export_has_the_bytes_of_the_commands_and_imports_again() {
    let project = shop();
    project.call("complete-slice", order("r", "tea")).ok();
    let server = Server::start(&project, "");
    let image = server.anyone().ask("GET /api/environments/default/export").text;
    assert_eq!(image, run(&project, "env export default"));
    assert_eq!(server.anyone().send_text("POST /api/environments/twin/import", &image).is(201)["origin"], "upload");
    assert_eq!(server.anyone().ask("GET /api/environments/twin/export").text, image);
    for broken in [&image[..image.len() - 40], "", "SQLite format 3\0", "{}"] {
        let refusal = server.anyone().send_text("POST /api/environments/broken/import", broken);
        assert_says(refusal.is(400)["message"].as_str().unwrap(), &["upload"]);
    }
    server.anyone().ask("GET /api/environments/broken").is(404);
}

#[test]
fn a_recording_has_the_bytes_of_the_commands() {
    let project = shop();
    project.call("complete-slice", order("r", "tea")).ok();
    let server = Server::start(&project, "");
    let ask = |query| server.anyone().ask(&format!("GET /api/environments/default/recording{query}"));
    assert_eq!(ask("").text, run(&project, "record -o -"));
    assert_eq!(ask("?from=2").text, run(&project, "record -o - --from 2"));
    assert_says(&ask("?from=99").is(400).to_string(), &["no entry 99"]);
    server.anyone().ask("GET /api/environments/nowhere/recording").is(404);
}

#[test]
fn a_template_is_a_built_in_id_or_text_and_a_ci_verdict_is_an_operators_tool() {
    let project = Project::new();
    let server = Server::start(&project, "");
    let admin = server.anyone();
    let made = admin.send("POST /api/environments", json!({ "name": "hub", "template": "GitHub-Default" })).is(201);
    assert_eq!(made["services"], json!(["github"]));
    assert_says(&admin.ask("GET /api/templates").text, &["github_default"]);
    assert_says(&admin.ask("GET /api/environments/hub/connectors").text, &["\"github\""]);
    assert_says(&admin.ask("GET /api/environments/hub/tools").text, &["github_create_commit_status"]);

    let call =
        |tool: &str, arguments| admin.send(&format!("POST /api/environments/hub/tools/github_{tool}"), arguments);
    let file = json!({ "owner": "acme", "repo": "product", "path": "a", "content": "YQ==", "message": "Begin", "branch": "main" });
    let sha = call("create_or_update_file", file).is(200)["result"]["commit"]["sha"].take();
    let verdict = json!({ "owner": "acme", "repo": "product", "sha": sha, "state": "success" });
    assert_eq!(call("create_commit_status", verdict.clone()).is(200)["result"]["state"], "success");
    assert_eq!(call("create_commit_status?actor=engineer", verdict).is(422)["details"]["error"]["status"], 403);
    let log = admin.ask("GET /api/environments/hub/log?service=github").is(200);
    assert_eq!(each(&log["entries"], "actor"), json!(["owner", "owner", "engineer"]));

    let rules = json!({ "rules": [{ "tool": "github_*", "fault": "rate-limit", "times": 1 }] });
    admin.send("PUT /api/environments/hub/faults", rules).is(200);
    call("list_commits", json!({ "owner": "acme", "repo": "product" })).is(422);
    assert_eq!(admin.ask("GET /api/environments/hub/faults").is(200)["rules"][0]["hits"], 1);
    let wrong = json!({ "rules": [{ "tool": "*", "fault": "timeout", "chance": 7 }] });
    assert_says(
        admin.send("PUT /api/environments/hub/faults", wrong).is(400)["message"].as_str().unwrap(),
        &["chance"],
    );

    let live = "[[services]]\ninstance_id = 'hub'\nplugin = 'github'\nmode = 'live'\nurl = 'http://127.0.0.1:1'\nsecret = 'PATH'";
    assert_eq!(
        admin.send("POST /api/environments", json!({ "name": "live", "templateText": live })).is(201)["isIsolated"],
        true
    );
}

#[test]
fn no_name_in_a_request_reaches_a_file() {
    let project = shop();
    project.write("own.toml", "[[services]]\ninstance_id = 'private-words'\nplugin = 'jira'\nseed = {}");
    let (server, path) = (Server::start(&project, ""), project.path("own.toml").display().to_string());
    let create = |body| server.anyone().send("POST /api/environments", body);
    for named in ["own.toml", "./own.toml", &path, "../own.toml", ".stagehost/environments/default"] {
        let absent = create(json!({ "name": "a", "template": "absent.toml" })).is(400);
        assert_eq!(create(json!({ "name": "a", "template": named })).is(400), absent);
        let encoded = named.replace('/', "%2F");
        let answers = [
            create(json!({ "name": "a", "templateText": named })),
            create(json!({ "name": "a", "from": named })),
            create(json!({ "name": format!("../{named}") })),
            server.anyone().ask(&format!("GET /api/environments/{encoded}/export")),
            server.anyone().ask(&format!("GET /api/environments/default/diff?to={encoded}")),
            server.anyone().ask(&format!("DELETE /api/environments/{encoded}")),
            server.anyone().send_text("POST /api/environments/a/import", named),
        ];
        for answer in answers {
            assert!(
                [400, 404].contains(&answer.status) && !answer.text.contains("private-words"),
                "{named}: {answer:?}"
            );
        }
    }
    assert_says(&project.read("own.toml"), &["private-words"]);
}

#[test]
fn a_wrong_request_is_told_what_is_wrong() {
    let project = shop();
    let server = Server::start(&project, "");
    let cases = [
        ("POST /api/environments", "", 400, "name"),
        ("POST /api/environments", "{", 400, "not JSON"),
        ("POST /api/environments", "[]", 400, "JSON object"),
        ("POST /api/environments", r#"{"name":"a","sede":1}"#, 400, "sede"),
        ("POST /api/environments", r#"{"name":"a","seed":"x"}"#, 400, "seed"),
        ("POST /api/environments", r#"{"name":"a","seed":-1}"#, 400, "seed"),
        ("POST /api/environments", r#"{"name":"a","at":1}"#, 400, "Only from takes at"),
        ("POST /api/environments", "\u{feff}{\"name\":\"twice\"}\r\n", 201, "twice"),
        ("POST /api/environments", r#"{"name":"twice"}"#, 400, "already"),
        ("GET /api/environments/default/log?after=1&after=2", "", 400, "two values"),
        ("GET /api/environments/default/log?status=fine", "", 400, "status"),
        ("GET /api/environments/default/log?wait=-1", "", 400, "wait"),
        ("GET /api/environments/twise", "", 404, "twice"),
        ("GET /api/nothing", "", 404, "openapi.json"),
        ("PUT /api/environments", "", 405, "openapi.json"),
    ];
    for (line, body, status, why) in cases {
        let answer = server.anyone().send_text(line, body);
        assert!(answer.status == status && answer.text.contains(why), "{line} {body}: {answer:?}");
    }
}
