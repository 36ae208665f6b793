//! The disk under one folder and the processes that use it. It counts points, and has one fault strike at one.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use super::operation::{Kind, Operation};
use super::power::{Flush, Image, Synced, put_back};
use super::tracer;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Kill,
    /// A kill, after which only what was synced is there.
    PowerCut,
    /// The same, but with every name: a file that was renamed before it was synced is empty.
    PowerCutThatKeepsNames,
    /// From this point on nothing can be made, written, synced or renamed, until there is room again.
    FullDisk,
    /// The host's connection to PostgreSQL breaks.
    Disconnection,
    /// PostgreSQL turns down this commit and all later ones as it does on a full disk, until there is room again.
    FullDatabase,
    /// PostgreSQL crashes and comes back before the host hears of its commit.
    DatabaseCrash,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Point {
    /// Just before this, which is also just after the one before.
    Disk(Kind, PathBuf),
    BeforeCommit,
    AfterCommit,
    /// The workload has been acknowledged.
    End,
}

pub enum Verdict {
    Proceed,
    /// To be kept if the sync succeeds.
    Flush(Flush),
    NoRoom,
    Die,
}

pub struct Machine {
    root: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    /// The fault, and how many of its points are still to pass.
    pub plan: Option<(Fault, usize)>,
    pub points: Vec<Point>,
    pub struck: Option<(Fault, Point)>,
    pub is_full: bool,
    pub has_crashed: bool,
    /// If it is to be kept: what is written to pipes, with what was on disk at that moment.
    pub output: Option<Vec<(Vec<u8>, Image)>>,
    synced: Option<Synced>,
    running: Vec<i32>,
    /// How many of the next writes are points even if they go on with the same file.
    telling_writes: u8,
}

impl Fault {
    pub fn can_strike(self, point: &Point) -> bool {
        match (self, point) {
            (Self::Kill, _) | (Self::PowerCut | Self::PowerCutThatKeepsNames, Point::End) => true,
            // What is on disk changes only with these, so a cut is worst just before one.
            (Self::PowerCut, Point::Disk(kind, _)) => *kind == Kind::Sync,
            (Self::PowerCutThatKeepsNames, Point::Disk(kind, _)) => !matches!(kind, Kind::Write | Kind::Create),
            (Self::FullDisk, Point::Disk(kind, _)) => *kind != Kind::Remove,
            (Self::Disconnection | Self::FullDatabase, Point::BeforeCommit) => true,
            (Self::Disconnection | Self::DatabaseCrash, Point::AfterCommit) => true,
            _ => false,
        }
    }

    pub fn cuts_the_power(self) -> bool {
        matches!(self, Self::PowerCut | Self::PowerCutThatKeepsNames)
    }

    pub fn fills_a_disk(self) -> bool {
        matches!(self, Self::FullDisk | Self::FullDatabase)
    }
}

impl Machine {
    pub fn new(root: &Path) -> Arc<Self> {
        Arc::new(Self { root: root.canonicalize().unwrap(), state: Mutex::default() })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// Takes what is there now for synced, and follows the syncs from now on.
    pub fn follow_syncs(&self) {
        self.state().synced.insert(Synced::default()).keep_all(&self.root);
    }

    /// Gives the fault, if it strikes here.
    pub fn reach(&self, point: Point) -> Option<Fault> {
        self.state().reach(point)
    }

    pub fn judge(&self, operation: &Operation) -> Verdict {
        let state = &mut *self.state();
        let Ok(path) = operation.path.strip_prefix(&self.root) else {
            if let (Some(output), Some(synced)) = (&mut state.output, &state.synced)
                && operation.path.to_string_lossy().starts_with("pipe:")
            {
                output.push((operation.bytes(), synced.image(&self.root)));
            }
            return Verdict::Proceed;
        };
        // Of a row of writes to one file, the points are its start, and both sides of the write that ends a commit.
        let point = Point::Disk(operation.kind, path.to_owned());
        if operation.kind != Kind::Write || state.points.last() != Some(&point) || state.telling_writes > 0 {
            state.reach(point);
        }
        state.telling_writes = if operation.ends_a_commit() { 2 } else { state.telling_writes.saturating_sub(1) };
        let is_full = state.is_full && !state.spares_files();
        match (operation.kind, &mut state.synced) {
            _ if state.has_crashed => Verdict::Die,
            (kind, _) if is_full && kind != Kind::Remove => Verdict::NoRoom,
            (Kind::Sync, Some(synced)) => {
                synced.begin(&operation.descriptor()).map_or(Verdict::Proceed, Verdict::Flush)
            }
            _ => Verdict::Proceed,
        }
    }

    pub fn keep(&self, flush: Flush) {
        let state = &mut *self.state();
        state.synced.iter_mut().filter(|_| !state.has_crashed).zip([flush]).for_each(|(it, flush)| it.finish(flush));
    }

    /// Once its processes have gone, takes away what a power cut would have.
    pub fn lose_what_is_not_synced(&self) {
        let state = &mut *self.state();
        let (Some((fault, _)), Some(mut synced)) = (&state.struck, state.synced.take()) else { return };
        if *fault == Fault::PowerCutThatKeepsNames {
            synced.keep_names(&self.root);
        }
        put_back(&synced.image(&self.root), &self.root);
    }

    pub fn has_started(&self, process: i32) {
        self.state().running.push(process);
    }

    pub fn has_ended(&self, process: i32) {
        self.state().running.retain(|other| *other != process);
    }
}

impl State {
    fn reach(&mut self, point: Point) -> Option<Fault> {
        self.points.push(point.clone());
        let (fault, left) = self.plan.filter(|(fault, _)| fault.can_strike(&point))?;
        self.plan = left.checked_sub(1).map(|left| (fault, left));
        // A workload's points vary a little from run to run, and this one has had fewer.
        if left > 0 && point != Point::End {
            return None;
        }
        (self.plan, self.struck, self.is_full) = (None, Some((fault, point)), fault.fills_a_disk());
        self.has_crashed = fault == Fault::Kill || fault.cuts_the_power();
        self.running.iter().filter(|_| self.has_crashed).for_each(|process| tracer::end(*process));
        Some(fault)
    }

    pub fn spares_files(&self) -> bool {
        matches!(self.struck, Some((Fault::FullDatabase, _)))
    }
}

impl fmt::Display for Point {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Disk(kind, path) => write!(out, "{kind:?} {}", path.display()),
            other => write!(out, "{other:?}"),
        }
    }
}
