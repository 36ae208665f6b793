//! What comes in from actors: facts for a slice, and events that no slice owns.

use serde_json::Value;

use super::gate::Actor;
use super::{Engine, HOST_EVENTS, Progress, Refusal, may_act, record, size};
use crate::facts::FactSpec;
use crate::run::{Attempt, Stage};
use crate::{Dialect, Facts, Kind, Slice, names};

impl<'a> Engine<'a> {
    /// Completes `slice` as `actor`, as far as that needs no calls.
    ///
    /// With `expects`, the completion is refused unless the facts lead to that event.
    pub fn hand_in(
        &mut self,
        slice: &Slice,
        actor: &Actor,
        facts: &Facts,
        expects: Option<&str>,
    ) -> Result<Progress, Refusal> {
        if slice.kind == Kind::View {
            return self.acknowledge(slice, actor);
        }
        let admitted = self.admit(slice, actor)?;
        let (handed, warnings) = self.accept(&slice.facts, facts, &format!("\"{}\"", slice.name))?;
        let before = self.run.clone();
        let number = admitted.unwrap_or_else(|| self.open(slice, None, &actor.name));
        let not_before = self.moment.now;
        if let Some(opening) = self.opening_mut(number) {
            // The same facts from the same actor carry on at the job that failed, so no write is repeated.
            let stalled = opening.attempt.take().filter(|last| last.actor == actor.name && last.handed == handed);
            let attempt =
                stalled.unwrap_or_else(|| Attempt { actor: actor.name.clone(), handed, ..Attempt::default() });
            opening.attempt = Some(Attempt { expects: expects.map(str::to_owned), warnings, failures: 0, ..attempt });
            opening.stage = Stage::Working { not_before };
        }
        match self.advance(number) {
            Progress::Refused(refusal) => {
                *self.run = before;
                Err(refusal)
            }
            progress => Ok(progress),
        }
    }

