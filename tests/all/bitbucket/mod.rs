//! The Bitbucket replica.

mod clients;
mod merging;
mod rest;
mod tools;

use serde_json::{Value, json};

use crate::support::{Company, Reply, Rest, assert_says, each};

const SEEDED: &str = r#"
[[services]]
instance_id = "bitbucket"
plugin = "bitbucket"
[services.seed]
workspace = { slug = "acme" }
users = [{ username = "lead", permission = "admin" }, { username = "engineer" }, { username = "qa" }, { username = "guest", permission = "read" }]
[[services.seed.repositories]]
slug = "product"
files = { "cart.py" = "one\ntwo\nthree\nfour\nfive\n", "old.txt" = "old\n" }
branches = [{ name = "fix/cart", author = "engineer", files = { "cart.py" = "ONE\ntwo\nthree\nfour\nfive\n" } }]
issues = [{ title = "Cart total is wrong", reporter = "qa" }, { title = "Slow search", assignee = "engineer" }]
pull_requests = [{ title = "Mend the cart", description = "Fixes #1", source = "fix/cart", author = "engineer", reviewers = ["qa"] }]
"#;

struct Bitbucket(Company);

impl Bitbucket {
    fn start(settings: &str) -> Self {
        Self(Company::start(SEEDED, settings))
    }

    /// `request` is as in `GET issues/1`, and is about acme/product.
    fn by(&self, actor: &str, request: &str, body: Value) -> Rest {
        self.0.rest(actor, &request.replacen(' ', " /services/bitbucket/2.0/repositories/acme/product/", 1), body)
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.by("guest", &format!("GET {path}"), Value::Null).is(200)
    }

    fn text(&self, path: &str) -> String {
        self.by("guest", &format!("GET {path}"), Value::Null).text
    }

    fn commit(&self, branch: &str, files: Value) -> Reply {
        self.0
            .server
            .call("bitbucket_create_commit", in_product(json!({ "branch": branch, "message": "Edit", "files": files })))
    }

    fn act(&self, actor: &str, what: &str) -> Rest {
        self.by(actor, &format!("POST pullrequests/1/{what}"), json!({}))
    }
}

fn in_product(mut arguments: Value) -> Value {
    (arguments["workspace"], arguments["repo_slug"]) = ("acme".into(), "product".into());
    arguments
}

#[track_caller]
fn refused(answer: Rest, status: u16, part: &str) {
    assert_says(answer.is(status)["error"]["message"].as_str().unwrap(), &[part]);
}
