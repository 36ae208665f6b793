use serde_json::json;

use super::{Jira, each, keys, task};
use crate::support::{Company, Project, assert_says};

fn template(project: &str, rest: &str) -> String {
    let users = r#"users = [{ account_id = "ann", admin = true }, { account_id = "engineer" }]"#;
    let projects = format!(r#"projects = [{{ key = "APP", lead = "ann"{project} }}]"#);
    format!("[[services]]\ninstance_id = \"jira\"\nplugin = \"jira\"\n[services.seed]\n{users}\n{projects}\n{rest}\n")
}

#[test]
fn a_seed_may_hold_sprints_issues_and_comments() {
    let sprints =
        r#", sprints = [{ name = "Now", state = "active", start_date = "2026-01-05", end_date = "2026-01-19" }]"#;
    let issues = r#"issues = [
        { summary = "Checkout", type = "Epic" },
        { summary = "Pay", parent = "APP-1", status = "Done", sprint = "Now", assignee = "engineer", labels = ["web"] },
        { summary = "Refund", reporter = "engineer", comments = [{ author = "ann", body = "Soon" }] },
    ]"#;
    let jira = Jira(Company::start(&template(sprints, issues), ""));
    assert_eq!(jira.find("sprint in openSprints() AND parent = APP-1 AND resolution = Done AND labels = web"), "APP-2");
    let fields = jira.fields("APP-3");
    assert_eq!(fields["created"], "2026-01-01T00:00:00.000+0000");
    assert_eq!(each(&fields["comment"]["comments"], "/author/accountId"), "ann");
    assert_eq!(keys(&jira.get("agile/1.0/board/1/backlog")), "APP-3");
    assert_eq!(jira.create(json!({ "project": { "key": "APP" } })), "APP-4");
}

#[test]
fn a_wrong_seed_is_refused_with_its_key_and_the_fix() {
    let project = Project::new();
    for (text, said) in [
        (template(", colour = 1", ""), ["projects[0]", "colour"]),
        (template("", "").replace("admin = true", "admin = false"), ["users", "admin = true"]),
        (template("", "").replace("\"engineer\"", "\"ANN\""), ["users[1].account_id", "twice"]),
        (template("", "").replace("lead = \"ann\"", "lead = \"bob\""), ["projects[0].lead", "add one to users"]),
        (
            template(r#", statuses = [{ name = "Done", category = "new" }]"#, ""),
            ["projects[0].statuses[0].category", "\"done\""],
        ),
        (
            template(r#", transitions = [{ to = "Live" }]"#, ""),
            ["projects[0].transitions[0].to", "To Do, In Progress, Done"],
        ),
        (template(r#", sprints = [{ name = "Now", state = "active" }]"#, ""), ["projects[0].sprints[0]", "start_date"]),
        (template("", r#"issues = [{ summary = "A", type = "Chore" }]"#), ["issues[0].type", "Epic, Story"]),
    ] {
        let output = project.write("wrong.toml", text).run(&["env", "create", "wrong", "--template", "wrong.toml"]);
        assert_eq!(output.code, 2, "{output:?}");
        assert_says(&output.stderr, &said);
    }
}

#[test]
fn equal_calls_export_equal_bytes_and_keep_their_order_while_the_clock_stands_still() {
    let project = Project::new();
    let [first, second] = ["first", "second"].map(|name| {
        project.run(&["env", "create", name, "--template", "jira_default", "--seed", "1"]).success();
        let client = project.serve(&["--env", name]);
        (0..3).for_each(|_| drop(client.call("jira_create_issue", json!({ "fields": task(json!({})) })).result()));
        client.call("jira_add_comment", json!({ "issueIdOrKey": "PROD-2", "body": "Hello" })).result();
        assert_eq!(
            keys(&client.call("jira_search_issues", json!({ "jql": "project = PROD" })).result()),
            "PROD-2 PROD-3 PROD-1"
        );
        project.run(&["env", "export", name, "-o", name]).success();
        std::fs::read(project.path(name)).unwrap()
    });
    assert!(first == second);
}
