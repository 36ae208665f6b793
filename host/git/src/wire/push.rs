//! `git-receive-pack`: reads a push and checks its objects, and reports what became of each ref.

use std::collections::{BTreeMap, HashSet};
use std::io::{BufRead, Write};

use gix_hash::ObjectId;
use serde::Serialize;

use super::lines::{Line, Lines, flush, in_bands, one_line, say};
use super::unpack::Unpacked;
use crate::refs::check_ref_name;
use crate::{Error, Repository, Result, Staged, invalid, parse_id};

const MAX_UPDATES: usize = 10_000;
const ANOTHER_WAS_REFUSED: &str = "another ref of this atomic push was refused";

#[derive(Debug, Default)]
pub struct Push {
    pub is_atomic: bool,
    updates: Vec<Update>,
    has_bands: bool,
    wants_report: bool,
    /// Why the request or its pack could not be read.
    failure: Option<String>,
    /// By ref.
    refusals: BTreeMap<String, String>,
}

/// No `old` makes the ref, and no `new` deletes it.
#[derive(Debug, Serialize)]
pub struct Update {
    #[serde(rename = "ref")]
    pub name: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

impl Repository<'_> {
    /// Reads `POST git-receive-pack`. The updates that it leaves unrefused lead only to sound and complete history.
    pub fn receive(self, body: &mut dyn BufRead) -> (Push, Staged) {
        let mut push = Push::default();
        if let Err(error) = push.read_commands(Lines::new(body)).and_then(|()| self.check_push(&mut push, body)) {
            push.refuse_all(&error.to_string());
            push.failure = Some(error.to_string());
        }
        super::discard(body);
        (push, Staged { folder: self.folder, ..self.staged.into_inner() })
    }

    fn check_push(&self, push: &mut Push, body: &mut dyn BufRead) -> Result<()> {
        let has_pack = push.updates.iter().any(|update| update.new.is_some());
        let unpacked = if has_pack { self.unpack(body)? } else { Unpacked::new() };
        for Update { name, new, .. } in &push.updates {
            let checked = check_ref_name(name).and_then(|()| {
                let Some(new) = new.as_deref().map(parse_id).transpose()? else { return Ok(()) };
                self.admit_all(new, &unpacked)?;
                self.check_target(name, new)
            });
            match checked {
                Err(Error::Invalid(reason) | Error::TooLarge(reason)) => {
                    drop(push.refusals.insert(name.clone(), reason))
                }
                other => other?,
            }
        }
        Ok(())
    }

    /// Admits what `tip` needs of the pack, each object after those that it names.
    fn admit_all(&self, tip: ObjectId, unpacked: &Unpacked) -> Result<()> {
        let mut waiting = vec![(tip, false)];
        while let Some((id, has_its_links)) = waiting.pop() {
            let is_admitted = self.staged.borrow().objects.contains_key(&id);
            let Some(object) = unpacked.get(&id).filter(|_| !is_admitted) else { continue };
            let naming_it = |error| match error {
                Error::Invalid(why) => invalid!("In the {} {id}: {why}", object.kind),
                other => other,
            };
            if has_its_links {
                self.admit(id, object.clone()).map_err(naming_it)?;
            } else {
                // Reversed, so that a commit's parents come before its tree, which then has little that is new.
                let links = object.links().map_err(naming_it)?.into_iter().rev();
                waiting.extend([(id, true)].into_iter().chain(links.map(|(id, _)| (id, false))));
            }
        }
        Ok(())
    }
}

impl Push {
    /// The updates that nothing has refused so far.
    pub fn open_updates(&self) -> Vec<&Update> {
        self.updates.iter().filter(|update| self.refusal(&update.name).is_none()).collect()
    }

    pub fn refuse(&mut self, name: &str, reason: &str) {
        self.refusals.entry(name.to_owned()).or_insert_with(|| reason.to_owned());
    }

    /// Refuses those that have no reason of their own yet.
    pub fn refuse_all(&mut self, reason: &str) {
        for update in &self.updates {
            self.refusals.entry(update.name.clone()).or_insert_with(|| one_line(reason));
        }
    }

    pub fn report(&self, out: &mut dyn Write) -> Result<()> {
        if !self.wants_report {
            let reason = self.failure.as_ref().or(self.refusals.values().next());
            return reason.map_or(Ok(()), |reason| Ok(say(out, format!("ERR {}", one_line(reason)))?));
        }
        in_bands(out, self.has_bands, |out| {
            say(out, format!("unpack {}", self.failure.as_ref().map_or("ok".into(), one_line)))?;
            for Update { name, .. } in &self.updates {
                match self.refusal(name) {
                    None => say(out, format!("ok {name}"))?,
                    Some(reason) => say(out, format!("ng {name} {}", one_line(reason)))?,
                }
            }
            Ok(flush(out)?)
        })
    }

    fn refusal(&self, name: &str) -> Option<&str> {
        let falls_with_another = self.is_atomic && !self.refusals.is_empty();
        self.refusals.get(name).map(String::as_str).or(falls_with_another.then_some(ANOTHER_WAS_REFUSED))
    }

    fn read_commands(&mut self, mut lines: Lines<'_>) -> Result<()> {
        let mut names = HashSet::new();
        loop {
            let line = match lines.next()? {
                // A shallow clone says where its history ends. What counts is whether the repository has the rest.
                Line::Text(line) if line.starts_with("shallow ") => continue,
                Line::Text(line) => line,
                Line::Flush => return Ok(()),
                Line::Delimiter | Line::End => return Err(invalid!("The push's list of refs does not end.")),
            };
            let (command, abilities) = line.split_once('\0').unwrap_or((&line, ""));
            let can = |ability| abilities.split(' ').any(|own| own == ability);
            self.is_atomic |= can("atomic");
            self.has_bands |= can("side-band-64k");
            self.wants_report |= can("report-status");
            let [old, new, name] = command.splitn(3, ' ').collect::<Vec<_>>()[..] else {
                return Err(invalid!("{command:?} is not an old id, a new id and a ref."));
            };
            if !names.insert(name.to_owned()) {
                return Err(invalid!("The push names {name:?} twice."));
            }
            if names.len() > MAX_UPDATES {
                return Err(Error::TooLarge(format!(
                    "A push may change {MAX_UPDATES} refs at most. Push them in parts."
                )));
            }
            let id = |text| parse_id(text).map(|id| (!id.is_null()).then(|| id.to_string()));
            self.updates.push(Update { name: name.to_owned(), old: id(old)?, new: id(new)? });
        }
    }
}
