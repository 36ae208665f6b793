//! The example process in `skills/ship-a-change`, on the GitHub and Jira replicas.

use super::*;
use crate::support::Company;

const SETTINGS: &str = r#"
gate = { tools = ["github_merge_*"], refs = ["refs/heads/main"] }
actors = { engineer = { roles = ["author"] }, lead = { roles = ["reviewer"] } }
"#;

fn in_product(mut arguments: Value) -> Value {
    (arguments["owner"], arguments["repo"]) = ("acme".into(), "product".into());
    arguments
}

#[test]
fn a_change_is_merged_only_at_the_commit_that_was_reviewed_and_its_ticket_is_closed() {
    let project = Project::from_template("software_company_default", SETTINGS);
    for slice in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("skills/ship-a-change")).unwrap() {
        let slice = slice.unwrap();
        let file = format!("skills/ship-a-change/{}/SKILL.md", slice.file_name().display());
        if slice.file_name() != "examples" {
            project.write(&file, std::fs::read(slice.path().join("SKILL.md")).unwrap());
        }
    }
    let company = Company::of(project);
    let (engineer, lead) = (company.actor("engineer"), company.actor("lead"));
    let commit = |parents: Value, text: &str| {
        let commit =
            json!({ "message": text, "author": "engineer", "parent_shas": parents, "files": { "cart": text } });
        engineer.call("github_create_commit", in_product(commit)).result()["sha"].take()
    };
    let point =
        |name: &str, sha: &Value| engineer.call("github_update_ref", in_product(json!({ "ref": name, "sha": sha })));
    let merge_by_rest = |sha: &Value| {
        company.rest("engineer", "PUT /services/github/repos/acme/product/pulls/1/merge", json!({ "sha": sha }))
    };
    let ticket_status =
        || lead.call("jira_get_issue", json!({ "issueIdOrKey": "PROD-1" })).result()["fields"]["status"]["name"].take();
    let base = commit(json!([]), "base");
    let first = commit(json!([base]), "first try");
    for (name, sha) in [("main", &base), ("fix", &first)] {
        engineer.call("github_create_branch", in_product(json!({ "name": name, "head_sha": sha }))).ok();
    }
    let fields =
        json!({ "project": { "key": "PROD" }, "summary": "The cart is wrong", "issuetype": { "name": "Bug" } });
    lead.call("jira_create_issue", json!({ "fields": fields })).ok();

    engineer.complete("r", "propose", json!({ "ticket": "PROD-1", "branch": "fix", "title": "Mend the cart" })).ok();
    assert_eq!((lead.settled("r")["open"].take(), ticket_status()), (json!(["review"]), json!("In Progress")));
    merge_by_rest(&first).is(403);
    point("heads/main", &first).fails(403);

    lead.complete("r", "review", json!({ "verdict": "request-changes" })).ok();
    let second = commit(json!([first]), "second try");
    point("heads/fix", &second).ok();
    engineer.complete("r", "revise", json!({ "note": "Tried again" })).ok();
    lead.complete("r", "review", json!({ "verdict": "approve" })).ok();

    // A push after the approval sends the change back to review.
    let reviewed = second;
    let second = commit(json!([reviewed]), "last try");
    point("heads/fix", &second).ok();
    merge_by_rest(&reviewed).is(409);
    merge_by_rest(&second).is(403);
    assert_eq!(engineer.complete("r", "merge", json!({})).ok()["open"], json!(["review"]));
    lead.complete("r", "review", json!({ "verdict": "approve" })).ok();
    engineer.complete("r", "merge", json!({})).refused(&["Merge the pull request first."]);
    merge_by_rest(&first).is(403);
    assert_eq!(merge_by_rest(&second).is(200)["merged"], true);

    engineer.complete("r", "merge", json!({})).ok();
    assert_eq!((lead.settled("r")["status"].take(), ticket_status()), (json!("completed"), json!("Done")));
    let file = lead.call("github_get_file_contents", in_product(json!({ "path": "cart" }))).result();
    assert_eq!(file["content"], "last try");

    company.project.run(&["record", "-o", "shipped.jsonl"]).success();
    company.project.run(&["replay", "shipped.jsonl"]).success();
}

#[test]
fn a_tools_links_lead_to_the_server_that_was_asked() {
    let company = Company::start("github_default", "");
    let repository = company.server.call("github_get_repository", in_product(json!({}))).result();
    assert_eq!(repository["clone_url"], company.url("github") + "/acme/product.git");
}

#[test]
fn a_replicas_tool_in_an_environment_without_it_says_where_to_find_it() {
    Project::new().call("github_list_issues", json!({})).refused(&["no github service", "--env", "template"]);
}
