//! Creating and changing records. A file, its log entry and the index commit with the call, or none does.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use stagehost_sdk::files;

use crate::settings::{read_text, tidy};
use crate::{API_VERSION, Allocation, Error, Record, Records, Result, document, refusal, time};

/// A log entry cuts the old and new values that it shows to this many characters.
const LONGEST_LOGGED_VALUE: usize = 500;
/// How far, in milliseconds, the times of records may run ahead of the clock to stay in order.
const MOST_LEAD: i64 = 1_000;

/// A record that is yet to be created.
#[must_use]
pub struct Draft {
    record: Record,
    slug: Option<String>,
    labels: Value,
}

impl Draft {
    /// Fields that are null are left out.
    pub fn new(kind: &str, mut spec: Value) -> Self {
        spec.as_object_mut().into_iter().for_each(|spec| spec.retain(|_, value| !value.is_null()));
        let record = Record { kind: kind.to_owned(), api_version: API_VERSION.to_owned(), spec, ..Record::default() };
        Self { record, slug: None, labels: Value::Null }
    }

    /// The text of the id's slug, in place of the title.
    pub fn slug(self, text: impl AsRef<str>) -> Self {
        Self { slug: Some(text.as_ref().to_owned()), ..self }
    }

    pub fn id(mut self, id: impl AsRef<str>) -> Self {
        self.record.id = id.as_ref().to_owned();
        self
    }

    pub fn path(mut self, path: impl AsRef<str>) -> Self {
        self.record.path = tidy(path.as_ref());
        self
    }

    pub fn body(mut self, body: impl AsRef<str>) -> Self {
        self.record.body = body.as_ref().to_owned();
        self
    }

    pub fn labels(self, labels: Value) -> Self {
        Self { labels, ..self }
    }
}

impl Records {
    /// Checks a draft and writes its file. A kind with a state machine starts in the initial state, unless it has one.
    pub fn create(&mut self, mut draft: Draft) -> Result<Record> {
        let record = &mut draft.record;
        if let Some(machine) = self.machine_if_any(&record.kind)?.filter(|_| record.spec.get("state").is_none()) {
            record.set("state", machine.initial);
        }
        refuse_faults(record, self.faults(record)?)?;
        self.write_new(draft)
    }

    fn write_new(&mut self, Draft { mut record, slug, labels }: Draft) -> Result<Record> {
        if record.id.is_empty() {
            record.id = self.new_id(&record.kind, slug.as_deref().unwrap_or(record.title()), Allocation::Pair)?;
        } else {
            self.refuse_a_taken_id(&record.id)?;
        }
        record.metadata = json!({ "id": record.id, "created": time::format(self.next_time()) });
        self.index.last_time = self.next_time();
        if labels.as_object().is_some_and(|labels| !labels.is_empty()) {
            record.metadata["labels"] = labels;
        }
        if record.path.is_empty() {
            record.path = format!("{}/{}.md", self.folder_of(&record)?, files::plain_name("id", &record.id)?);
        }
        let text = document::write(&record);
        document::read(&record.path, text.as_bytes())
            .map_err(|fault| Error::new(format!("This {} could not be read back: {}.", record.kind, fault.cause)))?;
        refuse_a_taken_path(&record.path)?;
        self.write_file(&record.path, text)?;
        Ok(Record { source: Some(record.path.clone()), ..record })
    }

    /// Writes what has changed in `record` to its file, and gives `{field: {from, to}}` for its spec.
    ///
    /// The file moves if a new state belongs in another folder. Faults that the record had before do not stop it.
    pub fn save(&mut self, record: &mut Record) -> Result<Value> {
        if let Some(archive) = &record.archive {
            return Err(Error::new(format!("{} is archived in {archive}, and cannot be changed.", record.id)));
        }
        let source = record.source.clone().unwrap_or_else(|| record.path.clone());
        let gone = || Error::retryable(format!("{source} changed while it was being read. Call again."));
        let (text, old) = read_text(&source)?.zip(self.at_path(&source)?).ok_or_else(gone)?;
        if record.source.replace(source.clone()).is_none() {
            record.body.clone_from(&old.body);
        }
        let keeps_its_time = std::mem::take(&mut record.keeps_its_time);
        if *record == old {
            return Ok(json!({}));
        }
        if record.spec != old.spec {
            let (mut faults, before) = (self.faults(record)?, self.faults(&old)?);
            faults.retain(|fault| !before.contains(fault));
            refuse_faults(record, faults)?;
        }
        if record.id != old.id {
            self.refuse_a_taken_id(&record.id)?;
        }
        if record.path == source && record.state() != old.state() && self.folder_of(record)? != self.folder_of(&old)? {
            record.path = format!("{}/{}", self.folder_of(record)?, source.rsplit('/').next().unwrap_or_default());
        }
        record.metadata["id"] = record.id.as_str().into();
        if !keeps_its_time {
            record.metadata["updated"] = self.now().into();
        }
        let edited = document::rewrite(&text, record).ok_or_else(|| {
            Error::new(format!(
                "The YAML of {source} cannot take this change without being rewritten. Edit it by hand."
            ))
        })?;
        if record.path != source {
            refuse_a_taken_path(&record.path)?;
            self.remove_file(&source)?;
        }
        self.write_file(&record.path, edited)?;
        record.source = Some(record.path.clone());
        Ok(differences(&old.spec, &record.spec))
    }

