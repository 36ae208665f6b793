//! The GitLab replica.

mod ci;
mod clients;
mod issues;
mod merging;
mod pushes;
mod repository;
mod rest;
mod seeds;
mod tour;

use serde_json::{Value, json};

use crate::support::{Company, Rest, assert_says};

const API: &str = "/services/gitlab/api/v4";
const NONE: Value = Value::Null;
const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

/// The ids are 1 to 7, in this order.
const COMPANY: &str = r#"
[template]
id = "lab"
name = "Lab"
version = "1.0.0"

[[services]]
instance_id = "gitlab"
plugin = "gitlab"

[services.seed]
group = { path = "acme" }
users = [
    { username = "director", admin = true, access_level = 50 },
    { username = "lead", access_level = 40 },
    { username = "engineer" },
    { username = "qa" },
    { username = "reporter", access_level = 20 },
    { username = "guest", access_level = 10 },
    { username = "stranger", access_level = 0 },
]

[[services.seed.projects]]
path = "product"
files = { "README.md" = "Product\n", "src/lines.txt" = "1\n2\n3\n4\n5\n6\n7\n8\n9\n" }
"#;

struct Lab(Company);

impl Lab {
    fn start() -> Self {
        Self(Company::start(COMPANY, ""))
    }

    /// With these settings of the project.
    fn with(settings: Value) -> Self {
        let lab = Self::start();
        lab.ask("lead", "PUT ", settings).is(200);
        lab
    }

    /// `request` is as in `GET /issues`, from the project's path on.
    fn ask(&self, actor: &str, request: &str, body: Value) -> Rest {
        self.api(actor, &request.replacen(' ', " /projects/acme%2Fproduct", 1), body)
    }

    fn api(&self, actor: &str, request: &str, body: Value) -> Rest {
        self.0.rest(actor, &request.replacen(' ', &format!(" {API}"), 1), body)
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.ask("lead", &format!("GET {path}"), NONE).is(200)
    }

    fn act(&self, actor: &str, branch: &str, actions: Value) -> Rest {
        let body = json!({ "branch": branch, "commit_message": format!("Work on {branch}"), "actions": actions });
        self.ask(actor, "POST /repository/commits", body)
    }

    /// Commits a new file, and gives the commit's id.
    #[track_caller]
    fn add(&self, branch: &str, path: &str) -> Value {
        self.act("lead", branch, json!([{ "action": "create", "file_path": path, "content": path }])).is(201)["id"]
            .take()
    }

    /// Commits `LINES` with one of them replaced.
    #[track_caller]
    fn edit(&self, branch: &str, line: &str, by: &str) -> Value {
        let action = json!({ "action": "update", "file_path": "src/lines.txt", "content": LINES.replace(line, by) });
        self.act("lead", branch, json!([action])).is(201)["id"].take()
    }

    #[track_caller]
    fn branch(&self, name: &str) {
        self.ask("engineer", "POST /repository/branches", json!({ "branch": name, "ref": "main" })).is(201);
    }

    /// A branch that changes the first line, and the engineer's merge request for it.
    #[track_caller]
    fn propose(&self, branch: &str, title: &str) -> Value {
        self.branch(branch);
        self.edit(branch, "1", branch);
        let request = json!({ "title": title, "source_branch": branch, "target_branch": "main" });
        self.ask("engineer", "POST /merge_requests", request).is(201)
    }

    #[track_caller]
    fn head(&self, branch: &str) -> Value {
        self.get(&format!("/repository/branches/{branch}"))["commit"].take()
    }

    fn merge(&self, options: Value) -> Rest {
        self.ask("lead", "PUT /merge_requests/1/merge", options)
    }

    fn complete(&self, actor: &str, pipeline: u64, status: &str) -> Rest {
        let verdict = json!({ "status": status, "trace": format!("It is {status}.") });
        self.api(actor, &format!("POST /admin/pipelines/{pipeline}/complete"), verdict)
    }
}

/// One field of each item.
#[track_caller]
fn each(items: &Value, field: &str) -> Value {
    items.as_array().unwrap_or_else(|| panic!("not a list: {items}")).iter().map(|item| item[field].clone()).collect()
}

#[track_caller]
fn assert_refused(answer: Rest, status: u16, part: &str) {
    assert_says(&answer.is(status)["message"].to_string(), &[part]);
}

/// An object needs only the fields that are listed. A list has to match item by item.
#[track_caller]
fn assert_like(got: &Value, wanted: Value) {
    fn is_like(got: &Value, wanted: &Value) -> bool {
        match (got, wanted) {
            (_, Value::Object(fields)) => {
                fields.iter().all(|(key, it)| got.get(key).is_some_and(|got| is_like(got, it)))
            }
            (Value::Array(got), Value::Array(wanted)) => {
                got.len() == wanted.len() && got.iter().zip(wanted).all(|(got, wanted)| is_like(got, wanted))
            }
            _ => got == wanted,
        }
    }
    assert!(is_like(got, &wanted), "expected {wanted}\nin {got}");
}
