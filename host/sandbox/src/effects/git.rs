//! A component's Git repositories.

use std::sync::Arc;

use stagehost_git::{Error, Repository, Staged, State};
use stagehost_store::{Document, EffectKind, Scan};
use wildmatch::WildMatch;

use super::{Asker, Effects, Setback};
use crate::Stop;
use crate::bindings::stagehost::component::git;
use crate::bindings::stagehost::component::types::Failure;
use crate::instance::Guest;

/// The state as a call sees it, with its own writes on top.
struct CallState<'a> {
    effects: &'a mut Effects,
    asker: Asker<'a>,
}

impl git::Host for Guest {
    fn run(&mut self, name: String, operation: String, arguments: String) -> wasmtime::Result<Result<String, Failure>> {
        let writes = stagehost_git::writes(&operation);
        self.line.ask(|effects, asker| effects.git(asker, &name, writes, |it| it.run(&operation, &arguments)))
    }

    fn read_blob(&mut self, name: String, id: String) -> wasmtime::Result<Result<Option<Vec<u8>>, Failure>> {
        self.line.ask(|effects, asker| effects.git(asker, &name, false, |it| it.read_blob(&id)))
    }

    fn write_object(
        &mut self,
        name: String,
        kind: String,
        content: Vec<u8>,
    ) -> wasmtime::Result<Result<String, Failure>> {
        self.line.ask(|effects, asker| effects.git(asker, &name, true, |it| it.write_object(&kind, content)))
    }
}

impl Effects {
    /// Shows the call the objects of a push. Those that it leads a ref to join its writes, and the rest are dropped.
    pub fn offer_objects(&mut self, pushed: Arc<Staged>) {
        // The limit on pushes has bounded them already.
        self.extra_room = pushed.weight();
        self.pushed = Some(pushed);
    }

    fn git<T>(
        &mut self,
        asker: Asker<'_>,
        name: &str,
        writes: bool,
        work: impl FnOnce(&Repository<'_>) -> Result<T, Error>,
    ) -> Result<T, Setback> {
        let subject = format!("git/{}", &name[..name.floor_char_boundary(100)]);
        let what = (if writes { EffectKind::StoreWrite } else { EffectKind::StoreGet }, subject.as_str());
        if writes {
            self.refuse_if_it_only_reads(asker, what)?;
        }
        let (pushed, mut state) = (self.pushed.clone(), CallState { effects: self, asker });
        let repository = Repository::open(&mut state, &asker.component.name, name, asker.deadline);
        repository.and_then(|repository| work(&repository.with_pushed(pushed.as_deref()))).map_err(|error| {
            let (code, message) = match error {
                Error::Invalid(message) => ("invalid", message),
                Error::TooLarge(message) => ("too-large", message),
                Error::Denied(message) => ("denied", message),
                Error::Failed(message) => ("failed", message),
                Error::Connection(error) => ("failed", error.to_string()),
                Error::OutOfTime => return Stop::Time(asker.component.grants.limits.time.0).into(),
                Error::Store(error) => return error.into(),
            };
            let message = self.secrets(asker.component).scrub_text(message);
            self.refuse(what, code, message)
        })
    }
}

impl State for CallState<'_> {
    fn object(&mut self, key: &str) -> Result<Option<Vec<u8>>, Error> {
        match self.effects.held.documents.get(key) {
            Some(held) => Ok(held.clone()),
            None => Ok(self.effects.world.store.read()?.get(key)?),
        }
    }

    fn first_object(&mut self, scan: Scan) -> Result<Option<String>, Error> {
        let held = self.effects.held.documents.range(scan.start.clone()..scan.end.clone()).next();
        let stored = self.effects.world.store.read()?.scan(&scan)?.into_iter().next();
        Ok(held.map(|(key, _)| key.clone()).into_iter().chain(stored.map(|(key, _)| key)).min())
    }

    fn get(&mut self, key: &str) -> Result<Option<Vec<u8>>, Error> {
        self.effects.get(key).map_err(from_setback)
    }

    fn scan(&mut self, scan: Scan) -> Result<Vec<Document>, Error> {
        self.effects.scan(scan).map_err(from_setback)
    }

    fn put(&mut self, key: String, value: Option<Vec<u8>>) -> Result<(), Error> {
        self.effects.put(self.asker, key, value).map_err(from_setback)
    }

    fn check_move(&mut self, name: &str) -> Result<(), Error> {
        if self.effects.world.gated_refs.iter().any(|pattern| WildMatch::new(pattern).matches(name)) {
            return Err(Error::Denied(format!(
                "{name} is gated in this project, so only a process moves or deletes it. Work on another branch, and follow the process."
            )));
        }
        Ok(())
    }
}

fn from_setback(setback: Setback) -> Error {
    match setback {
        Setback::Fatal(Stop::Store(error)) => Error::Store(error),
        Setback::Fatal(stop) => Error::Failed(stop.to_string()),
        Setback::Refused(failure) => Error::Failed(failure.message),
    }
}
