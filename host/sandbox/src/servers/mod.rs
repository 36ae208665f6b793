//! Child MCP servers. They are the operator's own programs and run outside the sandbox, but their tools are
//! gated and journaled like any other.

mod launch;
mod results;
mod session;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;

pub use launch::{Launch, Settings};
pub(crate) use results::read_result;
pub(crate) use session::NoResult;

use crate::secrets::Secrets;
use crate::waiting::finish_by;
use crate::{Declared, Tool};
use session::Session;

/// What a server's name has in front among the components of a deployment.
pub const PREFIX: &str = "server:";

/// Long, since `npx` and its like install the server first.
const TIME_TO_START: Duration = Duration::from_secs(45);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub type Servers = BTreeMap<String, Arc<Server>>;

pub struct Server {
    pub name: String,
    pub launch: Launch,
    pub(crate) secrets: Secrets,
    reactor: tokio::runtime::Handle,
    /// Locked while the server starts.
    session: Mutex<Option<Arc<Session>>>,
    status: Mutex<Status>,
    is_being_tended: AtomicBool,
}

#[derive(Default)]
struct Status {
    /// What it last listed.
    tools: Option<Vec<Declared>>,
    /// Why it last could not be started, unless it has been since.
    failure: Option<String>,
    last_start: Option<Instant>,
    /// How long after that it is left alone, which grows while it keeps dying.
    pause: Duration,
    is_stopped: bool,
}

impl Server {
    /// Starts nothing yet.
    pub fn new(name: &str, launch: Launch, reactor: tokio::runtime::Handle) -> Arc<Self> {
        let (session, status, is_being_tended) = Default::default();
        let secrets = Secrets::named(&launch.secrets);
        Arc::new(Self { name: name.to_owned(), launch, secrets, reactor, session, status, is_being_tended })
    }

    /// Its tools, each with the server's name in front, if it has ever listed them. And why it does not start.
    pub fn report(&self) -> (Option<Vec<Declared>>, Option<String>) {
        let status = self.status.lock();
        (status.tools.clone(), status.failure.clone())
    }

    /// Starts it unless it is running, and waits for that.
    pub fn start(&self) -> Result<(), String> {
        self.session().map(drop)
    }

    /// In the background, starts it again if it has died, and fetches its tools if it says that they have changed.
    pub fn tend(self: &Arc<Self>) {
        let Some(session) = self.session.try_lock().map(|session| session.clone()) else { return };
        let status = self.status.lock();
        let needs_it = match session.filter(|session| session.is_alive()) {
            Some(session) => session.has_new_tools(),
            None => !status.is_stopped && status.last_start.is_none_or(|start| start.elapsed() >= status.pause),
        };
        if needs_it && !self.is_being_tended.swap(true, Ordering::Relaxed) {
            let server = self.clone();
            self.reactor.spawn_blocking(move || {
                if let Some(session) = server.session().ok().filter(|session| session.has_new_tools()) {
                    drop(server.list(&session, Instant::now() + TIME_TO_START));
                }
                server.is_being_tended.store(false, Ordering::Relaxed);
            });
        }
    }

    /// Ends it for good, once the calls that it is serving have ended.
    pub fn stop(&self) {
        self.status.lock().is_stopped = true;
        drop(self.session.try_lock().and_then(|mut session| session.take()));
    }

    /// The server's own `CallToolResult`, as JSON.
    pub(crate) fn call(&self, tool: &str, arguments: &Value, deadline: Instant) -> Result<Value, NoResult> {
        let session = self.session().map_err(NoResult::not_sent)?;
        let _reactor = self.reactor.enter();
        session.call(tool, arguments, deadline)
    }

    fn session(&self) -> Result<Arc<Session>, String> {
        let (asked, mut held) = (Instant::now(), self.session.lock());
        if let Some(session) = held.as_ref().filter(|session| session.is_alive()) {
            return Ok(session.clone());
        }
        let mut status = self.status.lock();
        // Those who waited for one try share its failure, rather than each making another.
        if let Some(why) = status.failure.clone().filter(|_| status.last_start.is_some_and(|start| start > asked)) {
            return Err(why);
        }
        let is_flapping = status.last_start.is_some_and(|start| start.elapsed() < status.pause + LONGEST_PAUSE);
        status.pause = if is_flapping { (status.pause * 2).min(LONGEST_PAUSE) } else { Duration::from_millis(500) };
        drop(status);
        if held.take().is_some() {
            tracing::warn!("The server {} has stopped answering, and is being started again.", self.name);
        }

        let (_reactor, deadline) = (self.reactor.enter(), Instant::now() + TIME_TO_START);
        let started = Session::open(&self.name, &self.launch, deadline);
        let started = started.and_then(|session| self.list(&session, deadline).map(|()| Arc::new(session)));
        let started = started.map_err(|why| self.secrets.scrub_text(why));
        let mut status = self.status.lock();
        (status.failure, status.last_start) = (started.as_ref().err().cloned(), Some(Instant::now()));
        *held = started.clone().ok();
        started
    }

    fn list(&self, session: &Session, deadline: Instant) -> Result<(), String> {
        let _reactor = self.reactor.enter();
        let tools = finish_by(deadline, session.tools()).unwrap_or_else(|| Err("it did not list its tools".into()))?;
        let declare = |tool| results::declare(&self.name, tool, &self.secrets);
        self.status.lock().tools = Some(tools.into_iter().map(declare).collect());
        Ok(())
    }
}

/// The server that has a tool, and its own name for it.
pub(crate) fn split_name(tool: &Tool) -> (&str, &str) {
    let server = tool.component.name.trim_start_matches(PREFIX);
    (server, tool.declared.name.get(server.len() + 1..).unwrap_or_default())
}
