//! Tells logs, metrics and traces of each call. They are never shown its arguments or its result.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use stagehost_store::{Entry, Origin, Status};

use crate::calls::{ComponentCall, Via};
use crate::{Environment, Reply, Transport};

static OBSERVER: OnceLock<Box<dyn Observer>> = OnceLock::new();

/// Called on the thread of the call, so it must be quick.
pub trait Observer: Send + Sync {
    fn began(&self);
    /// Once for each `began`.
    fn ended(&self, call: &Call, took: Duration);
    /// After the commit, and before any work that it has made due is started. `moved` is the run that it has moved on.
    fn committed(&self, origin: Origin, status: Status, moved: Option<(Place, &str)>);
}

/// Only the first observer of a process counts.
pub fn observe_with(observer: impl Observer + 'static) {
    drop(OBSERVER.set(Box::new(observer)));
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Place {
    pub tenant: Option<String>,
    /// `None` for a throw-away copy.
    pub environment: Option<String>,
}

pub struct Call {
    /// `tool`, `prompt`, `service` or `job`.
    pub kind: &'static str,
    pub transport: Transport,
    pub place: Place,
    pub actor: String,
    /// `None` if there is no such tool, since its name is then the caller's text.
    pub tool: Option<String>,
    pub run: Option<String>,
    pub slice: Option<String>,
    /// `ok`, `error`, `in_doubt` or `cancelled`.
    pub outcome: &'static str,
}

/// A call under way. It has ended when this is dropped.
pub(crate) struct Watched {
    pub call: Call,
    observer: &'static dyn Observer,
    began: Instant,
}

impl Watched {
    /// `None` if nobody observes.
    pub(crate) fn begin(
        kind: &'static str,
        transport: Transport,
        environment: &Environment,
        actor: impl FnOnce() -> String,
    ) -> Option<Self> {
        let observer = &**OBSERVER.get()?;
        observer.began();
        let (place, actor) = (environment.place(), actor());
        let call = Call { kind, transport, place, actor, tool: None, run: None, slice: None, outcome: "cancelled" };
        Some(Self { call, observer, began: Instant::now() })
    }

    /// `None` also for a connection's call of a tool, which is watched from where it comes in.
    pub(crate) fn of_a_flight(environment: &Environment, call: &ComponentCall, is_a_workers: bool) -> Option<Self> {
        let (kind, transport) = match call.via {
            _ if is_a_workers => ("job", Transport::Local),
            Via::Service { .. } => ("service", Transport::Http),
            Via::Tool | Via::Operator => return None,
        };
        let mut watched = Self::begin(kind, transport, environment, || call.actor.clone())?;
        (watched.call.run, watched.call.slice) = call.within.clone().unzip();
        watched.call.tool = Some(call.tool.clone());
        Some(watched)
    }

    /// Without a reply, the host has failed.
    pub(crate) fn end(mut self, reply: Option<&Reply>) {
        self.call.outcome = match reply {
            Some(reply) if !reply.is_error => "ok",
            Some(reply) if reply.body.get("inDoubt").is_some() => "in_doubt",
            _ => "error",
        };
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.observer.ended(&self.call, self.began.elapsed());
    }
}

pub(crate) fn committed(environment: &Environment, entry: &Entry) {
    if let Some(observer) = OBSERVER.get() {
        let moved = entry.run.as_deref().filter(|_| !entry.events.is_empty() || entry.status == Status::Started);
        observer.committed(entry.origin, entry.status, moved.map(|run| (environment.place(), run)));
    }
}

impl Environment {
    pub fn place(&self) -> Place {
        let key = self.store.key();
        Place { tenant: key.and_then(|key| key.tenant.clone()), environment: key.map(|key| key.name.clone()) }
    }
}