    /// Sets the state if the machine allows it, and gives the one before. The record still has to be saved.
    pub fn transition(&self, record: &mut Record, to: &str) -> Result<String> {
        let (machine, from) = (self.machine(&record.kind)?, record.state().to_owned());
        let targets = machine.targets(&from);
        if !targets.contains(&to) {
            let allowed = if targets.is_empty() { "none, since it is terminal".into() } else { targets.join(", ") };
            let what = format!("{} cannot go from \"{from}\" to \"{to}\"", record.id);
            return Err(Error::new(format!("{what}. The transitions allowed from \"{from}\": {allowed}.")));
        }
        record.set("state", to);
        Ok(from)
    }

    /// Logs what the caller has done to a record.
    pub fn log(&mut self, event: &str, subject: &Record, summary: impl Into<String>, details: Value) -> Result<Record> {
        self.log_as(None, (event, subject), summary.into(), details)
    }

    /// As `log`, in the name of an actor that the caller speaks for.
    pub fn log_as(
        &mut self,
        actor: Option<&str>,
        (event, subject): (&str, &Record),
        summary: String,
        details: Value,
    ) -> Result<Record> {
        let spec = json!({ "event_type": event, "timestamp": null, "summary": summary, "subject": subject.id,
            "subject_kind": subject.kind, "actor": actor, "details": details });
        // Not checked, so that a project whose schema lacks one of our event types can still be changed.
        let draft = self.log_draft(spec);
        self.write_new(draft)
    }

    /// Checks and writes a log entry. It is the caller's and is dated now, unless it says otherwise.
    pub fn log_entry(&mut self, spec: Value) -> Result<Record> {
        let draft = self.log_draft(spec);
        self.create(draft)
    }

    fn log_draft(&self, mut spec: Value) -> Draft {
        if spec["timestamp"].is_null() {
            spec["timestamp"] = time::format(self.next_time()).into();
        }
        if spec["actor"].is_null() {
            spec["actor"] = self.actor().into();
        } else if spec["actor"] != self.actor() {
            spec["recorded_by"] = self.actor().into();
        }
        let event = spec["event_type"].as_str().unwrap_or_default().to_owned();
        Draft::new("LogEntry", spec).slug(event)
    }

    /// Now, or just after the latest record, so that no two have the same time.
    fn next_time(&self) -> i64 {
        let (now, last) = (self.now_ms(), self.index.last_time);
        if (now..now + MOST_LEAD).contains(&last) { last + 1 } else { now }
    }

    /// Writes any file, and keeps the index in step.
    pub fn write_file(&mut self, path: impl AsRef<str>, content: impl AsRef<[u8]>) -> Result<()> {
        self.has_written = true;
        files::write(path.as_ref(), &content)?;
        self.index.replace(&tidy(path.as_ref()), Some(content.as_ref()))
    }

    pub fn remove_file(&mut self, path: impl AsRef<str>) -> Result<()> {
        self.has_written = true;
        files::remove(path.as_ref())?;
        self.index.replace(&tidy(path.as_ref()), None)
    }

    fn refuse_a_taken_id(&self, id: &str) -> Result<()> {
        let other = self.with_id(id)?.pop();
        other.map_or(Ok(()), |other| Err(Error::new(format!("{id} already exists, in {}.", other.path))))
    }
}

fn refuse_a_taken_path(path: &str) -> Result<()> {
    files::read(path)?.map_or(Ok(()), |_| Err(Error::new(format!("{path} already exists. Move that file away."))))
}

fn refuse_faults(record: &Record, faults: Vec<String>) -> Result<()> {
    if faults.is_empty() { Ok(()) } else { Err(refusal(format!("{} schema validation failed", record.kind), faults)) }
}

fn differences(old: &Value, new: &Value) -> Value {
    let shown = |value: &Value| match value.as_str().and_then(|text| text.char_indices().nth(LONGEST_LOGGED_VALUE)) {
        Some((end, _)) => format!("{}…", &value.as_str().unwrap_or_default()[..end]).into(),
        None => value.clone(),
    };
    let fields: BTreeSet<_> = [old, new].into_iter().filter_map(Value::as_object).flat_map(Map::keys).collect();
    let changed = fields.into_iter().filter(|field| old[field] != new[field]);
    changed.map(|field| (field.as_str(), json!({ "from": shown(&old[field]), "to": shown(&new[field]) }))).collect()
}
