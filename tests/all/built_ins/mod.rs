//! The built-in components that reach outside, and the documents that they share.

mod azure_blob;
mod azurite;
mod http_answers;
mod http_redirects;
mod http_requests;
mod http_secrets;

use std::path::Path;

use serde_json::Value;

use crate::support::{Answer, Client, Mock, Project, Received, Reply};

/// A server, and a project whose `http-request` may reach it.
struct Api {
    mock: Mock,
    client: Client,
    project: Project,
}

impl Api {
    fn start(answer: impl Fn(&Received) -> Answer + Send + Sync + 'static) -> Self {
        Self::with(answer, |_, _| ())
    }

    fn with(answer: impl Fn(&Received) -> Answer + Send + Sync + 'static, set_up: impl Fn(&Project, &Mock)) -> Self {
        let (mock, project) = (Mock::start(answer), Project::new());
        project.write("connectors/http-request.toml", mock.grant());
        set_up(&project, &mock);
        Self { client: project.serve(&[]), mock, project }
    }

    /// Calls a tool, with the server's address in front of the argument `url`.
    #[track_caller]
    fn call(&self, tool: &str, mut arguments: Value) -> Reply {
        arguments["url"] = self.mock.url(arguments["url"].as_str().unwrap_or("/")).into();
        self.client.call(tool, arguments)
    }

    fn last(&self) -> Received {
        self.mock.received().pop().unwrap()
    }
}

fn no_content(_: &Received) -> Answer {
    Answer::text(204, "")
}

/// Looks in the journal as it is printed, and in every byte of the project's state and documents.
#[track_caller]
fn assert_not_stored(project: &Project, secret: &str) {
    fn look_in(path: &Path, secret: &str) {
        match std::fs::read_dir(path) {
            Ok(entries) => entries.flatten().for_each(|entry| look_in(&entry.path(), secret)),
            Err(_) => {
                let bytes = std::fs::read(path).unwrap_or_default();
                assert!(!String::from_utf8_lossy(&bytes).contains(secret), "{secret} is in {}", path.display());
            }
        }
    }
    let journal = Value::from(project.journal()).to_string();
    assert!(journal.contains("127.0.0.1"), "the journal has no request");
    assert!(!journal.contains(secret), "{secret} is in the journal: {journal}");
    [".stagehost", "data"].into_iter().for_each(|folder| look_in(&project.path(folder), secret));
}
