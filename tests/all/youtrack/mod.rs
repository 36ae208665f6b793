//! The YouTrack replica.

mod queries;
mod rest;
mod tools;

use serde_json::{Value, json};

use crate::support::{Company, Rest, assert_says, each};

const SEEDED: &str = r#"
[[services]]
instance_id = "youtrack"
plugin = "youtrack"
[services.seed]
project = { short_name = "PROD", name = "Product" }
users = [{ login = "lead", admin = true }, { login = "engineer", full_name = "Software Engineer" }, { login = "qa" }]
issues = [
    { summary = "Cart total is wrong", assignee = "engineer", priority = "Critical", tags = ["money"], reporter = "qa" },
    { summary = "Slow search", description = "Größe matters", state = "Fixed", type = "Performance Problem" },
    { summary = "Dark mode", type = "Feature", state = "In Progress", comments = [{ author = "qa", text = "Also the cart" }] },
]
"#;

struct YouTrack(Company);

impl YouTrack {
    fn start(settings: &str) -> Self {
        Self(Company::start(SEEDED, settings))
    }

    /// `request` is as in `GET users/me`.
    fn by(&self, actor: &str, request: &str, body: Value) -> Rest {
        self.0.rest(actor, &request.replacen(' ', " /services/youtrack/api/", 1), body)
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.by("engineer", &format!("GET {path}"), Value::Null).is(200)
    }

    fn command(&self, issue: &str, query: &str) -> Rest {
        self.by("engineer", "POST commands", json!({ "query": query, "issues": [{ "idReadable": issue }] }))
    }

    /// The numbers of the issues.
    #[track_caller]
    fn find(&self, query: &str) -> String {
        let found = self.0.server.call("youtrack_list_issues", json!({ "query": query })).result();
        each(&found, "/idReadable").replace("PROD-", "")
    }
}

#[track_caller]
fn refused(answer: Rest, status: u16, parts: &[&str]) {
    assert_says(answer.is(status)["error_description"].as_str().unwrap(), parts);
}
