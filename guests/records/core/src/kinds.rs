//! Schemas and state machines. They are read on each call, and ours stand in for those that a project lacks.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use stagehost_sdk::files;

use crate::record::texts_in;
use crate::settings::read_text;
use crate::{Error, FOLDER, Record, Records, Result, validate, yaml};

macro_rules! defaults {
    ($folder:literal: $($name:literal)+) => {
        Definitions {
            folder: $folder,
            defaults: &[$(($name, include_str!(concat!("../defaults/context/", $folder, "/", $name, ".yaml")))),+],
        }
    };
}

/// Those of our schemas, as records write them.
#[rustfmt::skip]
pub(crate) const KINDS: [&str; 17] = [
    "Actor", "Artifact", "Binding", "Category", "Constraint", "Context", "DecisionRecord", "Discussion", "Gate",
    "LogEntry", "Migration", "Note", "Role", "RoleSlot", "Scope", "TeamMember", "WorkItem",
];
const SCHEMAS: Definitions = defaults!("schemas": "actor" "artifact" "binding" "category" "constraint" "context"
    "decisionrecord" "discussion" "gate" "logentry" "migration" "note" "role" "roleslot" "scope" "team-member" "workitem");
const MACHINES: Definitions =
    defaults!("state-machines": "decisionrecord" "discussion" "migration" "note" "roleslot" "scope" "workitem");
/// Lists beside a schema, each with the field whose values it closes.
const VOCABULARIES: [(&str, &str); 3] =
    [("known_types", "type"), ("known_kinds", "kind"), ("known_event_types", "event_type")];

struct Definitions {
    folder: &'static str,
    defaults: &'static [(&'static str, &'static str)],
}

/// The states of a kind, and the ways between them.
pub struct Machine {
    pub initial: String,
    spec: Value,
}

impl Machine {
    pub fn has(&self, state: &str) -> bool {
        self.spec["states"].get(state).is_some()
    }

    pub fn is_terminal(&self, state: &str) -> bool {
        texts_in(&self.spec["terminal"]).contains(&state) || (self.has(state) && self.targets(state).is_empty())
    }

    pub fn terminal_states(&self) -> Vec<&str> {
        let states = self.spec["states"].as_object().into_iter().flatten();
        states.map(|(state, _)| state.as_str()).filter(|state| self.is_terminal(state)).collect()
    }

    /// A record in a state that the machine does not have may go to the initial one, and so is not stuck.
    pub fn targets(&self, state: &str) -> Vec<&str> {
        if !self.has(state) {
            return vec![&self.initial];
        }
        let ways = self.spec["states"][state]["transitions"].as_array().into_iter().flatten();
        ways.filter_map(|way| way["to"].as_str().or(way.as_str())).filter(|target| *target != state).collect()
    }
}

impl Records {
    /// The `spec` of a kind's schema file.
    pub fn schema(&self, kind: &str) -> Result<Value> {
        let name = if kind == "TeamMember" { "team-member".to_owned() } else { kind.to_lowercase() };
        let schema = self.definition(&SCHEMAS, files::plain_name("kind", &name)?)?;
        schema.map(|mut it| it["spec"].take()).ok_or_else(|| {
            Error::new(format!("There is no kind \"{kind}\". `format_info` lists them, from {FOLDER}/schemas."))
        })
    }

    pub fn machine(&self, kind: &str) -> Result<Machine> {
        self.machine_if_any(kind)?.ok_or_else(|| Error::new(format!("A {kind} has no state machine.")))
    }

    pub(crate) fn machine_if_any(&self, kind: &str) -> Result<Option<Machine>> {
        let name = self.schema(kind)?["state_machine"].as_str().map_or(kind.to_lowercase(), str::to_owned);
        self.machine_named(&name)
    }

    fn machine_named(&self, name: &str) -> Result<Option<Machine>> {
        let Some(spec) = self.definition(&MACHINES, name)?.map(|mut it| it["spec"].take()) else { return Ok(None) };
        let first = spec["states"].as_object().and_then(|states| states.keys().next()).map(String::as_str);
        let machine = Machine { initial: spec["initial"].as_str().or(first).unwrap_or_default().to_owned(), spec };
        if !machine.has(&machine.initial) {
            let path = MACHINES.path(name);
            return Err(Error::new(format!("{path} cannot be used: spec.initial must be one of spec.states.")));
        }
        Ok(Some(machine))
    }

    /// Each kind with the prefix of its ids.
    pub fn prefixes(&self) -> Result<BTreeMap<String, String>> {
        let mut prefixes = BTreeMap::new();
        for name in SCHEMAS.names()? {
            let schema = self.definition(&SCHEMAS, &name)?.unwrap_or_default();
            let pair = schema["metadata"]["target_kind"].as_str().zip(schema["spec"]["id_prefix"].as_str());
            prefixes.extend(pair.map(|(kind, prefix)| (kind.to_owned(), prefix.to_owned())));
        }
        Ok(prefixes)
    }

    /// Reads every schema and state machine, and gives how many there are of each.
    pub fn check_definitions(&self) -> Result<(usize, usize)> {
        let machines = MACHINES.names()?;
        machines.iter().try_for_each(|name| self.machine_named(name).map(drop))?;
        Ok((self.prefixes()?.len(), machines.len()))
    }

    /// How a record breaks its schema, each as `field: reason`.
    pub fn faults(&self, record: &Record) -> Result<Vec<String>> {
        let schema = self.schema(&record.kind)?;
        let mut faults = validate::faults(&schema["spec_schema"], &record.spec);
        for (list, field) in VOCABULARIES {
            let known = texts_in(&schema[list]);
            if let Some(value) = record.spec[field].as_str().filter(|it| !known.is_empty() && !known.contains(it)) {
                faults.push(format!("{field}: \"{value}\" is not in the schema's {list}: {}", known.join(", ")));
            }
        }
        Ok(faults)
    }

    fn definition(&self, of: &Definitions, name: &str) -> Result<Option<Value>> {
        let path = of.path(name);
        if let Some(read) = self.definitions.borrow().get(&path) {
            return Ok(Some(read.clone()));
        }
        let ours = of.defaults.iter().find(|(known, _)| *known == name).map(|(_, text)| (*text).to_owned());
        let Some(text) = read_text(&path)?.or(ours) else { return Ok(None) };
        let read = yaml::parse(&text).map_err(|fault| Error::new(format!("{path} cannot be read: {fault}.")))?;
        if !read["spec"].is_object() {
            return Err(Error::new(format!("{path} has no spec. Mend it, or delete it to use the default.")));
        }
        self.definitions.borrow_mut().insert(path, read.clone());
        Ok(Some(read))
    }
}

impl Definitions {
    fn path(&self, name: &str) -> String {
        format!("{FOLDER}/{}/{name}.yaml", self.folder)
    }

    fn names(&self) -> Result<BTreeSet<String>> {
        let files = files::entries(&format!("{FOLDER}/{}", self.folder))?;
        let own =
            files.iter().filter(|file| !file.name.starts_with('.')).filter_map(|it| it.name.strip_suffix(".yaml"));
        Ok(own.chain(self.defaults.iter().map(|(name, _)| *name)).map(str::to_owned).collect())
    }
}
