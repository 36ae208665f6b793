//! `get-next-event`. There is no queue: it reads the run's events from a stored cursor, so a restart loses nothing.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_process::engine::HOST_EVENTS;
use stagehost_process::run::{Event, Run, Status};
use stagehost_process::{Dialect, Kind, Process};
use stagehost_store::{Durability, View};
use tokio::task::block_in_place;
use tokio::time::{Instant, timeout_at};

use super::runs::outlook;
use super::{LONGEST_RUN_ID, Request, merge, serve};
use crate::connection::{Following, Memory};
use crate::state::{event, events_back_from, keys, load_run};
use crate::{Connection, Environment, Reply, Result, refuse};

const LONGEST_WAIT_SECONDS: f64 = 60.0;

/// How far an actor has been told of a run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cursor {
    /// The sequence of the last event delivered.
    after: u64,
    /// The run's latest event when it was last announced to have ended or to wait for a callback.
    announced: u64,
}

/// What there is to tell.
struct News {
    run: Run,
    from: Cursor,
    /// With the cursor after it.
    event: Option<(Value, Cursor)>,
}

pub(super) async fn next_event(connection: &Connection, tool: &str, arguments: &Value) -> Result<Reply> {
    if let Err(why) = check(arguments) {
        return block_in_place(|| serve(connection, tool, arguments, |_| refuse(why)));
    }
    let seconds = arguments["timeout"].as_f64().unwrap_or(LONGEST_WAIT_SECONDS).clamp(0.0, LONGEST_WAIT_SECONDS);
    let deadline = Instant::now() + Duration::from_secs_f64(seconds);
    loop {
        let memory = connection.memory.lock().clone();
        let environment = connection.environment(&memory);
        // Which run is meant can change during the wait, unless it is named, and by more than a test's alias.
        let run = named_in(arguments).filter(|_| memory.test.is_none()).map(str::to_owned);
        // Before the look, so that nothing can slip in between the two.
        let mut changes = environment.on_change(run);
        let reply = block_in_place(|| -> Result<Option<Reply>> {
            let news = look(&environment, &*environment.store.read()?, &memory, arguments)?;
            if news.as_ref().is_some_and(|news| news.event.is_some()) {
                let reply = serve(connection, tool, arguments, deliver)?;
                // Another call of the same actor may have taken it meanwhile.
                return Ok(Some(reply).filter(|reply| reply.is_error || !reply.body["event"].is_null()));
            }
            // A run that was only inherited from an earlier connection is no reason not to wait for the next.
            let is_meant = memory.following.is_some() || arguments.get("sessionId").is_some();
            let has_ended = news.as_ref().is_some_and(|news| is_meant && has_ended(&news.run));
            // An empty poll is not journaled.
            Ok((has_ended || Instant::now() >= deadline)
                .then(|| Reply::success(reply_of(Value::Null, news.map(|it| it.run).as_ref()))))
        });
        match reply? {
            Some(reply) => return Ok(reply),
            None => drop(timeout_at(deadline, changes.changed()).await),
        }
    }
}

fn named_in(arguments: &Value) -> Option<&str> {
    arguments["sessionId"].as_str().map(str::trim).filter(|id| !id.is_empty())
}

/// What could never be answered is refused at once, rather than after the wait.
fn check(arguments: &Value) -> Result<(), String> {
    let id = named_in(arguments).unwrap_or_default();
    if id.len() > LONGEST_RUN_ID || id.contains(char::is_control) {
        return Err(format!("Argument \"sessionId\": it must be one line of at most {LONGEST_RUN_ID} bytes."));
    }
    match arguments.get("after").filter(|after| !after.is_u64()) {
        Some(after) => Err(format!("Argument \"after\": {after} is below zero. Give 0 or more.")),
        None => Ok(()),
    }
}

fn deliver(request: &mut Request<'_, '_>) -> Result<Value> {
    let news = look(request.commit.environment, request.commit.view(), &request.memory, request.arguments)?;
    let Some(News { run, from, event: Some((event, cursor)) }) = news else { return Ok(reply_of(Value::Null, None)) };
    request.commit.entry.connection = json!({ "following": run.id, "cursor": from });
    request.commit.entry.run = Some(run.id.clone());
    request.commit.put(keys::cursor(&request.actor.name, &run.id), &cursor);
    // It is a read. After a power cut the event is delivered again, or is gone if it had not been acknowledged.
    request.commit.durability = Some(Durability::Lazy);
    if request.memory.following.as_ref().is_none_or(|following| following.run == run.id) {
        request.memory.following = Some(Following { run: run.id.clone(), cursor: Some(cursor) });
    }
    Ok(reply_of(event, Some(&run)))
}

