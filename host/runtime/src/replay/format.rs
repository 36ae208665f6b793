//! The lines of a recording. Their encoding is a format: add only fields that may be absent.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stagehost_process::Kind;
use stagehost_process::run::{Run, Stage, Status as RunStatus};
use stagehost_store::{Origin, Status};

use super::setting::Setting;
use crate::calls::Given;
use crate::project::{Gate, Source};
use crate::services::Service;
use crate::tools::completion;

pub(super) const FORMAT: &str = "stagehost-recording";
pub(super) const VERSION: u32 = 1;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Heading {
    pub format: String,
    pub version: u32,
    /// It was made in the `default` environment, whose files are the project's own.
    pub writes_folder: bool,
    /// Those that its calls ran on.
    pub components: Vec<String>,
    /// Those of the project that its components require.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub folders: BTreeSet<String>,
    /// The settings, for a project that has none.
    pub gate: Gate,
    pub actors: BTreeMap<String, Vec<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub(super) enum Line {
    /// Part of the state, where no call that can be made again has written it.
    Document {
        key: String,
        content: Value,
    },
    /// An earlier version of a process, which later lines name.
    Process {
        version: String,
        source: Source,
    },
    /// With their seeds.
    Services(Vec<Service>),
    Deploy(Setting),
    /// What a file holds, where that does not follow from the lines above.
    File {
        path: String,
        content: Value,
    },
    /// Likewise for the names in a folder. That of a folder inside it ends in `/`.
    Folder {
        path: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        added: Vec<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        removed: Vec<String>,
        #[serde(default, skip_serializing_if = "Value::is_null")]
        failure: Value,
    },
    /// Those that have changed. A secret has its placeholder.
    Variables(BTreeMap<String, Option<String>>),
    /// With the work that was due and had not been done.
    End {
        pending: Vec<String>,
    },
    /// It is written with no tag.
    #[serde(skip)]
    Step(Box<Step>),
}

/// A journal entry, less all that may change without changing what happens.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Step {
    pub seq: u64,
    #[serde(with = "date")]
    pub time: i64,
    #[serde(skip_serializing_if = "is_default")]
    pub origin: Origin,
    pub actor: String,
    pub tool: String,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continues: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slice: Option<String>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub arguments: Value,
    /// What it sent outside.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub request: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub answer: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub result: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Value>,
    /// How it changed each of the project's files.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, Value>,
    /// Where it left its run, if it changed that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub then: Option<Standing>,
    /// How many milliseconds before `time` the call began.
    #[serde(skip_serializing_if = "is_default")]
    pub took: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<String>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub connection: Value,
    #[serde(skip_serializing_if = "is_default")]
    pub given: Given,
    /// Where it is in its file.
    #[serde(skip)]
    pub line: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Standing {
    pub status: RunStatus,
    /// The slices that wait for an actor.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub open: Vec<String>,
    /// The slices that have a call to make.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub working: Vec<String>,
}

impl Step {
    /// The end of an actor's completion, which is journaled with the last of its jobs.
    pub(super) fn is_a_sequel(&self) -> bool {
        self.origin == Origin::Automation && self.tool == completion::TOOL
    }

    /// Whether it comes right after `last`, and from the same call.
    pub(super) fn goes_on_from(&self, last: &Self) -> bool {
        let is_outside = matches!(last.status, Status::Sending | Status::Answered);
        let is_the_same_call = self.origin == last.origin && self.continues == last.continues.or(Some(last.seq));
        self.seq == last.seq + 1 && (self.is_a_sequel() || (is_outside && is_the_same_call))
    }
}

impl Standing {
    /// The names are sorted, since the order of a process's files means nothing.
    pub(super) fn of(run: &Run) -> Self {
        let names = |is_wanted: fn(Kind, &Stage) -> bool| {
            let openings = run.openings.iter().filter(|opening| is_wanted(opening.kind, &opening.stage));
            let mut names: Vec<_> = openings.map(|opening| opening.slice.clone()).collect();
            names.sort();
            names
        };
        Self {
            status: run.status(),
            open: names(|kind, stage| kind == Kind::Interface && *stage == Stage::Open),
            working: names(|_, stage| matches!(stage, Stage::Working { .. })),
        }
    }
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Milliseconds since the Unix epoch, written as a date.
pub(super) mod date {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::conditions::LATEST;

    pub fn serialize<S: Serializer>(time: &i64, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&crate::timestamp(*time))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<i64, D::Error> {
        let time = jiff::Timestamp::deserialize(input)?.as_millisecond();
        if (1..LATEST).contains(&time) { Ok(time) } else { Err(D::Error::custom("its time is out of range")) }
    }
}
