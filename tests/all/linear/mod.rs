//! The Linear replica.

mod graphql;
mod tools;

use serde_json::{Value, json};

use crate::support::{Company, Rest, assert_says, each};

const SEEDED: &str = r#"
[[services]]
instance_id = "linear"
plugin = "linear"
[services.seed]
team = { key = "PROD", name = "Product" }
users = [{ email = "lead@acme.local", admin = true }, { email = "engineer@acme.local" }, { email = "qa@acme.local" }]
issues = [
    { title = "Cart total is wrong", assignee = "engineer", priority = 1, labels = ["bug", "Money"] },
    { title = "Slow search", state = "Done", priority = 3 },
    { title = "Dark mode", labels = ["Feature"], comments = [{ author = "qa", body = "Please" }] },
]
"#;

struct Linear(Company);

impl Linear {
    fn start(settings: &str) -> Self {
        Self(Company::start(SEEDED, settings))
    }

    fn send(&self, query: &str, variables: Value) -> Rest {
        self.0.rest("engineer", "POST /services/linear/graphql", json!({ "query": query, "variables": variables }))
    }

    #[track_caller]
    fn data(&self, query: &str) -> Value {
        let mut body = self.send(query, json!({})).is(200);
        assert!(body["errors"].is_null(), "{body}");
        body["data"].take()
    }

    /// The numbers of the issues.
    #[track_caller]
    fn find(&self, arguments: &str) -> String {
        each(&self.data(&format!("{{ issues({arguments}) {{ nodes {{ number }} }} }}"))["issues"]["nodes"], "/number")
    }
}

#[track_caller]
fn refused(answer: Rest, status: u16, part: &str) {
    assert_says(answer.is(status)["errors"][0]["message"].as_str().unwrap(), &[part]);
}