fn look(environment: &Environment, view: &dyn View, memory: &Memory, arguments: &Value) -> Result<Option<News>> {
    let named = named_in(arguments).map(|id| memory.run_called(id));
    let id = named.map_or_else(|| memory.followed(view), |id| Ok(Some(id)))?;
    let Some(run) = id.map(|id| load_run(view, &id)).transpose()?.flatten() else { return Ok(None) };
    let own =
        memory.following.as_ref().filter(|following| following.run == run.id).and_then(|following| following.cursor);
    let from = match (arguments["after"].as_u64(), own) {
        (Some(after), _) => Cursor { after, announced: 0 },
        (None, Some(cursor)) => cursor,
        (None, None) => view.json(&keys::cursor(&memory.actor, &run.id))?.unwrap_or_default(),
    };
    let process = environment.process_of(&run, view)?;
    let teller = Teller { run: &run, process: process.as_deref(), is_a_test: environment.is_throw_away };
    let mut oldest = None;
    for event in events_back_from(view, run.last_event, from.after) {
        let event = event?;
        oldest = teller.tell(&event).map(|told| (told, Cursor { after: event.sequence, ..from })).or(oldest);
    }
    if let Some(name) = teller.announcement().filter(|_| oldest.is_none() && from.announced < run.last_event) {
        let cursor = Cursor { after: run.last_event, announced: run.last_event };
        oldest = event(view, run.last_event)?.map(|last| (teller.wrap(name, &last), cursor));
    }
    Ok(Some(News { run, from, event: oldest }))
}

/// Decides which of a run's events an actor hears of, and in what form.
struct Teller<'a> {
    run: &'a Run,
    process: Option<&'a Process>,
    is_a_test: bool,
}

impl Teller<'_> {
    fn tell(&self, event: &Event) -> Option<Value> {
        let consumers: Vec<_> = self.process.iter().flat_map(|process| process.consumers(&event.name)).collect();
        if consumers.is_empty() {
            let is_the_end = event.sequence == self.run.last_event && self.announcement() == Some("workflow_completed");
            return match self.is_later_form() && !HOST_EVENTS.contains(&event.name.as_str()) {
                true if is_the_end => None,
                true => Some(self.wrap("branch_completed", event)),
                false => Some(self.wrap("unexpected_last_event", event)),
            };
        }
        // What led to a slice that has been completed since would only send the actor back to it.
        let is_spent = |slice: &str| self.run.closed.get(slice).is_some_and(|closure| closure.after >= event.sequence);
        let is_for_an_actor = consumers.iter().any(|slice| match slice.kind {
            Kind::Interface => !is_spent(&slice.name),
            Kind::View => true,
            Kind::Automated => self.is_a_test,
        });
        is_for_an_actor.then(|| self.on_the_wire(event))
    }

    /// What the later form of outcome models says of a run as a whole.
    fn announcement(&self) -> Option<&'static str> {
        match self.run.status() {
            _ if !self.is_later_form() => None,
            Status::Completed => Some("workflow_completed"),
            Status::Waiting if !self.run.awaiting.is_empty() && self.run.open().next().is_none() => {
                Some("awaiting_callback")
            }
            _ => None,
        }
    }

    fn wrap(&self, name: &str, event: &Event) -> Value {
        let mut wrapped = self.on_the_wire(event);
        let payload = json!({ "originalEvent": wrapped });
        merge(
            &mut wrapped,
            &json!({ "id": format!("{}-{name}", event.id), "type": name, "source": "event-router", "payload": payload }),
        );
        wrapped
    }

    fn on_the_wire(&self, event: &Event) -> Value {
        let mut sent = json!(event);
        if self.is_later_form() {
            sent["correlationId"] = event.session_id.as_str().into();
        }
        sent
    }

    fn is_later_form(&self) -> bool {
        self.process.is_some_and(|process| process.dialect == Dialect::LaterOutcomeModel)
    }
}

fn has_ended(run: &Run) -> bool {
    run.cancelled || (run.has_started() && !run.is_live())
}

fn reply_of(event: Value, run: Option<&Run>) -> Value {
    let mut reply = json!({ "event": event });
    merge(&mut reply, &run.filter(|run| run.process.is_some()).map(outlook).unwrap_or_default());
    reply
}