    /// The slice that an actor completes by publishing `event`, or `None` if no slice owns it.
    pub fn owner_of(&self, event: &str, actor: &Actor) -> Result<Option<&'a Slice>, Refusal> {
        let by_hand = |slice: &&Slice| slice.kind == Kind::Interface && slice.outcomes().any(|own| own == event);
        let owners = self.process.slices.iter().filter(by_hand);
        // Where several slices publish the event, it is the one that this actor can complete.
        let nearest =
            owners.min_by_key(|slice| (self.admit(slice, actor).is_err(), self.run.opening_of(&slice.name).is_none()));
        match (nearest, self.process.owners(event).next()) {
            (None, Some(owner)) => Err(Refusal::new(format!(
                "Only the host publishes \"{event}\", as an outcome of \"{}\". {}",
                owner.name,
                self.hint()
            ))),
            _ => Ok(nearest),
        }
    }

    /// Publishes an event that no slice owns, and returns any warnings. It sets facts only if it is external.
    pub fn note(&mut self, event: &str, source: &str, payload: &Facts, actor: &Actor) -> Result<Vec<String>, Refusal> {
        self.refuse_if_cancelled()?;
        if HOST_EVENTS.contains(&event) || self.process.owners(event).next().is_some() {
            return Err(Refusal::new(format!("\"{event}\" cannot be published by hand. {}", self.hint())));
        }
        if !self.process.awaits(event) {
            // The run does not keep its name, so that notes cannot make it grow.
            self.changes.events.push(record(self.run, &mut self.moment, event, source.to_owned(), payload.clone()));
            return Ok(Vec::new());
        }
        // An entry slice whose jobs are running, or have failed, has an opening but has not started the run.
        if self.run.closed.is_empty() && self.process.slices.iter().any(Slice::starts_a_run) {
            let id = &self.run.id;
            return Err(Refusal::new(format!("Run {id} takes \"{event}\" only once its first slice is completed.")));
        }
        let Some(specs) = self.process.externals.get(event) else {
            self.publish(event, source.to_owned(), payload.clone());
            self.settle(&actor.name);
            return Ok(Vec::new());
        };
        let (facts, warnings) = self.accept(specs, payload, &format!("the event \"{event}\""))?;
        self.run.facts.extend(facts.clone());
        self.run.streak = 0;
        self.publish(event, source.to_owned(), facts);
        self.settle(&actor.name);
        Ok(warnings)
    }

    /// A view has nothing to hand in, so completing one that the run has reached only marks it as seen.
    fn acknowledge(&mut self, slice: &Slice, actor: &Actor) -> Result<Progress, Refusal> {
        if self.run.opening_of(&slice.name).is_none() && self.run.closed.contains_key(&slice.name) {
            may_act(slice, self.run, actor)?;
        } else if let Some(number) = self.admit(slice, actor)? {
            self.dismiss(number);
        }
        Ok(Progress::Completed(super::Completion { slice: slice.name.clone(), ..Default::default() }))
    }

    /// The facts as the run will keep them, and warnings about those that were ignored.
    fn accept(&self, specs: &[FactSpec], given: &Facts, whose: &str) -> Result<(Facts, Vec<String>), Refusal> {
        let is_strict = self.process.dialect == Dialect::Skill;
        let (mut accepted, mut wrong, mut foreign) = (Facts::new(), Vec::new(), Vec::new());
        let spec_of = |name: &str| {
            let exact = specs.iter().find(|spec| spec.name == name);
            exact.or_else(|| specs.iter().find(|spec| names::same(&spec.name, name)))
        };
        let mut unknown = given.keys().filter(|name| spec_of(name).is_none());
        if let Some(name) = unknown.next() {
            let shown: Vec<String> = std::iter::once(name).chain(unknown.take(9)).map(|name| quoted(name)).collect();
            let known = specs.iter().map(|spec| spec.name.as_str());
            let takes = if specs.is_empty() { "no facts".into() } else { known.clone().collect::<Vec<_>>().join(", ") };
            let guess = names::did_you_mean(name, known);
            foreign.push(format!("{} cannot be set by {whose}, which takes {takes}.{guess}", shown.join(", ")));
        }
        for spec in specs {
            let name = &spec.name;
            let is_its_own = |key: &str| spec_of(key).is_some_and(|found| found.name == *name);
            let mut values = given.iter().filter(|(key, value)| !value.is_null() && is_its_own(key)).map(|(_, v)| v);
            let fixed = self.run.facts.get(name).filter(|_| self.run.fixed.contains(name));
            let value = values.next();
            if values.any(|other| Some(other) != value) {
                wrong.push(format!("The fact \"{name}\" is given twice, under different spellings. Give it once."));
                continue;
            }
            let checked = match value {
                // An outcome model has rules of its own for facts that are left empty.
                Some(Value::String(text)) if !is_strict && text.trim().is_empty() => Ok(Value::from("")),
                Some(value) => spec.accept(value),
                None if fixed.is_some() => continue,
                None => match &spec.default {
                    Some(default) => Ok(default.clone()),
                    None if spec.required => Err(format!("The fact \"{name}\" is missing. Hand it in.")),
                    None => continue,
                },
            };
            match (checked, fixed) {
                (Ok(value), Some(fixed)) if value == *fixed => {}
                (_, Some(_)) => foreign.push(format!("\"{name}\" was set by automation and cannot be changed.")),
                (Ok(value), None) => drop(accepted.insert(name.clone(), value)),
                (Err(reason), None) => wrong.push(reason),
            }
        }
        if is_strict {
            wrong.append(&mut foreign);
        }
        wrong.extend(size::check(&self.run.facts, &accepted).err());
        if !wrong.is_empty() {
            return Err(Refusal { reasons: wrong });
        }
        Ok((accepted, foreign.into_iter().map(|reason| format!("Ignored: {reason}")).collect()))
    }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.chars().take(80).collect::<String>())
}
