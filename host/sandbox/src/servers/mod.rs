//! Child MCP servers. They are the operator's own programs and run outside the sandbox, but their tools are
//! gated and journaled like any other.

mod child;
mod launch;
mod program;
mod remote;
mod results;
mod session;

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

pub use launch::{Launch, Settings};
pub(crate) use program::{Ended, Program};
pub(crate) use results::read_result;
pub(crate) use session::{NoResult, Session};

use crate::secrets::Secrets;
use crate::waiting::finish_by;
use crate::{Declared, Tool};

/// What a server's name has in front among the components of a deployment.
pub const PREFIX: &str = "server:";

/// Long, since `npx` and its like install the server first.
const TIME_TO_START: Duration = Duration::from_secs(45);
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// How soon a start is given up once the server has left the settings.
const GLANCE: Duration = Duration::from_millis(100);

pub type Servers = BTreeMap<String, Arc<Server>>;

pub struct Server {
    pub name: String,
    pub launch: Launch,
    pub(crate) secrets: Arc<Secrets>,
    reactor: tokio::runtime::Handle,
    status: Mutex<Status>,
    start_ended: Condvar,
}

#[derive(Default)]
struct Status {
    session: Option<Arc<Session>>,
    /// What it last listed.
    tools: Option<Vec<Declared>>,
    /// Why it last could not be started, unless it has been since.
    failure: Option<String>,
    starting_since: Option<Instant>,
    last_start: Option<Instant>,
    /// How long after that it is left alone, which grows while it keeps dying.
    pause: Duration,
    is_listing: bool,
    is_stopped: bool,
}

/// Starts these servers side by side, and waits until each has started, failed or had `patience` to do so.
/// One that takes longer goes on starting.
pub fn start_all<'a>(servers: impl IntoIterator<Item = &'a Arc<Server>>, patience: Duration) {
    let untried: Vec<_> = servers.into_iter().filter(|server| server.status.lock().last_start.is_none()).collect();
    untried.iter().for_each(|server| server.begin(&mut server.status.lock()));
    for server in untried {
        let mut status = server.status.lock();
        let deadline = status.starting_since.map(|since| since + patience);
        if deadline.is_some_and(|deadline| !server.await_start(&mut status, deadline)) {
            tracing::warn!("The server {} is still starting after {patience:?}, so it is not waited for.", server.name);
        }
    }
}

impl Server {
    /// Starts nothing yet.
    pub fn new(name: &str, launch: Launch, reactor: tokio::runtime::Handle) -> Arc<Self> {
        let (status, start_ended) = Default::default();
        let secrets = Arc::new(Secrets::named(&launch.secrets));
        Arc::new(Self { name: name.to_owned(), launch, secrets, reactor, status, start_ended })
    }

    /// Its tools, each with the server's name in front, if it has ever listed them. And why it does not start.
    pub fn report(&self) -> (Option<Vec<Declared>>, Option<String>) {
        let status = self.status.lock();
        (status.tools.clone(), status.failure.clone())
    }

    /// In the background, starts it again if it has died, and fetches its tools if it says that they have changed.
    pub fn tend(self: &Arc<Self>) {
        let mut status = self.status.lock();
        match status.live_session() {
            Some(session) if session.has_new_tools() && !status.is_listing => {
                status.is_listing = true;
                let server = self.clone();
                self.reactor.spawn_blocking(move || {
                    let tools = finish_by(Instant::now() + TIME_TO_START, server.list(&session));
                    let mut status = server.status.lock();
                    status.is_listing = false;
                    status.tools = tools.and_then(Result::ok).or(status.tools.take());
                });
            }
            None if !status.is_stopped && status.last_start.is_none_or(|start| start.elapsed() >= status.pause) => {
                self.begin(&mut status);
            }
            _ => {}
        }
    }

    /// Ends it for good, once the calls that it is serving have ended.
    pub fn stop(&self) {
        let mut status = self.status.lock();
        let session = status.session.take();
        status.is_stopped = true;
        drop((status, session));
    }

    /// Starts it unless it is running. All who ask meanwhile share that one try.
    pub(crate) fn session(self: &Arc<Self>, deadline: Option<Instant>) -> Result<Arc<Session>, String> {
        let mut status = self.status.lock();
        if let Some(session) = status.live_session() {
            return Ok(session);
        }
        self.begin(&mut status);
        self.await_start(&mut status, deadline.unwrap_or_else(|| Instant::now() + 2 * TIME_TO_START));
        match (&status.session, &status.failure) {
            (Some(session), _) => Ok(session.clone()),
            (_, Some(why)) if status.starting_since.is_none() => Err(format!("the server did not start: {why}")),
            _ => Err("the server did not start in time".to_owned()),
        }
    }

    /// Says whether no start is under way any more.
    fn await_start(&self, status: &mut MutexGuard<'_, Status>, deadline: Instant) -> bool {
        self.start_ended.wait_while_until(status, |status| status.starting_since.is_some(), deadline);
        status.starting_since.is_none()
    }

    fn begin(self: &Arc<Self>, status: &mut Status) {
        if status.starting_since.is_some() || status.live_session().is_some() {
            return;
        }
        let is_flapping = status.last_start.is_some_and(|start| start.elapsed() < status.pause + LONGEST_PAUSE);
        status.pause = if is_flapping { (status.pause * 2).min(LONGEST_PAUSE) } else { SHORTEST_PAUSE };
        status.starting_since = Some(Instant::now());
        let (server, dead) = (self.clone(), status.session.take());
        self.reactor.spawn_blocking(move || {
            if dead.map(drop).is_some() {
                tracing::warn!("The server {} has stopped answering, and is being started again.", server.name);
            }
            let started = server.start().map_err(|why| server.secrets.scrub_text(why));
            let mut status = server.status.lock();
            (status.starting_since, status.last_start) = (None, Some(Instant::now()));
            status.failure = started.as_ref().err().cloned();
            if let Ok((session, tools)) = started {
                (status.session, status.tools) = (Some(Arc::new(session)), Some(tools));
            }
            server.start_ended.notify_all();
        });
    }

    fn start(self: &Arc<Self>) -> Result<(Session, Vec<Declared>), String> {
        let (deadline, log) = (Instant::now() + TIME_TO_START, child::Log::new(&self.name, self.secrets.clone()));
        let mut starting = pin!(async {
            let session = Session::open(&self.launch, &log).await?;
            let tools = self.list(&session).await?;
            Ok((session, tools))
        });
        let started = loop {
            if let Some(started) = finish_by(Instant::now() + GLANCE, starting.as_mut()) {
                break started;
            }
            let is_unwanted = Arc::strong_count(self) == 1;
            if is_unwanted || Instant::now() >= deadline {
                break Err(format!("it did not answer within {TIME_TO_START:?}"));
            }
        };
        started.map_err(|why| log.with_last_words(why))
    }

    async fn list(&self, session: &Session) -> Result<Vec<Declared>, String> {
        let declare = |tool| results::declare(&self.name, tool, &self.secrets);
        Ok(session.tools().await?.into_iter().map(declare).collect())
    }
}

impl Status {
    fn live_session(&self) -> Option<Arc<Session>> {
        self.session.clone().filter(|session| session.is_alive())
    }
}

/// The server that has a tool, and its own name for it.
pub(crate) fn split_name(tool: &Tool) -> (&str, &str) {
    let server = tool.component.name.trim_start_matches(PREFIX);
    (server, tool.declared.name.get(server.len() + 1..).unwrap_or_default())
}
