//! Makes a recorded entry again. What a caller or an operator did is fed in. Automation is only given its turn:
//! today's engine decides whether there is anything to do, and what.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use stagehost_git::Staged;
use stagehost_process::run::Run;
use stagehost_store::Origin;

use super::content;
use super::format::Step;
use super::player::Player;
use crate::calls::{ComponentCall, Flight, Via};
use crate::conditions::LATEST;
use crate::connection::{Following, TestSession};
use crate::scheduler::Held;
use crate::state::{OpeningId, keys, load_run};
use crate::work::{self, Work};
use crate::{Connection, ConnectionOptions, Error, Exchange, Resolution, Result, tools};

pub(super) const OPERATORS_TOOLS: [&str; 9] = [
    "env-advance",
    "env-connect",
    "env-disconnect",
    "env-faults",
    "env-freeze",
    "env-thaw",
    "run-cancel",
    "run-resolve",
    "run-retry",
];

impl Player<'_> {
    /// Gives the reason, for the case that no entry comes of it.
    pub(super) fn perform(&self, step: &Step) -> Result<&'static str> {
        let performed = match (step.origin, step.continues) {
            _ if step.is_a_sequel() => Ok("the actor's completion does not end here"),
            (Origin::Operator, _) => self.operate(step).map(|()| "the operator's act is not taken"),
            (Origin::Caller, Some(first)) => self.work_on(Work::Call(self.seq_now(first)), true),
            (Origin::Caller, None) => self.call(step).map(|()| "the call finds nothing to answer with"),
            (Origin::Automation | Origin::Timer, _) => match self.opening_of(step)? {
                Some((_, id)) => self.work_on(Work::Opening(id), step.continues.is_some()),
                None => Ok("the slice is not open, so this does not happen"),
            },
        };
        match performed {
            Err(Error::Refused(_)) => Ok("it is refused"),
            other => other,
        }
    }

    pub(super) fn opening_of(&self, step: &Step) -> Result<Option<(Run, OpeningId)>> {
        let run = step.run.as_ref().map(|id| load_run(&*self.store.view(), id)).transpose()?.flatten();
        let number = |run: &Run| Some(run.opening_of(step.slice.as_ref()?)?.number);
        Ok(run
            .and_then(|run| Some((OpeningId { run: run.id.clone(), number: number(&run)? }, run)))
            .map(|(id, run)| (run, id)))
    }

    pub(super) fn work_on(&self, work: Work, is_under_way: bool) -> Result<&'static str> {
        let (view, now) = (self.store.view(), self.cues.began());
        let unfinished = view.json::<ComponentCall>(&keys::call(&work.id()))?;
        let Some(held) = Held::reserve(&self.environment, work).map(Arc::new) else { return Ok("its work is taken") };
        held.take()?;
        let id = match (unfinished.filter(|call| call.doubt.is_none()), &held.work) {
            (Some(call), _) => return Flight::resume(&held, call).run().map(|_| "the call does not go on"),
            (None, Work::Opening(id)) if !is_under_way => id,
            (None, _) => return Ok("the call is not under way"),
        };
        let run = load_run(&*view, &id.run)?.unwrap_or_default();
        let opening = run.opening(id.number).filter(|opening| opening.due().is_some_and(|due| due <= now));
        let Some((opening, process)) = opening.zip(self.environment.process_of(&run, &*view)?) else {
            return Ok("the slice has no job or deadline due, so this does not happen");
        };
        work::act(&held, (&process, &run, opening), now).map(|_| "the slice's work is held back")
    }

    fn call(&self, step: &Step) -> Result<()> {
        let (Step { actor, tool, connection: remembered, given, .. }, mut arguments) = (step, step.arguments.clone());
        if remembered.get("service").is_some() {
            let object =
                |(key, content): (&String, &Value)| Ok((key.clone(), content::bytes(content)?.unwrap_or_default()));
            let pushed = Staged::of(given.objects.iter().map(object).collect::<Result<Vec<_>>>()?).map(Arc::new);
            let flight = Flight::direct(&self.environment, actor, tool, arguments)?;
            return flight.via(read::<Via>(remembered)?).with_pushed(pushed).run().map(drop);
        }
        let options = ConnectionOptions {
            actor: Some(actor.clone()),
            tools: read::<Option<_>>(&remembered["tools"])?.unwrap_or_default(),
            is_compact: remembered["compact"] == true,
            is_fleeting: given.is_fleeting,
            is_an_operators: given.is_an_operators,
        };
        let mut connection = Connection::new(&self.environment, &options)?;
        let (memory, cursor) = (connection.memory.get_mut(), read(&remembered["cursor"])?);
        memory.following = remembered["following"].as_str().map(|run| Following { run: run.to_owned(), cursor });
        memory.test = given.is_in_a_test.then(|| TestSession { environment: self.environment.clone(), alias: None });
        if tool == "get-next-event" && arguments.is_object() && step.status == stagehost_store::Status::Ok {
            // Nothing else happens meanwhile.
            arguments["timeout"] = 0.into();
        }
        self.replayer
            .bench
            .reactor
            .block_on(tools::call(&connection, &Exchange::default(), (tool, arguments), None))
            .map(drop)
    }

    fn operate(&self, Step { actor, tool, arguments, .. }: &Step) -> Result<()> {
        let (environment, target) = (&self.environment, &self.target_now(arguments));
        match tool.as_str() {
            "env-advance" => {
                let by = arguments["milliseconds"].as_i64().unwrap_or(0);
                environment.move_clock(actor, by.clamp(0, LATEST - environment.now()))
            }
            "env-connect" | "env-disconnect" => environment.set_connected(actor, tool == "env-connect"),
            "env-faults" => environment.set_faults(actor, read(arguments)?).map(drop),
            "env-freeze" | "env-thaw" => environment.set_frozen(actor, tool == "env-freeze"),
            "run-cancel" => environment.cancel(actor, arguments["target"].as_str().unwrap_or_default()),
            "run-resolve" => {
                let failed = arguments["failed"].as_str().map(|why| Resolution::Failed(why.to_owned()));
                let resolution = failed.unwrap_or_else(|| Resolution::Succeeded(arguments["result"].clone()));
                environment.resolve(actor, target, resolution).map(drop)
            }
            "run-retry" => environment.retry(actor, target).map(drop),
            other => Err(Error::Setup(format!("{other} needs a later Stagehost"))),
        }
    }

    /// An operator names a call by its `seq`, which an update may have moved.
    fn target_now(&self, arguments: &Value) -> String {
        let target = arguments["target"].as_str().unwrap_or_default();
        let moved = target.parse().ok().map(|seq| (seq, self.seq_now(seq))).filter(|(then, now)| then != now);
        moved.map_or(target.to_owned(), |(_, now)| now.to_string())
    }

    fn seq_now(&self, recorded: u64) -> u64 {
        self.update.as_ref().and_then(|update| update.moved.get(&recorded).copied()).unwrap_or(recorded)
    }
}

fn read<'a, T: Deserialize<'a>>(value: &'a Value) -> Result<T> {
    T::deserialize(value).map_err(|error| Error::Setup(error.to_string()))
}
