//! Everything that a call does beyond computing.
//!
//! A call runs without the write lock. What it reads is remembered, so that it reads the same each time and
//! can be checked when it commits; what it writes is held back until then. A call that reaches outside
//! journals all that it has read before each request, so it can be run again to the same point after a crash.

mod aftermath;
mod calls;
mod documents;
mod files;
mod git;
mod http;
mod migration;
mod outside;
mod preopens;
mod programs;
mod recorded;
mod replicas;
mod servers;
mod tape;
mod variables;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use stagehost_store::{Digest, Effect, EffectKind, Status, Store, Writes};

use crate::bindings::stagehost::component::types::Failure;
use crate::folder::FileChange;
use crate::servers::Servers;
use crate::{Folder, Installed, Sandbox, Stop, ToolEffect, Toolbox, Variables};
pub use aftermath::Aftermath;
pub use documents::CACHE_FOLDER;
use documents::Reads;
pub use recorded::{Recorded, outdated_reads};
pub use replicas::Replicas;

/// Where the state of components is: their documents, how much those weigh, files kept in the store, and Git.
pub const STATE_FOLDERS: [&str; 4] = ["data/", "usage/", "file/", stagehost_git::FOLDER];

/// How many of the host's refusals are added to the error of a call.
const MAX_ADVICE: usize = 3;
const MAX_EFFECTS: usize = 100_000;
/// All that one call may read, write, send and be answered.
const MAX_TRAFFIC_BYTES: usize = 256 << 20;

/// What a call can reach, if it is granted.
#[derive(Clone)]
pub struct World {
    pub sandbox: Arc<Sandbox>,
    pub store: Arc<dyn Store>,
    pub folder: Arc<Folder>,
    /// Whether files are written to the folder itself, or else kept in the store.
    pub writes_folder: bool,
    pub outside: Outside,
    pub variables: Arc<Variables>,
    pub servers: Arc<Servers>,
    /// For a tenant's call.
    pub share: Option<Arc<crate::Share>>,
    /// Patterns for the refs that this call may not move or delete.
    pub gated_refs: Vec<String>,
    pub toolbox: Arc<dyn Toolbox>,
}

/// Which tools may send requests.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outside {
    All,
    ToolsThatRead,
    None,
    /// None, until an operator connects the environment.
    NotYet,
}

/// What makes a call repeatable.
#[derive(Debug, Clone, Default)]
pub struct CallStart {
    /// Milliseconds since the Unix epoch.
    pub clock: i64,
    pub seed: String,
    /// What the `context` import answers.
    pub context: Value,
}

/// Takes the steps of a call that reaches outside.
pub trait Journal: Send {
    /// Commits a step, or says why the call may not go on.
    fn checkpoint(&mut self, checkpoint: Checkpoint) -> Result<(), Stop>;
}

pub struct Checkpoint {
    /// `Sending` or `Answered`.
    pub status: Status,
    /// Whether the request that comes next may change anything.
    pub is_a_write: bool,
    /// As for the [`Aftermath`], so far.
    pub is_opaque: bool,
    pub effects: Vec<Effect>,
    pub blobs: Vec<(Digest, Vec<u8>)>,
}

pub struct Effects {
    pub(crate) world: World,
    pub(crate) start: CallStart,
    journal: Option<Box<dyn Journal>>,
    /// Not journaled yet.
    effects: Vec<Effect>,
    blobs: Vec<(Digest, Vec<u8>)>,
    reads: Reads,
    files_read: BTreeMap<String, Option<Vec<u8>>>,
    folders_read: BTreeMap<String, Vec<(String, bool)>>,
    /// What an earlier run of this call was told of changed files, in order.
    changes_told: VecDeque<Vec<u8>>,
    variables_read: BTreeMap<String, Value>,
    held: Held,
    /// The Git objects of the push that the call answers.
    pushed: Option<Arc<stagehost_git::Staged>>,
    replicas: Option<Arc<dyn Replicas>>,
    /// In a replay.
    recorded: Option<Arc<dyn Recorded>>,
    is_opaque: bool,
    /// The requests of an earlier run of this call, in order.
    tape: Vec<Effect>,
    /// An operator has said that the request without an answer is to be sent again.
    may_resend: bool,
    requests: usize,
    has_written_outside: bool,
    /// Once that has been journaled: whether as something that must not be repeated.
    has_changed_folders: Option<bool>,
    retry_after: Duration,
    /// What was refused, for the caller of a component that then fails.
    advice: Vec<String>,
    /// For a component that fails for want of a file.
    advice_on_folders: Option<String>,
    instances: u32,
    depth: u32,
    asked: usize,
    traffic: usize,
    /// Traffic that is allowed beyond the limit.
    extra_room: usize,
    most_effects: usize,
    logged: u64,
}

