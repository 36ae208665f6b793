//! The Jira replica.

mod agile;
mod clients;
mod import;
mod issues;
mod rest;
mod search;
mod seeds;
mod tools;

use serde_json::{Value, json};

use crate::support::{Company, Rest, each};

/// PROD has the usual workflow and a scrum board, and OPS its own workflow and a kanban board.
const TWO_PROJECTS: &str = r#"
[[services]]
instance_id = "jira"
plugin = "jira"
[services.seed]
users = [
    { account_id = "director", admin = true },
    { account_id = "lead", display_name = "Team Lead", role = "Administrator" },
    { account_id = "engineer", display_name = "Software Engineer", email = "engineer@acme.local" },
    { account_id = "qa" },
    { account_id = "guest", role = "Viewer" },
]
[[services.seed.projects]]
key = "PROD"
name = "Product"
lead = "lead"
[[services.seed.projects]]
key = "OPS"
lead = "qa"
board_type = "kanban"
statuses = [
    { name = "To Do", category = "new" },
    { name = "Review", category = "indeterminate" },
    { name = "Shipped", category = "done" },
]
transitions = [
    { name = "Submit", from = ["To Do"], to = "Review" },
    { id = 5, from = ["Review"], to = "Shipped" },
    { name = "Reopen", to = "To Do" },
]
"#;

struct Jira(Company);

impl Jira {
    fn start() -> Self {
        Self(Company::start(TWO_PROJECTS, ""))
    }

    /// `request` is as in `GET api/3/myself`.
    fn by(&self, actor: &str, request: &str, body: Value) -> Rest {
        self.0.rest(actor, &request.replacen(' ', " /services/jira/rest/", 1), body)
    }

    fn send(&self, request: &str, body: Value) -> Rest {
        self.by("engineer", request, body)
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.send(&format!("GET {path}"), Value::Null).is(200)
    }

    #[track_caller]
    fn fields(&self, issue: &str) -> Value {
        self.get(&format!("api/2/issue/{issue}"))["fields"].take()
    }

    /// A task in PROD, but for what `fields` says.
    fn try_create(&self, fields: Value) -> Rest {
        self.send("POST api/2/issue", json!({ "fields": task(fields) }))
    }

    #[track_caller]
    fn create(&self, fields: Value) -> String {
        self.try_create(fields).is(201)["key"].as_str().unwrap().to_owned()
    }

    fn edit(&self, issue: &str, body: Value) -> Rest {
        self.send(&format!("PUT api/2/issue/{issue}"), body)
    }

    fn transition(&self, issue: &str, id: u64) -> Rest {
        self.send(&format!("POST api/2/issue/{issue}/transitions"), json!({ "transition": { "id": id } }))
    }

    #[track_caller]
    fn sprint(&self, name: &str) -> u64 {
        let sprint = json!({ "name": name, "originBoardId": 1, "startDate": "2026-01-05", "endDate": "2026-01-19" });
        self.send("POST agile/1.0/sprint", sprint).is(201)["id"].as_u64().unwrap()
    }

    /// The keys of the first page.
    #[track_caller]
    fn find(&self, jql: &str) -> String {
        keys(&self.send("POST api/3/search", json!({ "jql": jql, "fields": ["key"], "maxResults": 100 })).is(200))
    }
}

fn task(fields: Value) -> Value {
    let mut all = json!({ "project": { "key": "PROD" }, "issuetype": { "name": "Task" }, "summary": "A task" });
    all.as_object_mut().unwrap().extend(fields.as_object().cloned().unwrap());
    all
}

#[track_caller]
fn keys(page: &Value) -> String {
    each(&page["issues"], "/key")
}

fn document(text: &str) -> Value {
    json!({ "type": "doc", "version": 1, "content": [{ "type": "paragraph", "content": [{ "type": "text", "text": text }] }] })
}

/// Asserts the status, and that the body is Jira's and has this in it.
#[track_caller]
fn refused(answer: Rest, status: u16, part: &str) {
    assert!(answer.text.contains(part), "expected {part} in {}", answer.text);
    let body = answer.is(status);
    assert!(body["errorMessages"].is_array() && body["errors"].is_object(), "{body}");
}
