//! `env import` of what MCPSystem and mmc-mcp have stored.

use super::*;

/// As mmc-mcp would have left it: one refund paid, one waiting for a manager, one whose look-up never ran.
fn write_events(project: &Project) -> rusqlite::Result<()> {
    let database = rusqlite::Connection::open(project.path("events.db"))?;
    database.execute_batch(
        "CREATE TABLE events (id TEXT, type TEXT, source TEXT, payload TEXT, timestamp TEXT, sequence INTEGER, sessionId TEXT);
         CREATE TABLE todos (id TEXT, workflowSessionId TEXT, sliceName TEXT, role TEXT, status TEXT, claimedBy TEXT);
         INSERT INTO todos VALUES ('t', 'waiting', 'approve', 'manager', 'claimed', 'Supervisor');",
    )?;
    let events = [
        ("done", "refund-requested", "refund/request", large_refund()),
        ("waiting", "refund-requested", "llm", large_refund()),
        ("done", "TOOL_CALLED", "host", json!({ "tool": "json-read" })),
        ("done", "refund-approved", "refund/find-order", json!({})),
        ("waiting", "approval-needed", "refund/find-order", json!({ "slice-2:tier": "gold", "sessionId": "waiting" })),
        ("done", "refund-paid", "refund/pay", json!({})),
        ("done", "customer-notified", "refund/notify", json!({ "message": "Paid" })),
        ("cut", "refund-requested", "refund/request", json!({ "order-id": "A-1001", "amount": 5, "reason": "Dim" })),
        ("foreign", "something-else", "other/step", json!("not an object")),
    ];
    // Out of order and with gaps, since only `sequence` counts.
    for (number, (run, name, source, payload)) in (0..9).zip(events).rev() {
        let (id, time) = (format!("event-{number}"), format!("2025-03-01T09:00:0{number}.000Z"));
        let row = (id, name, source, payload.to_string(), time, number * 3, run);
        database.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", row)?;
    }
    Ok(())
}

#[test]
fn mmc_mcps_runs_are_imported_and_those_that_had_not_ended_go_on() {
    let project = Project::example();
    write_events(&project).unwrap();
    env(&project, "delete default");
    let before = std::fs::read(project.path("events.db")).unwrap();
    assert_says(&env(&project, "import default events.db").stderr, &["warning", "1 of its sessions, such as foreign"]);
    assert_eq!(std::fs::read(project.path("events.db")).unwrap(), before);
    let manager = project.serve(&["--actor", "supervisor"]);

    assert_eq!(manager.settled("done")["status"], "completed");
    let events = manager.call("get-session-events", json!({ "sessionId": "done" })).ok()["events"].take();
    assert_eq!(column(&events, "id"), ["event-0", "event-3", "event-5", "event-6"]);
    assert_eq!(events[1]["timestamp"], "2025-03-01T09:00:03.000Z");
    assert_eq!(manager.settled("cut")["open"], json!(["notify"]));

    let waiting = manager.settled("waiting");
    assert_eq!((&waiting["open"], &waiting["facts"]["tier"]), (&json!(["approve"]), &json!("gold")));
    assert_eq!(manager.call("list-todos", json!({ "status": "claimed" })).ok()["todos"][0]["claimedBy"], "supervisor");
    manager.complete("waiting", "approve", json!({ "verdict": "approve" })).ok();
    assert_eq!(manager.settled("waiting")["open"], json!(["notify"]));
    let refunds: Value = serde_json::from_str(&project.read("data/refunds.json")).unwrap();
    assert_eq!(column(&refunds, "order"), ["A-1001", "A-1002"], "the refund that had been paid is not paid again");

    env(&project, "export default -o image");
    env(&project, "import again image");
    assert_eq!(image(&project, "again"), project.read("image"));
}

#[test]
fn an_export_of_mcpsystems_fills_its_services_or_says_which_row_is_wrong() {
    let project = with_ledger(BOOKS, "");
    let export = |id: &str, rows: Value| {
        let tables = json!({ "entries": { "columns": ["text"], "primaryKey": ["text"], "rows": rows } });
        json!({ "formatVersion": 1, "services": [{ "instanceId": id, "pluginId": "ledger", "relational": tables }] })
    };
    project.write("good", export("ledger", json!([["carried over"]])).to_string());
    env(&project, "import a good");
    assert_eq!(entries(&project, "a"), ["carried over"]);

    let cases = [
        (export("ledger", json!([["fine"], [2]])), "row 2 of entries"),
        (export("../ledger", json!([])), "is not an id"),
        (json!({ "formatVersion": 2, "services": [] }), "formatVersion is 2"),
        (json!({ "name": "something else" }), "Give an image"),
    ];
    for (bad, why) in cases {
        project.write("bad", bad.to_string());
        refused(&project, "import b bad", 2, &["bad:1: error", why]);
    }
    assert_eq!(names(&project), ["a", "default"]);
}

#[test]
#[ignore = "needs ../shared"]
fn mcpsystems_own_export_is_imported_with_its_hashes_and_work_goes_on() {
    let (project, file) = (Project::new(), shared("samples/export-v1.json"));
    assert_eq!(project.run(&["env", "import", "old", file.to_str().unwrap()]).success().stderr, "");
    env(&project, "export old -o image");
    env(&project, "import again image");
    assert_eq!(image(&project, "again"), project.read("image"));

    let export: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let main_of = |service: usize| &export["services"][service]["git"]["repositories"]["1"]["refs"]["refs/heads/main"];
    let lead = project.serve(&["--env", "again", "--actor", "lead"]);
    let commits = lead.call("github_list_commits", json!({ "owner": "acme", "repo": "product" })).result();
    assert_eq!(&commits[0]["sha"], main_of(1));
    let branches = lead.call("gitlab_list_branches", json!({ "project": "acme/product" })).result();
    assert_eq!(&branches[0]["commit"]["id"], main_of(2));
    let issue = json!({ "owner": "acme", "repo": "product", "title": "Next" });
    assert_eq!(lead.call("github_create_issue", issue).result()["number"], 3);
    assert_eq!(lead.call("jira_get_issue", json!({ "issueIdOrKey": "PROD-1" })).result()["key"], "PROD-1");
}
