//! Writes an environment's history as a recording.

use std::collections::HashMap;
use std::io::Write;

use serde_json::Value;
use stagehost_sandbox::{CACHE_FOLDER, STATE_FOLDERS, Scrubber};
use stagehost_store::{EffectKind, Entry, Status, View, Writes};

use super::format::{FORMAT, Heading, Line, VERSION};
use super::lines::Writer;
use super::masks::Masks;
use super::scratch::Scratch;
use super::seen::Seen;
use super::setting::{Setting, Versions};
use super::survey::{Survey, deployment, is_a_step};
use super::transcript::Transcript;
use super::{content, player, start};
use crate::deployment::Manifest;
use crate::state::{history, keys};
use crate::{Error, Host, Result};

/// How much of a history is recorded.
#[derive(Debug, Clone, Default)]
pub struct Extent {
    /// Starts from the state after this entry.
    pub from: Option<u64>,
}

#[derive(Debug, Default)]
pub struct Recorded {
    pub entries: u64,
    /// What its user should know about it.
    pub notes: Vec<String>,
    /// For each dropped-in connector whose code changed, the first call to its latest.
    pub upgrades: Vec<(String, u64)>,
}

struct Recorder<'a> {
    host: &'a Host,
    view: &'a dyn View,
    out: Writer<'a>,
    versions: Versions<'a>,
    transcript: Transcript,
    /// The active deployment, and when it became that unless it has been written.
    manifest: (Manifest, Option<i64>),
    setting: Option<Setting>,
    time: i64,
    given: u64,
    recorded: Recorded,
}

pub fn record(host: &Host, extent: &Extent, out: &mut dyn Write) -> Result<Recorded> {
    let environment = host.environment();
    let view = environment.store.read()?;
    let (view, wanted) = (&*view, extent.from.unwrap_or(0));
    let (first, head) = (view.first()?, view.head()?);
    if wanted > head || (1..first).contains(&wanted) {
        return Err(Error::Setup(format!("There is no entry {wanted}: the journal has {first} to {head}.")));
    }
    let is_pruned = first > 1 && wanted == 0;
    let (after, state) = start::state_at(view, wanted)?;
    let deployed = Writes::from([(keys::DEPLOYMENT.to_owned(), state.get(keys::DEPLOYMENT)?)]);
    let manifest = deployment(&deployed, view)?.unwrap_or_default();
    let Survey { last, components, origins, mut secrets, folders } = Survey::of(view, after, manifest.clone())?;

    secrets.extend(environment.manifest()?.components.values().flat_map(|it| it.grants.secrets.keys().cloned()));
    let local = environment.shared.local.read().clone();
    let masks = Masks::new(Scrubber::new(&secrets, &local.variables, &local.servers), origins)?;
    let heading = Heading {
        format: FORMAT.into(),
        version: VERSION,
        writes_folder: environment.writes_folder,
        components: components.keys().cloned().collect(),
        folders,
        gate: last.gate.clone(),
        actors: last.actors.clone(),
    };
    let mut recorder = Recorder {
        host,
        view,
        out: Writer::start(out, &heading, masks)?,
        versions: Versions { view, last: &last, named: HashMap::new() },
        transcript: Transcript::new(Seen::new(Scratch::new())),
        manifest: (manifest, Some(0)),
        setting: None,
        time: 0,
        given: 0,
        recorded: Recorded::default(),
    };
    recorder.recorded.upgrades.extend(components.into_iter().filter_map(|(name, seq)| Some((name, seq?))));
    if after < wanted {
        recorder.note(format!("It starts after entry {after}, since a call was outside or in doubt at {wanted}."));
    }
    if is_pruned {
        recorder.note(format!("It starts after entry {after}, since the journal has been pruned."));
    }
    recorder.state(&state)?;
    history(view, after).try_for_each(|item| item.and_then(|(entry, writes)| recorder.entry(entry, writes)))?;
    recorder.end()
}

