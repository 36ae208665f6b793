//! Plays one recording, line by line, on a throw-away environment.

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use stagehost_sandbox::servers::{self, Launch, Server};
use stagehost_store::{Digest, Scan, View, decode, encode};

use super::format::{Heading, Line, Step};
use super::lines::Reader;
use super::scratch::Scratch;
use super::seen::Seen;
use super::setting::Setting;
use super::transcript::Transcript;
use super::updating::Update;
use super::{Cues, Divergence, Replayer, Verdict, content};
use crate::deployment::Draft;
use crate::host::DEFAULT_ENVIRONMENT;
use crate::state::{OpeningId, each_document, keys, load_run};
use crate::work::Work;
use crate::{Environment, Error, Result, services};

/// Where a run's document names the version of its process. In a recording it is empty for today's.
pub(super) const PIN: &str = "/json/process/digest";
/// How many entries of one call are held in memory. A call with more is resumed.
const LONGEST_BATCH: usize = 64;
const MOST_PENDING: usize = 1_000;

pub(super) struct Player<'a> {
    pub replayer: &'a Replayer,
    pub environment: Arc<Environment>,
    pub store: Arc<Scratch>,
    pub cues: Arc<Cues>,
    pub update: Option<Update<'a>>,
    pub verdict: Verdict,
    /// The `seq` and the time of the latest entry.
    pub latest: (u64, i64),
    heading: Heading,
    transcript: Transcript,
    /// The earlier versions of processes.
    versions: HashMap<String, Digest>,
}

/// Why a replay does not go on.
pub(super) enum Halt {
    Diverged(Box<Divergence>),
    Failed(Error),
}

impl<'a> Player<'a> {
    pub(super) fn new(replayer: &'a Replayer, heading: Heading, update: Option<Update<'a>>) -> Self {
        let (store, name) = (Scratch::new(), if heading.writes_folder { DEFAULT_ENVIRONMENT } else { "replay" });
        let environment = Environment::new(replayer.bench.shared.clone(), store.clone(), Some(name));
        let transcript = Transcript::new(Seen::new(store.clone()));
        let cues = environment.cues.get_or_init(|| Cues::new(store.clone(), transcript.seen.clone())).clone();
        let (verdict, latest, versions) = Default::default();
        Self { replayer, environment, store, cues, update, verdict, latest, heading, transcript, versions }
    }

    pub(super) fn play(mut self, reader: &mut Reader<'_>) -> Result<Verdict> {
        let mut next = reader.next()?;
        while let Some(line) = next.take() {
            let number = reader.number;
            let played = if let Line::Step(first) = line {
                let mut batch = VecDeque::from([*first]);
                next = loop {
                    let has_room = |step: &Step| batch.len() < LONGEST_BATCH || step.is_a_sequel();
                    match reader.next()? {
                        Some(Line::Step(step)) if has_room(&step) && step.goes_on_from(&batch[batch.len() - 1]) => {
                            batch.push_back(*step);
                        }
                        other => break other,
                    }
                };
                self.steps(batch)
            } else {
                let played = self.line(line, number);
                next = reader.next()?;
                played
            };
            match played {
                Ok(()) => {}
                Err(Halt::Diverged(divergence)) => {
                    return Ok(Verdict { divergence: Some(*divergence), ..self.verdict });
                }
                Err(Halt::Failed(error)) => {
                    reader.number = number;
                    let why = format!("this line cannot be replayed: {}", error.to_string().trim_end_matches('.'));
                    return Err(reader.wrong(why, "Mend the project, or record it again."));
                }
            }
        }
        Ok(self.verdict)
    }

    fn line(&mut self, mut line: Line, number: usize) -> Result<(), Halt> {
        match &mut line {
            Line::Document { key, content } => self.document(key, content.clone())?,
            Line::Process { version, source } => {
                let source = encode(source);
                self.versions.insert(version.clone(), self.store.keep(&Digest::of(&source), &source)?.clone());
            }
            Line::Services(services) => self.store.set(keys::SERVICES.into(), Some(encode(services)))?,
            Line::Deploy(setting) => self.deploy(setting)?,
            Line::End { pending } => self.end(pending, number)?,
            other => self.transcript.seen.take_in(other)?,
        }
        Ok(self.update.as_mut().map_or(Ok(()), |update| update.out.write(&line))?)
    }

    fn document(&mut self, key: &str, mut content: Value) -> Result<()> {
        let name = content["json"]["process"]["name"].as_str().unwrap_or_default().to_owned();
        if let Some(Value::String(version)) = content.pointer_mut(PIN).filter(|_| key.starts_with(keys::RUNS)) {
            let todays = self.replayer.draft(&self.heading, &[])?.manifest.skills.get(&name).cloned();
            let digest = self.versions.get(version).cloned().or(todays);
            *version = digest.ok_or_else(|| Error::Setup(format!("the project has no process {name}")))?.to_string();
            if let Some(update) = &mut self.update {
                update.expect_as_in(&decode(key, &encode(&content["json"]))?);
            }
        }
        Ok(self.store.set(key.to_owned(), content::bytes(&content)?)?)
    }

