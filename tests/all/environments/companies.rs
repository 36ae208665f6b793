//! All six replicas together, beside what MCPSystem has.

use super::*;
use crate::support::each;

const VENDORS: [&str; 6] = ["github", "gitlab", "jira", "bitbucket", "linear", "youtrack"];

#[test]
#[ignore = "needs ../shared"]
fn mcpsystems_company_offers_each_of_its_234_tools_with_the_same_arguments() {
    let template = std::fs::read_to_string(shared("samples/templates/software-company-default.toml")).unwrap();
    let ours = Project::from_template(&template, "").serve(&[]).tools();
    let read =
        |vendor| serde_json::from_slice::<Vec<Value>>(&std::fs::read(shared(&format!("tools/{vendor}.json"))).unwrap());
    let theirs: Vec<Value> = VENDORS.into_iter().flat_map(|vendor| read(vendor).unwrap()).collect();
    assert_eq!(theirs.len(), 234);
    for tool in theirs {
        let (name, wanted) = (&tool["name"], &tool["inputSchema"]);
        let schema = &ours.iter().find(|it| it["name"] == *name).unwrap_or_else(|| panic!("no {name}"))["inputSchema"];
        for argument in wanted["properties"].as_object().into_iter().flat_map(|all| all.keys()) {
            assert!(schema["properties"].get(argument).is_some(), "{name} lacks {argument}");
        }
        for argument in schema["required"].as_array().into_iter().flatten() {
            assert!(
                wanted["required"].as_array().is_some_and(|it| it.contains(argument)),
                "{name} requires {argument}"
            );
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn bitbucket_linear_and_youtrack_read_back_from_mcpsystems_export_and_their_counters_carry_on() {
    let project = Project::new();
    project.run(&["env", "import", "old", shared("samples/export-v1.json").to_str().unwrap()]).success();
    let lead = project.serve(&["--env", "old", "--actor", "lead"]);
    let call = |tool: &str, arguments: Value| lead.call(tool, arguments).result();

    let pull = json!({ "workspace": "acme", "repo_slug": "product", "pull_request_id": 1 });
    assert_eq!(each(&call("bitbucket_get_pull_request", pull.clone())["participants"], "/state"), "approved");
    assert_eq!(
        each(&call("bitbucket_list_pull_request_comments", pull.clone())["values"], "/content/raw"),
        "Good catch."
    );
    assert_says(call("bitbucket_get_pull_request_diff", pull)["patch"].as_str().unwrap(), &["+    return sum(xs)"]);
    assert_eq!(
        call("bitbucket_create_issue", json!({ "workspace": "acme", "repo_slug": "product", "title": "T" }))["id"],
        2
    );

    let issue = call("linear_get_issue", json!({ "id": "PROD-1" }));
    assert_eq!([&issue["state"]["name"], &issue["assignee"]["name"]], ["Done", "engineer"]);
    assert_eq!(
        each(&call("linear_list_comments", json!({ "issueId": issue["id"] }))["nodes"], "/body"),
        "Fix is merged."
    );
    let made = call("linear_create_issue", json!({ "teamId": "team-1", "title": "T" }))["issue"].take();
    assert_eq!([&made["identifier"], &made["state"]["name"]], ["PROD-2", "Backlog"]);

    assert_eq!(
        each(&call("youtrack_list_issues", json!({ "query": "#Fixed #Major for: engineer" })), "/idReadable"),
        "PROD-1"
    );
    call("youtrack_create_comment", json!({ "issueId": "PROD-1", "text": "Later." }));
    assert_eq!(
        each(&call("youtrack_list_comments", json!({ "issueId": "PROD-1" })), "/text"),
        "Fix is merged. Verified. Later."
    );
    assert_eq!(call("youtrack_create_issue", json!({ "projectId": "PROD", "summary": "T" }))["idReadable"], "PROD-3");
}
