//! Git over HTTP. The replica says who may do what and moves the refs, and the packs stay in the host.

use std::io::{BufRead, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use stagehost_git::wire::{Committed, Push};
pub use stagehost_git::wire::{Service, Version, decoded};
use stagehost_git::{Repository, Staged};
use stagehost_sandbox::ToolEffect;

use super::ServiceCall;
use crate::hosting::{Permit, Use};
use crate::{Connection, Error, Result};

/// For reading or writing one pack.
const LONGEST_TRANSFER: Duration = Duration::from_secs(600);

/// A repository that the replica has opened to an actor, for one request.
pub struct Remote {
    connection: Connection,
    id: String,
    path: String,
    service: Service,
    component: String,
    repository: String,
    head: String,
    _permit: Permit,
}

/// Why the replica has not opened a repository.
pub struct Closed {
    pub status: u16,
    pub message: String,
}

impl Connection {
    /// Blocks. `path` is the repository's part of the URL, without `.git`. It is refused if there is no such replica.
    pub fn open_remote(self, id: &str, path: &str, service: Service) -> Result<Result<Remote, Closed>> {
        let _permit = match self.home.admit(Use::Call) {
            Err(Error::OverQuota(over)) => return Ok(Err(Closed { status: 429, message: over.to_string() })),
            other => other?,
        };
        let component = self.home.deployment(&*self.home.store.read()?)?.replica(id)?.name.clone();
        let arguments = json!({ "path": path, "push": service == Service::Push });
        let answer = self.call_service(id, call("fetch", ToolEffect::Read, arguments))?.body;
        let text = |name: &str| answer["result"][name].as_str().map(str::to_owned);
        let Some((repository, head)) = text("repository").zip(text("head")) else {
            let status = answer["error"]["status"].as_u64().filter(|status| (400..600).contains(status));
            return Ok(Err(Closed { status: status.unwrap_or(500) as u16, message: reason(&answer).to_owned() }));
        };
        Ok(Ok(Remote {
            connection: self,
            id: id.into(),
            path: path.into(),
            service,
            component,
            repository,
            head,
            _permit,
        }))
    }
}

impl Remote {
    /// Blocks while it writes the answer to `GET info/refs`.
    pub fn advertise(&self, version: Version, out: &mut dyn Write) -> Result<()> {
        self.with_repository(|repository| repository.advertise(self.service, version, &self.head, out))
    }

    /// Blocks while it reads a fetch or a push, and writes the answer.
    pub fn answer(&self, version: Version, body: &mut dyn BufRead, out: &mut dyn Write) -> Result<()> {
        if self.service == Service::Fetch {
            return self.with_repository(|repository| repository.upload(version, &self.head, body, out));
        }
        let (mut push, objects) = self.with_repository(|repository| Ok(repository.receive(body)))?;
        if !push.open_updates().is_empty()
            && let Err(error) = self.commit(&mut push, objects)
        {
            push.refuse_all(&error.to_string());
        }
        push.report(out).map_err(from_git)
    }

    fn commit(&self, push: &mut Push, objects: Staged) -> Result<()> {
        let arguments = json!({ "path": self.path, "updates": push.open_updates(), "atomic": push.is_atomic });
        let call = call("push", ToolEffect::Write, arguments);
        let reply = self.connection.call_service_with(&self.id, call, Some(Arc::new(objects)))?;
        for (name, why) in reply.body["result"]["refused"].as_object().into_iter().flatten() {
            push.refuse(name, why.as_str().unwrap_or("refused"));
        }
        if reply.is_error {
            push.refuse_all(reason(&reply.body));
        }
        Ok(())
    }

    fn with_repository<T>(&self, work: impl FnOnce(Repository<'_>) -> stagehost_git::Result<T>) -> Result<T> {
        let (mut state, deadline) = (Committed(&*self.connection.home.store), Instant::now() + LONGEST_TRANSFER);
        Repository::open(&mut state, &self.component, &self.repository, deadline).and_then(work).map_err(from_git)
    }
}

fn call(verb: &str, effect: ToolEffect, arguments: Value) -> ServiceCall {
    ServiceCall {
        name: format!("git_{verb}"),
        operation: format!("${verb}"),
        effect,
        arguments,
        http: Value::Null,
        within: None,
    }
}

fn reason(answer: &Value) -> &str {
    answer["error"]["message"].as_str().unwrap_or("This service has no Git repositories.")
}

fn from_git(error: stagehost_git::Error) -> Error {
    match error {
        stagehost_git::Error::Store(error) => error.into(),
        other => stagehost_process::engine::Refusal::new(other.to_string()).into(),
    }
}
