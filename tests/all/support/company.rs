use serde_json::{Value, json};

use super::{Client, Project, Reply};

/// A project whose `default` environment has services, served on stdio and over HTTP as `owner`.
pub struct Company {
    pub server: Client,
    /// As in `http://127.0.0.1:1234`.
    pub origin: String,
    pub project: Project,
}

/// What an HTTP request was answered. `body` is `text` as JSON, or null.
#[derive(Debug)]
pub struct Rest {
    pub status: u16,
    pub headers: ureq::http::HeaderMap,
    pub body: Value,
    pub text: String,
}

impl Company {
    /// `template` is a built-in id or a template's text, and `settings` is the rest of `stagehost.toml`.
    pub fn start(template: &str, settings: &str) -> Self {
        Self::of(Project::from_template(template, settings))
    }

    pub fn of(project: Project) -> Self {
        let server = project.serve(&["--http", "127.0.0.1:0", "--stdio"]);
        let said = server.wait_for_stderr("/mcp");
        let origin = said.split_whitespace().find_map(|word| word.strip_suffix("/mcp")).unwrap().to_owned();
        Self { server, origin, project }
    }

    pub fn url(&self, service: &str) -> String {
        format!("{}/services/{service}", self.origin)
    }

    /// Another server on the same environment, as this actor.
    pub fn actor(&self, name: &str) -> Client {
        self.project.serve(&["--actor", name])
    }

    /// Another project, in which the service is live and is this company's replica, reached as `actor`.
    pub fn live(&self, service: &str, actor: &str) -> Project {
        let entry = format!("instance_id = \"{service}\"\nplugin = \"{service}\"\nmode = \"live\"\nsecret = \"TOKEN\"");
        let project = Project::from_template(&format!("[[services]]\n{entry}\nurl = \"{}\"\n", self.url(service)), "");
        project.write(".env", format!("TOKEN=actor:{actor}\n"));
        project
    }

    /// `request` is as in `GET /services/github/user`. A body of null is none.
    pub fn rest(&self, actor: &str, request: &str, body: Value) -> Rest {
        let (method, path) = request.split_once(' ').unwrap();
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.origin));
        let request = request.header("authorization", format!("Bearer actor:{actor}"));
        let agent = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None).build();
        let response = match body {
            Value::Null => agent.new_agent().run(request.body(()).unwrap()),
            body => agent
                .new_agent()
                .run(request.header("content-type", "application/json").body(body.to_string()).unwrap()),
        };
        let (head, mut body) = response.unwrap().into_parts();
        let text = String::from_utf8_lossy(&body.read_to_vec().unwrap()).into_owned();
        let body = serde_json::from_str(&text).unwrap_or_default();
        Rest { status: head.status.as_u16(), headers: head.headers, body, text }
    }
}

impl Project {
    /// As for [`Company::start`].
    pub fn from_template(template: &str, settings: &str) -> Self {
        let project = Self::new();
        let named = if template.contains('\n') {
            (project.write("company.toml", template), "company.toml").1
        } else {
            template
        };
        project.write("stagehost.toml", format!("template = {}\n{settings}", json!(named)));
        project
    }
}

impl Rest {
    #[track_caller]
    pub fn is(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        self.body
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

/// For a service's tools.
impl Reply {
    #[track_caller]
    pub fn result(self) -> Value {
        self.ok()["result"].take()
    }

    /// Asserts that it failed with this status, and gives the message.
    #[track_caller]
    pub fn fails(self, status: u16) -> String {
        assert!(self.is_error && self.body["error"]["status"] == status, "expected {status}, got {}", self.text);
        self.body["error"]["message"].as_str().unwrap().to_owned()
    }
}
