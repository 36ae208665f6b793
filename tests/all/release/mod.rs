//! What the first release has stored, exported and compiled still works. `README.md` says what is in each file.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Answer, Company, Mock, Project, assert_says, eventually, guest};

const KEY: &str = "a-made-up-key-that-only-the-tests-use";
const TITLE: &str = "From the first release";

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/all/release/0.1.0").join(name)
}

fn old_project(project: Project) -> Project {
    project.copy(&fixture("project"), "").write(".stagehost/secret.key", KEY);
    project
}

#[track_caller]
fn json_of(project: &Project, words: &str) -> Value {
    project.run(&Vec::from_iter(words.split(' ').chain(["--json"]))).success().json()
}

#[track_caller]
fn call_in(project: &Project, environment: &str, tool: &str, arguments: Value) -> Value {
    project.run(&["call", tool, &arguments.to_string(), "--env", environment, "--json"]).success().json()
}

/// Finishes all that the release had begun.
fn carry_on(project: Project) -> Project {
    let mock = Mock::start(|_| Answer::text(200, "paid"));
    let grants = format!("{}[secrets]\nAPI_TOKEN = {{ hosts = [\"{}\"] }}", mock.grant(), mock.url(""));
    project.connector("probe", &guest("probe"), &grants);
    let company = Company::of(project);
    let (project, server) = (&company.project, &company.server);

    assert_eq!(server.settled("finished")["status"], "completed");
    eventually("the deadline", || (server.settled("overdue")["status"] == "completed").then_some(()));
    assert_eq!(server.settled("pending")["status"], "waiting");
    let (clerk, manager) = (company.actor("clerk"), company.actor("manager"));
    assert_eq!(manager.call("get-next-event", json!({ "sessionId": "open", "timeout": 0 })).ok()["event"], Value::Null);
    assert_says(&manager.call("list-todos", json!({})).text, &["approve", "open"]);
    let orders = json!({ "collection": "orders" });
    clerk.call("json-paginated-read", orders.clone()).refused(&["json-paginated-read"]);
    assert_eq!(manager.call("json-paginated-read", orders).ok()["total"], 2);
    manager.complete("open", "approve", json!({})).ok();
    server.settled("open");
    // This waits for the file to be in place.
    server.call("describe-data-sources", json!({})).ok();
    let booked = [("pen", json!(2)), ("lamp", json!(40)), ("chair", json!(120.5))];
    let booked = booked.map(|(item, amount)| json!({ "item": item, "amount": amount }));
    assert_eq!(serde_json::from_str::<Value>(&project.read("data/orders.json")).unwrap(), json!(booked));

    let doubt = json_of(project, "run list")["inDoubt"][0].take();
    assert_eq!(doubt["tool"], "http-request");
    assert_eq!(json_of(project, &format!("run resolve {}", doubt["seq"]))["status"], "ok");
    server.call("probe-post", json!({ "url": mock.url("/"), "secret": "API_TOKEN" })).ok();
    assert_eq!(mock.received()[0].header("authorization"), Some("Bearer made-up-for-the-project"));

    let hosted_token = std::fs::read_to_string(fixture("token")).unwrap();
    let post = |token: &str, run: &str| {
        let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
        let request = agent.post(format!("{}/api/environments/default/events", company.origin));
        let request = request.header("authorization", format!("Bearer {}", token.trim()));
        let event = json!({ "type": "delivered", "sessionId": run, "payload": { "by": "post" } });
        let mut response = request.header("idempotency-key", "delivery-1").send(event.to_string()).unwrap();
        serde_json::from_slice::<Value>(&response.body_mut().read_to_vec().unwrap()).unwrap()
    };
    assert_eq!(post(&hosted_token, "hosted")["open"], json!(["approve"]));
    assert_eq!(json_of(project, "token list").as_array().unwrap().len(), 2);
    assert_eq!(post(&project.run(&["token", "create", "--actor", "clerk"]).stdout, "finished")["repeated"], true);
    json_of(project, r#"call complete-slice {"sessionId":"hosted","sliceId":"approve"} --tenant acme --actor manager"#);
    assert_eq!(json_of(project, "run show hosted --tenant acme")["status"], "completed");
    assert_eq!(json_of(project, "tenant list")[0]["quotas"]["environments"], 5);

    project.run(&["env", "create", "again", "--from", "before"]).success();
    assert_eq!(json_of(project, "run show open --env again")["facts"]["item"], "chair");
    let news = json!({ "owner": "acme", "repo": "product", "path": "NEWS.md" });
    assert_says(&call_in(project, "rehearsal", "github_get_file_contents", news).to_string(), &[TITLE]);
    let rehearsed = call_in(project, "rehearsal", "describe-data-sources", json!({}));
    assert_eq!(rehearsed["collections"][0]["recordCount"], 2);
    company.project
}

#[test]
fn work_goes_on_in_its_sqlite_files() {
    let project = old_project(Project::new().on_sqlite());
    project.copy(&fixture("sqlite"), ".stagehost").connector("notes", &guest("notes"), "");
    // It is not migrated a second time.
    let notes = call_in(&project, "rehearsal", "notes-list", json!({}));
    assert_eq!(notes["documents"], json!({ "begun": 1, "note/milk": "milk" }));
    carry_on(project);
}

#[test]
fn work_goes_on_from_its_backup() {
    let project = old_project(Project::new());
    project.run(&["restore", fixture("all.backup").to_str().unwrap(), "--resume"]).success();
    carry_on(project);
}

#[cfg(unix)]
#[test]
#[ignore = "needs PostgreSQL"]
fn work_goes_on_in_its_postgres_tables() {
    let server = crate::databases::server::Server::start();
    server.write("dump.sql", &std::fs::read_to_string(fixture("postgres.sql")).unwrap());
    server.run("psql", &format!("-X -v ON_ERROR_STOP=1 -f dump.sql {}", server.url("")));
    carry_on(old_project(Project::new().on_postgres(&server.url(""))));
}

#[test]
fn every_replica_reads_and_adds_to_its_export() {
    let project = Project::new();
    project.run(&["env", "import", "old", fixture("company.jsonl").to_str().unwrap()]).success();
    let server = project.serve(&["--env", "old"]);
    let github = json!({ "owner": "acme", "repo": "product", "title": "Later" });
    let bitbucket = json!({ "workspace": "acme", "repo_slug": "product", "title": "Later" });
    let task = json!({ "project": { "key": "PROD" }, "issuetype": { "name": "Task" }, "summary": "Later" });
    // What makes an issue, and what lists them.
    for (service, issue, list, selection) in [
        ("github", github, "list_issues", json!({ "owner": "acme", "repo": "product" })),
        (
            "gitlab",
            json!({ "project": "acme/product", "title": "Later" }),
            "list_issues",
            json!({ "project": "acme/product" }),
        ),
        ("bitbucket", bitbucket, "list_issues", json!({ "workspace": "acme", "repo_slug": "product" })),
        ("jira", json!({ "fields": task }), "search_issues", json!({ "jql": "project = PROD", "fields": ["summary"] })),
        ("linear", json!({ "teamId": "PROD", "title": "Later" }), "list_issues", json!({ "teamId": "PROD" })),
        ("youtrack", json!({ "projectId": "PROD", "summary": "Later" }), "list_issues", json!({})),
    ] {
        server.call(&format!("{service}_create_issue"), issue).ok();
        assert_says(&server.call(&format!("{service}_{list}"), selection).ok().to_string(), &[TITLE, "Later"]);
    }
    let commits = server.call("github_list_commits", json!({ "owner": "acme", "repo": "product" })).result();
    assert_eq!(commits[0]["commit"]["message"], "Tell the news");
}

#[test]
fn its_compiled_guest_runs() {
    let (project, mock) = (Project::new(), Mock::start(|_| Answer::text(200, "paid")));
    let grants = format!("{}[files]\nwrite = [\"out\"]", mock.grant());
    let server = project.connector("probe", &std::fs::read(fixture("probe.wasm")).unwrap(), &grants).serve(&[]);
    assert_eq!(server.call("probe-echo", json!({})).ok()["context"]["actor"], "owner");
    server.call("probe-count", json!({ "key": "k" })).ok();
    server.call("probe-count-then-fail", json!({ "key": "k" })).refused(&["failed after counting"]);
    assert_eq!(server.call("probe-scan", json!({ "prefix": "" })).ok()["entries"], json!([["k", 1]]));
    server.call("probe-write-file", json!({ "path": "out/a.txt", "text": "Dear Ada" })).ok();
    assert_eq!(server.call("probe-read-file", json!({ "path": "out/a.txt" })).ok()["text"], "Dear Ada");
    assert_eq!(server.call("probe-post", json!({ "url": mock.url("/"), "body": "40" })).ok()["body"], "paid");
    assert_eq!(mock.received()[0].body, "40");
}