/// Writes that wait for the commit.
#[derive(Clone, Default)]
struct Held {
    documents: Writes,
    files: BTreeMap<String, FileChange>,
    /// How many bytes each component has written to files.
    file_bytes: BTreeMap<String, u64>,
    /// How many bytes a component's documents or its cache grow by, and its limit, by the key of their weight.
    growth: BTreeMap<String, (i64, u64)>,
    /// The code that has written each component's documents.
    writers: BTreeMap<String, Digest>,
}

/// The instance behind an effect.
#[derive(Clone, Copy)]
pub(crate) struct Asker<'a> {
    pub component: &'a Arc<Installed>,
    pub effect: ToolEffect,
    pub deadline: Instant,
}

/// How an effect ends when it does not succeed.
pub(crate) enum Setback {
    /// The component sees this and may carry on.
    Refused(Failure),
    /// The instance is dropped, and only its caller is told.
    Fatal(Stop),
}

impl Effects {
    pub fn new(world: World, start: CallStart, journal: Option<Box<dyn Journal>>) -> Box<Self> {
        Box::new(Self {
            world,
            start,
            journal,
            effects: Vec::new(),
            blobs: Vec::new(),
            reads: Reads::default(),
            files_read: BTreeMap::new(),
            folders_read: BTreeMap::new(),
            changes_told: VecDeque::new(),
            variables_read: BTreeMap::new(),
            held: Held::default(),
            pushed: None,
            replicas: None,
            recorded: None,
            is_opaque: false,
            tape: Vec::new(),
            may_resend: false,
            requests: 0,
            has_written_outside: false,
            has_changed_folders: None,
            retry_after: Duration::ZERO,
            advice: Vec::new(),
            advice_on_folders: None,
            instances: 0,
            depth: 0,
            asked: 0,
            traffic: 0,
            extra_room: 0,
            most_effects: MAX_EFFECTS,
            logged: 0,
        })
    }

    /// Makes room for a call that writes a whole store, as a seed or a migration does.
    pub fn in_bulk(mut self: Box<Self>) -> Box<Self> {
        (self.most_effects, self.extra_room) = (100 * MAX_EFFECTS, 7 * MAX_TRAFFIC_BYTES);
        self
    }

    /// Names the random bytes of the next instance, so that a job and the tools that it calls differ.
    pub(crate) fn next_random_stream(&mut self) -> String {
        self.instances += 1;
        format!("{}/{}", self.start.seed, self.instances)
    }

    /// Bounds what a call can make the host remember.
    pub(crate) fn check_room(&mut self) -> Result<(), Setback> {
        self.asked += 1;
        if self.asked > self.most_effects || self.traffic > MAX_TRAFFIC_BYTES + self.extra_room {
            let limit = format!("{} effects or {} MiB", self.most_effects, (MAX_TRAFFIC_BYTES + self.extra_room) >> 20);
            return Err(Stop::Trap(format!("it asked the host for more than {limit} in one call")).into());
        }
        Ok(())
    }

    pub(crate) fn count_output(&mut self, asker: Asker<'_>, bytes: usize) -> Result<(), Setback> {
        let limit = asker.component.grants.limits.output;
        self.logged += bytes as u64;
        if self.logged > limit.0 { Err(Stop::Output(limit).into()) } else { Ok(()) }
    }

    fn note(&mut self, kind: EffectKind, request: Value, answer: Value) {
        self.effects.push(Effect { kind, request, answer });
    }

    /// Journals a refusal, and gives it to the component.
    fn refuse(&mut self, (kind, subject): (EffectKind, &str), code: &str, message: String) -> Setback {
        let shorten = |text: &str| text[..text.floor_char_boundary(1_000)].to_owned();
        let message = shorten(&message);
        self.traffic += 2 * message.len();
        if code == "denied" {
            self.advise(message.clone());
        }
        self.note(kind, shorten(subject).into(), json!({ "failure": { "code": code, "message": message } }));
        Setback::Refused(Failure { code: code.to_owned(), message })
    }

    fn advise(&mut self, advice: String) {
        if self.advice.len() < MAX_ADVICE && !self.advice.contains(&advice) {
            self.advice.push(advice);
        }
    }

    fn refuse_if_it_only_reads(&mut self, asker: Asker<'_>, what: (EffectKind, &str)) -> Result<(), Setback> {
        if asker.effect == ToolEffect::Read {
            let message = "This tool is declared to read, so it may not write. Declare its effect as \"write\".";
            return Err(self.refuse(what, "denied", message.into()));
        }
        Ok(())
    }
}

impl From<Stop> for Setback {
    fn from(stop: Stop) -> Self {
        Self::Fatal(stop)
    }
}

impl From<stagehost_store::Error> for Setback {
    fn from(error: stagehost_store::Error) -> Self {
        Self::Fatal(error.into())
    }
}