    fn deploy(&mut self, setting: &Setting) -> Result<()> {
        let (replayer, services) = (self.replayer, services::stored(&*self.store.view())?.unwrap_or_default());
        let todays = replayer.draft(&self.heading, &services)?;
        let mut draft = Draft {
            manifest: todays.manifest.clone(),
            sources: todays.sources.clone(),
            problems: todays.problems.clone(),
            slice_tools: todays.slice_tools.clone(),
            ..Draft::default()
        };
        if !replayer.has_settings {
            draft.manifest.gate = self.heading.gate.clone();
            if draft.manifest.actors.is_empty() {
                draft.manifest.actors = self.heading.actors.clone();
            }
        }
        setting.apply(&mut draft, &self.versions, |server| replayer.kind_of(server));
        // These have nothing to start, and every call to them is answered from the recording.
        let stand_in = |key: &String| {
            let name = key.trim_start_matches(servers::PREFIX);
            let launch = Launch::new(&servers::Settings::default(), Path::new(""), &Default::default());
            (name.to_owned(), Server::new(name, launch, replayer.bench.reactor.clone()))
        };
        *self.cues.servers.lock() = Arc::new(setting.servers.keys().map(stand_in).collect());
        self.cues.load(self.latest.0 + 1, std::iter::empty())?;
        self.cues.set_time(setting.time);
        self.environment.activate(&mut draft, &services)?;
        self.store.take_entries();
        self.verdict.problems = draft.problems;
        Ok(())
    }

    /// `batch` is entries that one call made one right after another.
    fn steps(&mut self, mut batch: VecDeque<Step>) -> Result<(), Halt> {
        while let Some(first) = batch.front() {
            if self.may_change_course() && !self.make_way_for(first)? {
                self.accept(batch.pop_front(), None)?;
                continue;
            }
            self.cues.set_time(first.time);
            self.cues.load(first.seq.max(self.latest.0 + 1), batch.iter())?;
            let excuse = self.perform(first)?;
            let made = self.collect()?;
            let (is_idle, lack) = (made.is_empty(), self.cues.take_lack());
            for replayed in made {
                let is_its_line = |recorded: &mut Step| recorded.is_a_sequel() == replayed.is_a_sequel();
                let recorded = batch.pop_front_if(is_its_line);
                self.judge(recorded, replayed)?;
            }
            match (batch.front(), lack) {
                (Some(next), Some(lack)) => return Err(never_recorded(next, &lack)),
                (Some(_), None) if is_idle && self.may_change_course() => self.accept(batch.pop_front(), None)?,
                (Some(next), None) if is_idle => return Err(Divergence::at(next, excuse).into()),
                _ => {}
            }
        }
        Ok(())
    }

    /// The entries that have been made since the last time.
    pub(super) fn collect(&mut self) -> Result<Vec<Step>> {
        let (entries, view) = (self.store.take_entries(), self.store.view());
        if let Some((last, _)) = entries.last() {
            self.latest = (last.seq, last.at);
        }
        entries.into_iter().map(|(entry, writes)| self.transcript.step(entry, &writes, &*view)).collect()
    }

    fn judge(&mut self, recorded: Option<Step>, replayed: Step) -> Result<(), Halt> {
        self.verdict.entries += 1;
        match (&self.update, &recorded) {
            (Some(_), _) => self.accept(recorded, Some(replayed)),
            (None, Some(recorded)) => Divergence::between(recorded, &replayed).map_or(Ok(()), |it| Err(it.into())),
            (None, None) => Err(Divergence::at(&replayed, "the recording has no such entry").into()),
        }
    }

    fn end(&mut self, recorded: &mut Vec<String>, line: usize) -> Result<(), Halt> {
        if self.may_change_course() {
            self.finish_new_work(recorded, line)?;
            *recorded = pending(&*self.store.view(), self.latest.1)?;
        }
        let left = pending(&*self.store.view(), self.latest.1)?;
        if left == *recorded {
            return Ok(());
        }
        let why = "after it, other work is left to be done".into();
        let divergence = Divergence { entry: self.latest.0, line, why, ..Divergence::default() };
        Err(divergence.with("pending", &json!(recorded), &json!(left)).into())
    }
}

pub(super) fn never_recorded(step: &Step, what: &str) -> Halt {
    Divergence::at(step, format!("the call {what}, which was never recorded")).into()
}

/// The first of the openings that have work due at `time`, each with its slice.
pub(super) fn due(view: &dyn View, time: i64) -> Result<Vec<(OpeningId, String)>> {
    let (scan, mut due) = (Scan { end: keys::work(time + 1, ""), ..Scan::under(keys::WORK, 64) }, Vec::new());
    for document in each_document(view, scan).take(MOST_PENDING) {
        let (key, value) = document?;
        if let Work::Opening(id) = decode(&key, &value)? {
            let slice = load_run(view, &id.run)?.and_then(|run| Some(run.opening(id.number)?.slice.clone()));
            due.push((id, slice.unwrap_or_default()));
        }
    }
    Ok(due)
}

pub(super) fn pending(view: &dyn View, time: i64) -> Result<Vec<String>> {
    let mut pending: Vec<_> = due(view, time)?.iter().map(|(id, slice)| name_of(id, slice)).collect();
    pending.sort();
    Ok(pending)
}

pub(super) fn name_of(id: &OpeningId, slice: &str) -> String {
    format!("{slice} in {}", id.run)
}

impl From<Divergence> for Halt {
    fn from(divergence: Divergence) -> Self {
        Self::Diverged(Box::new(divergence))
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<stagehost_store::Error> for Halt {
    fn from(error: stagehost_store::Error) -> Self {
        Self::Failed(error.into())
    }
}
