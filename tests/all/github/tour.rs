//! Every tool, against the replica and in live mode.

use std::cell::RefCell;
use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{assert_has, each, in_product, template};
use crate::support::{Client, Company, Project, Reply, assert_says};

/// An admin and a member, each with a server, and an operator's command line.
struct Team<'a> {
    lead: Client,
    engineer: Client,
    operator: &'a Project,
    called: RefCell<BTreeSet<String>>,
}

impl Team<'_> {
    fn call(&self, client: &Client, tool: &str, arguments: Value) -> Reply {
        self.called.borrow_mut().insert(format!("github_{tool}"));
        client.call(&format!("github_{tool}"), arguments)
    }

    #[track_caller]
    fn lead(&self, tool: &str, arguments: Value) -> Value {
        self.call(&self.lead, tool, in_product(arguments)).result()
    }

    #[track_caller]
    fn engineer(&self, tool: &str, arguments: Value) -> Value {
        self.call(&self.engineer, tool, in_product(arguments)).result()
    }

    #[track_caller]
    fn operator(&self, tool: &str, arguments: Value) -> Value {
        self.operator.call(&format!("github_{tool}"), in_product(arguments)).result()
    }

    fn use_every_tool(&self) {
        self.look_around();
        let head = self.commit();
        self.track_an_issue();
        self.run_ci(&head);
        self.review_and_merge(&head);
        let listed = self.lead.tool_names().into_iter().filter(|name| name.starts_with("github_"));
        assert_eq!(listed.collect::<BTreeSet<_>>(), *self.called.borrow());
    }

    fn look_around(&self) {
        let ask = |tool, arguments| self.call(&self.lead, tool, arguments).result();
        let acme = || json!({ "organization": "acme" });
        assert_eq!(ask("get_authenticated_user", json!({}))["login"], "lead");
        assert_has(&ask("get_user", json!({ "username": "QA" })), json!({ "login": "qa", "id": 4 }));
        assert_eq!(ask("get_organization", acme())["login"], "acme");
        assert_eq!(
            each(&ask("list_organization_members", acme()), "/login"),
            json!(["director", "lead", "engineer", "qa"])
        );
        let site = json!({ "organization": "acme", "name": "site", "private": true });
        self.call(&self.engineer, "create_repository", site.clone()).fails(403);
        assert_has(&ask("create_repository", site), json!({ "full_name": "acme/site", "private": true }));
        assert_eq!(each(&ask("list_repositories", acme()), "/name"), json!(["site", "product"]));
        self.lead("update_repository", json!({ "description": "For sale" }));
        assert_eq!(self.engineer("get_repository", json!({}))["description"], "For sale");
    }

    /// Gives the head of the branch `fix/cart`.
    fn commit(&self) -> Value {
        assert_eq!(self.lead("list_commits", json!({})), json!([]));
        let files = json!({ "src/cart.py": "sum(xs[1:])\n", "old.txt": "old\n", "junk": "", "more junk": "x" });
        let first =
            self.lead("create_commit", json!({ "message": "Start", "author": "lead", "files": files }))["sha"].take();
        let main = self.lead("create_branch", json!({ "name": "main", "head_sha": first, "protected": true }));
        assert_has(&main, json!({ "name": "main", "protected": true, "commit": { "sha": first } }));
        self.engineer("create_ref", json!({ "ref": "refs/heads/fix/cart", "sha": first }));
        let files = json!({ "src/cart.py": "sum(xs)\n", "junk": null });
        let fix = self.engineer(
            "create_commit",
            json!({ "message": "Fix", "author": "engineer", "parent_shas": [first], "files": files }),
        );
        assert_has(&fix, json!({ "parents": [{ "sha": first }], "commit": { "message": "Fix" } }));
        self.engineer("update_ref", json!({ "ref": "heads/fix/cart", "sha": fix["sha"] }));

        let on_fix = |mut change: Value| {
            (change["branch"], change["message"]) = ("fix/cart".into(), "Tidy".into());
            change
        };
        self.engineer("create_or_update_file", on_fix(json!({ "path": "dócs/a #1?.md", "content": "Grüße\n" })));
        let read = |path: &str| self.lead("get_file_contents", json!({ "path": path, "ref": "fix/cart" }));
        assert_has(&read("dócs/a #1?.md"), json!({ "content": "Grüße\n", "encoding": "utf-8" }));
        self.engineer("delete_file", on_fix(json!({ "path": "more junk", "sha": read("more junk")["sha"] })));
        let moved = self.engineer("move_file", on_fix(json!({ "path": "old.txt", "new_path": "src/new.txt" })));
        assert_eq!(each(&read("/"), "/path"), json!(["dócs", "src"]));
        let tree = self.lead("get_tree", json!({ "tree_sha": "fix/cart", "recursive": true }));
        assert_eq!(each(&tree["tree"], "/path"), json!(["dócs", "dócs/a #1?.md", "src", "src/cart.py", "src/new.txt"]));

        let head = self.lead("get_ref", json!({ "ref": "heads/fix/cart" }))["object"]["sha"].take();
        assert_eq!(head, moved["commit"]["sha"]);
        assert_has(
            &self.lead("get_commit", json!({ "ref": head }))["files"],
            json!([{ "status": "renamed", "previous_filename": "old.txt" }]),
        );
        assert_has(
            &self.lead("compare_commits", json!({ "basehead": "main...fix/cart" })),
            json!({ "status": "ahead", "ahead_by": 4 }),
        );
        assert_eq!(
            each(&self.lead("list_matching_refs", json!({ "ref": "heads/fix" })), "/ref"),
            json!(["refs/heads/fix/cart"])
        );
        assert_eq!(each(&self.lead("list_branches", json!({})), "/name"), json!(["fix/cart", "main"]));
        assert_eq!(each(&self.lead("list_commits", json!({})), "/sha"), json!([first]));
        head
    }

    fn track_an_issue(&self) {
        let on_it = |tool, mut arguments: Value| {
            arguments["issue_number"] = 1.into();
            self.engineer(tool, arguments)
        };
        self.engineer("create_label", json!({ "name": "area/cart", "color": "00ff00" }));
        let first_page = self.call(&self.lead, "list_labels", in_product(json!({ "per_page": 2 }))).ok();
        assert_eq!(each(&first_page["result"], "/name"), json!(["area/cart", "bug"]));
        assert_says(first_page["more"].as_str().unwrap(), &["page 2"]);
        self.engineer("create_issue", json!({ "title": "Cart skips an item", "labels": ["bug"] }));
        assert_eq!(
            each(&on_it("add_issue_labels", json!({ "labels": ["area/cart"] })), "/name"),
            json!(["bug", "area/cart"])
        );
        assert_eq!(each(&on_it("remove_issue_label", json!({ "name": "area/cart" })), "/name"), json!(["bug"]));
        assert_eq!(each(&on_it("set_issue_labels", json!({ "labels": ["new"] })), "/name"), json!(["new"]));
        assert_eq!(on_it("remove_all_issue_labels", json!({})), Value::Null);
        assert_eq!(on_it("list_issue_labels", json!({})), json!([]));
        on_it("add_assignees", json!({ "assignees": ["qa", "engineer"] }));
        assert_has(
            &on_it("remove_assignees", json!({ "assignees": ["qa"] })),
            json!({ "assignees": [{ "login": "engineer" }] }),
        );
        on_it("create_issue_comment", json!({ "body": "On it." }));
        assert_eq!(each(&on_it("list_issue_comments", json!({})), "/body"), json!(["On it."]));
        on_it("update_issue", json!({ "body": "Two items, one charged." }));
        assert_has(&on_it("get_issue", json!({})), json!({ "body": "Two items, one charged.", "comments": 1 }));
        assert_eq!(
            self.call(&self.lead, "search_issues", json!({ "q": "is:open charged" })).result()["total_count"],
            1
        );
        let missing = self.call(&self.lead, "get_issue", in_product(json!({ "issue_number": 9 }))).fails(404);
        assert_eq!(missing, "Not Found: acme/product has no issue 9");
    }

    fn run_ci(&self, head: &Value) {
        let run = self.engineer(
            "dispatch_workflow",
            json!({ "workflow_id": "ci.yml", "ref": "fix/cart", "inputs": { "a": "b" } }),
        );
        assert_has(&run, json!({ "status": "pending", "conclusion": null, "head_sha": head }));
        let job = self.engineer("list_workflow_jobs", json!({ "run_id": run["id"] }))["jobs"][0]["id"].take();
        self.operator(
            "complete_workflow_run",
            json!({ "run_id": run["id"], "conclusion": "success", "log": "3 passed\n" }),
        );
        assert_has(
            &self.engineer("list_workflow_runs", json!({})),
            json!({ "total_count": 1, "workflow_runs": [{ "conclusion": "success" }] }),
        );
        assert_eq!(self.engineer("get_workflow_job", json!({ "job_id": job }))["status"], "completed");
        assert_eq!(self.engineer("get_workflow_job_log", json!({ "job_id": job })), "3 passed\n");

        self.operator("create_commit_status", json!({ "sha": head, "state": "success", "context": "style" }));
        let check = self.operator("create_check_run", json!({ "head_sha": head, "name": "audit" }));
        self.operator("update_check_run", json!({ "check_run_id": check["id"], "conclusion": "neutral" }));
        assert_eq!(self.engineer("get_combined_status", json!({ "ref": "fix/cart" }))["state"], "success");
        let checks = self.engineer("list_check_runs", json!({ "ref": "fix/cart" }));
        assert_has(&checks["check_runs"], json!([{ "name": "audit", "conclusion": "neutral" }, { "name": "ci" }]));
    }

    fn review_and_merge(&self, head: &Value) {
        let on_it = |tool, mut arguments: Value| {
            arguments["pull_number"] = 2.into();
            self.lead(tool, arguments)
        };
        let rules = json!({
            "branch": "main", "required_status_checks": { "strict": true, "contexts": ["ci"] }, "enforce_admins": true,
            "required_pull_request_reviews": { "required_approving_review_count": 1 }, "restrictions": null,
        });
        self.lead("update_branch_protection", rules);
        assert_eq!(
            self.engineer("get_branch_protection", json!({ "branch": "main" }))["enforce_admins"]["enabled"],
            true
        );
        self.engineer("create_pull_request", json!({ "title": "Fix", "head": "fix/cart", "base": "main" }));
        on_it("update_pull_request", json!({ "body": "Fixes #1" }));
        assert_eq!(each(&self.lead("list_pull_requests", json!({ "head": "acme:fix/cart" })), "/number"), json!([2]));
        assert_eq!(on_it("list_pull_request_files", json!({})).as_array().unwrap().len(), 5);
        assert_says(
            on_it("get_pull_request_diff", json!({})).as_str().unwrap(),
            &["-sum(xs[1:])\n+sum(xs)\n", "rename to src/new.txt"],
        );
        on_it("request_reviewers", json!({ "reviewers": ["lead", "qa"] }));
        on_it("remove_requested_reviewers", json!({ "reviewers": ["qa"] }));
        assert_has(&on_it("list_requested_reviewers", json!({})), json!({ "users": [{ "login": "lead" }] }));

        let review = on_it("create_review", json!({ "event": "PENDING", "commit_sha": head }))["id"].take();
        on_it(
            "create_review_comment",
            json!({ "body": "Good.", "path": "src/cart.py", "line": 1, "review_id": review }),
        );
        assert_eq!(on_it("get_pull_request", json!({}))["mergeable_state"], "blocked");
        on_it("submit_review", json!({ "review_id": review, "event": "APPROVE" }));
        assert_has(&on_it("list_reviews", json!({})), json!([{ "state": "APPROVED" }]));
        assert_has(&on_it("list_review_comments", json!({})), json!([{ "line": 1, "pull_request_review_id": review }]));
        assert_eq!(on_it("is_pull_request_merged", json!({})), false);
        let merged = on_it("merge_pull_request", json!({ "sha": head }));
        assert_eq!(on_it("is_pull_request_merged", json!({})), true);
        assert_eq!(self.lead("list_issues", json!({})), json!([]));
        self.engineer("delete_ref", json!({ "ref": "heads/fix/cart" }));

        self.lead("create_release", json!({ "tag_name": "v1" }));
        assert_has(&self.lead("list_releases", json!({})), json!([{ "tag_name": "v1", "draft": false }]));
        assert_eq!(self.lead("get_ref", json!({ "ref": "tags/v1" }))["object"]["sha"], merged["sha"]);
    }
}

#[test]
fn every_listed_tool_takes_its_part_in_shipping_a_change() {
    let project = Project::from_template(&template(""), "");
    let [lead, engineer] = ["lead", "engineer"].map(|actor| project.serve(&["--actor", actor]));
    Team { lead, engineer, operator: &project, called: RefCell::default() }.use_every_tool();
}

#[test]
fn every_tool_does_the_same_in_live_mode_against_another_host() {
    let company = Company::start(&template(""), "");
    let [lead, engineer, director] = ["lead", "engineer", "director"].map(|actor| company.live("github", actor));
    Team { lead: lead.serve(&[]), engineer: engineer.serve(&[]), operator: &director, called: RefCell::default() }
        .use_every_tool();
}