impl Recorder<'_> {
    fn state(&mut self, state: &Scratch) -> Result<()> {
        let seeds = start::seeds(self.host, self.versions.last, &*state.view())?;
        for document in start::documents(&*state.view()) {
            let (key, value) = document?;
            if seeds.is_none() || !start::is_of_a_service(&key) {
                self.document(key, Some(&value))?;
            }
        }
        seeds.map_or(Ok(()), |services| self.out.write(&Line::Services(services)))
    }

    /// Without what belongs to this machine or to one build.
    fn document(&mut self, key: String, value: Option<&[u8]>) -> Result<()> {
        let mut content = content::of(value);
        let mut blank = |pointer: &str| content.pointer_mut(pointer).map(Value::take);
        if key == keys::DEPLOYMENT || key == "staged-files" {
            return Ok(());
        } else if key == keys::CONDITIONS {
            blank("/json/origin");
        } else if key.starts_with(keys::CALLS) {
            blank("/json/code");
        } else if key.starts_with(keys::RUNS)
            && let Some(Value::String(digest)) = content.pointer_mut(player::PIN)
        {
            *digest = self.versions.name(&std::mem::take(digest).into(), &mut self.out)?.unwrap_or_default();
        }
        self.out.write(&Line::Document { key, content })
    }

    fn entry(&mut self, entry: Entry, writes: Writes) -> Result<()> {
        if let Some(manifest) = deployment(&writes, self.view)? {
            self.manifest = (manifest, Some(entry.at));
            if writes.contains_key(keys::SERVICES) {
                self.setting = None;
                self.state(&*start::of_services(writes)?)?;
            }
            return Ok(());
        }
        if !is_a_step(&entry, &writes) {
            return writes.into_iter().try_for_each(|(key, value)| self.document(key, value.as_deref()));
        }
        self.deployment(entry.at)?;
        let is_given = entry.given.get("outcome").is_some();
        let told = if is_given { Vec::new() } else { self.reads(&entry)? };
        let is_a_push = entry.connection["service"]["operation"] == "$push";
        let mut step = self.transcript.step(entry, &writes, self.view)?;
        step.given.reads.extend(told);
        let documents = writes
            .into_iter()
            .filter(|(key, _)| STATE_FOLDERS.iter().chain(&[CACHE_FOLDER]).any(|it| key.starts_with(it)));
        let mut documents: Vec<_> = documents.filter(|_| is_given || is_a_push).collect();
        if !is_given {
            let objects = documents.drain(..).filter(|(key, _)| stagehost_git::Staged::is_an_object(key));
            step.given.objects.extend(objects.map(|(key, value)| (key, content::of(value.as_deref()))));
        }
        self.given += u64::from(is_given && matches!(step.status, Status::Ok | Status::Error));
        (self.time, self.recorded.entries) = (step.time, self.recorded.entries + 1);
        self.out.write(&Line::Step(Box::new(step)))?;
        documents.into_iter().try_for_each(|(key, value)| self.document(key, value.as_deref()))
    }

    /// Written only once an entry runs on it, and only if that makes a difference.
    fn deployment(&mut self, now: i64) -> Result<()> {
        let Some(since) = self.manifest.1.take() else { return Ok(()) };
        let setting = Setting::of(&self.manifest.0, &mut self.versions, &mut self.out)?;
        if self.setting.replace(setting.clone()).as_ref() == Some(&setting) {
            return Ok(());
        }
        let mut setting = setting;
        setting.time = if since > 0 { since } else { now };
        self.out.write(&Line::Deploy(setting))
    }

    /// Writes what is new in the files and variables that the entry has read, and gives what else it was told.
    fn reads(&mut self, entry: &Entry) -> Result<Vec<stagehost_store::Effect>> {
        let (seen, mut told) = (&self.transcript.seen, Vec::new());
        for effect in &entry.effects {
            let news = match effect.kind {
                EffectKind::FileRead | EffectKind::FileList => seen.news_of_a_read(effect, self.view)?,
                EffectKind::Variables => {
                    let component = effect.request["component"].as_str();
                    let component = component.and_then(|name| self.manifest.0.components.get(name));
                    component.and_then(|component| seen.news_of_variables(&effect.answer, &component.grants))
                }
                EffectKind::FileChanges if effect.answer.get("failure").is_none() => {
                    told.push(effect.clone());
                    None
                }
                _ => None,
            };
            if let Some(line) = news {
                seen.take_in(&line)?;
                self.out.write(&line)?;
            }
        }
        told.iter_mut().try_for_each(|effect| content::bring_in(&mut effect.answer, self.view))?;
        Ok(told)
    }

    fn end(mut self) -> Result<Recorded> {
        self.out.write(&Line::End { pending: player::pending(self.view, self.time)? })?;
        if self.versions.earlier() > 0 {
            self.note("A process changed during this history. Its earlier versions are kept in the recording, and runs on them are not checked against today's.".into());
        }
        for (name, seq) in self.recorded.upgrades.clone() {
            self.note(format!("The connector {name} changed before entry {seq}. Earlier calls are replayed on today's build too; to leave them out, use --from {}.", seq - 1));
        }
        if self.given > 0 {
            self.note(format!("Calls that timed out, used wasi:filesystem or held an exposed secret are not run again by a replay. This history has {}.", self.given));
        }
        Ok(self.recorded)
    }

    fn note(&mut self, note: String) {
        self.recorded.notes.push(note);
    }
}
