//! The GitHub replica.

mod clients;
mod code;
mod gate;
mod issues;
mod protection;
mod pulls;
mod pushes;
mod seeds;
mod tools;
mod tour;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};

use crate::support::{Company, Rest};

const PEOPLE: &str = r#"
[[services]]
instance_id = "github"
plugin = "github"

[services.seed]
organization = { login = "acme" }
users = [
    { login = "director", role = "admin", site_admin = true },
    { login = "lead", role = "admin", name = "Team Lead", email = "lead@acme.test" },
    { login = "engineer" },
    { login = "qa" },
]
"#;

const CART: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n";

/// A template whose repository `acme/product` has these keys.
fn template(keys: &str) -> String {
    format!("{PEOPLE}\n[[services.seed.repositories]]\nname = \"product\"\n{keys}\n")
}

/// `acme/product`, with a README and `cart.txt` on `main`.
struct Hub(Company);

impl Hub {
    fn start() -> Self {
        Self::with("", "")
    }

    /// `keys` is more of the repository's seed, and `settings` the rest of `stagehost.toml`.
    fn with(keys: &str, settings: &str) -> Self {
        let files = format!("files = {{ \"README.md\" = \"Hello\\n\", \"cart.txt\" = {} }}\n{keys}", json!(CART));
        Self(Company::start(&template(&files), settings))
    }

    /// `request` is as in `GET /issues/1`, from the repository.
    fn send(&self, actor: &str, request: &str, body: Value) -> Rest {
        let (method, path) = request.split_once(' ').unwrap();
        self.0.rest(actor, &format!("{method} /services/github/repos/acme/product{path}"), body)
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.send("qa", &format!("GET {path}"), Value::Null).is(200)
    }

    #[track_caller]
    fn tip(&self, branch: &str) -> String {
        text(&self.get(&format!("/git/ref/heads/{branch}"))["object"]["sha"])
    }

    #[track_caller]
    fn file(&self, branch: &str, path: &str) -> String {
        let content = text(&self.get(&format!("/contents/{path}?ref={branch}"))["content"]);
        String::from_utf8(BASE64.decode(content).unwrap()).unwrap()
    }

    #[track_caller]
    fn branch(&self, name: &str) {
        let new = json!({ "ref": format!("refs/heads/{name}"), "sha": self.tip("main") });
        self.send("engineer", "POST /git/refs", new).is(201);
    }

    fn try_to_write(&self, actor: &str, branch: &str, (path, content): (&str, &str), message: &str) -> Rest {
        let old = self.send(actor, &format!("GET /contents/{path}?ref={branch}"), Value::Null).body;
        let change =
            json!({ "branch": branch, "message": message, "content": BASE64.encode(content), "sha": old["sha"] });
        self.send(actor, &format!("PUT /contents/{path}"), change)
    }

    /// Commits a file as `engineer`, and gives the commit.
    #[track_caller]
    fn write(&self, branch: &str, path: &str, content: &str) -> String {
        let written = self.try_to_write("engineer", branch, (path, content), &format!("Write {path}"));
        assert!(written.status < 300, "{}", written.text);
        text(&written.body["commit"]["sha"])
    }

    /// Opens a pull request by `engineer`, from a new branch with this file, and gives its path.
    #[track_caller]
    fn propose(&self, branch: &str, path: &str, content: &str) -> String {
        self.branch(branch);
        self.write(branch, path, content);
        let pull =
            self.send("engineer", "POST /pulls", json!({ "title": branch, "head": branch, "base": "main" })).is(201);
        format!("/pulls/{}", pull["number"])
    }

    fn merge(&self, actor: &str, pull: &str, how: Value) -> Rest {
        self.send(actor, &format!("PUT {pull}/merge"), how)
    }

    fn review(&self, actor: &str, pull: &str, event: &str) -> Rest {
        self.send(actor, &format!("POST {pull}/reviews"), json!({ "event": event, "body": "Read it." }))
    }

    #[track_caller]
    fn open_issue(&self, fields: Value) -> Value {
        self.send("qa", "POST /issues", fields).is(201)
    }
}

fn in_product(mut arguments: Value) -> Value {
    (arguments["owner"], arguments["repo"]) = ("acme".into(), "product".into());
    arguments
}

#[track_caller]
fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).to_owned()
}

/// What each item of a list has at `pointer`.
#[track_caller]
fn each(list: &Value, pointer: &str) -> Value {
    let items = list.as_array().unwrap_or_else(|| panic!("{list} is no list"));
    items.iter().map(|item| item.pointer(pointer).cloned().unwrap_or_default()).collect()
}

/// Asserts that `got` has all that `wanted` has. Lists match item by item.
#[track_caller]
fn assert_has(got: &Value, wanted: Value) {
    fn has(got: &Value, wanted: &Value) -> bool {
        match (got, wanted) {
            (_, Value::Object(fields)) => fields.iter().all(|(name, it)| got.get(name).is_some_and(|got| has(got, it))),
            (Value::Array(got), Value::Array(wanted)) => {
                got.len() == wanted.len() && got.iter().zip(wanted).all(|(a, b)| has(a, b))
            }
            _ => got == wanted,
        }
    }
    assert!(has(got, &wanted), "wanted {wanted}\ngot {got}");
}

#[track_caller]
fn assert_refused(answer: Rest, status: u16, words: &str) {
    assert!(answer.status == status && answer.text.contains(words), "wanted {status} and {words}, got {answer:?}");
}
