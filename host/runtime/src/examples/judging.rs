//! Compares what a step has led to with what it expects.

use std::path::Path;

use serde_json::Value;
use stagehost_process::example::{Expectation, Step, difference};
use stagehost_process::expression::{Scope, Template};
use stagehost_process::run::{Run, Stage};
use stagehost_process::{Facts, names};
use stagehost_sandbox::kept_file;
use stagehost_store::View;

use super::Failure;
use crate::project::read_text;
use crate::{Reply, Result};

pub(super) struct Aftermath<'a> {
    pub step: &'a Step,
    pub reply: Reply,
    pub before: Run,
    pub run: Run,
    /// Those that the step has set off.
    pub events: Vec<String>,
    pub names: Facts,
    pub now: i64,
    pub view: &'a dyn View,
    pub root: &'a Path,
}

impl Aftermath<'_> {
    /// A refusal or a failed run is a failure unless the step expects it.
    pub(super) fn failures(&self) -> Result<Vec<Failure>> {
        let expects = |test: fn(&Expectation) -> bool| self.step.expected.iter().any(|(_, it)| test(it));
        if let Some(why) = self.refusal().filter(|_| !expects(|it| matches!(it, Expectation::Refused(_)))) {
            return Ok(vec![Failure::new(
                self.step.line,
                "the step",
                "that it is accepted",
                format!("refused: {why}"),
            )]);
        }
        let foresees_failure = expects(|it| match it {
            Expectation::Status(status) => status == "failed",
            other => matches!(other, Expectation::Reason(_)),
        });
        if let Some(why) = reason(&self.run).filter(|why| !foresees_failure && reason(&self.before) != Some(why)) {
            return Ok(vec![Failure::new(self.step.line, "the run", "that it goes on", format!("failed: {why}"))]);
        }
        self.step.expected.iter().filter_map(|(line, expected)| self.compare(*line, expected).transpose()).collect()
    }

    fn compare(&self, line: usize, expected: &Expectation) -> Result<Option<Failure>> {
        let unless = |holds: bool, what: &str, expected: String, got: String| {
            (!holds).then(|| Failure::new(line, what, expected, got))
        };
        let has_words = |text: &str, words: &str| text.to_lowercase().contains(&words.to_lowercase());
        let list = |items: &[String]| format!("[{}]", items.join(", "));
        Ok(match expected {
            Expectation::Refused(words) => {
                let why = self.refusal();
                let expected =
                    if words.is_empty() { "a refusal".to_owned() } else { format!("a refusal with \"{words}\"") };
                let got = why.as_ref().map_or("accepted".to_owned(), |why| format!("refused: {why}"));
                unless(why.is_some_and(|why| has_words(&why, words)), "the step", expected, got)
            }
            Expectation::Reason(words) => {
                let why = reason(&self.run);
                let got = why.map_or_else(|| self.status(), |why| format!("failed: {why}"));
                unless(
                    why.is_some_and(|why| has_words(why, words)),
                    "the run",
                    format!("a failure with \"{words}\""),
                    got,
                )
            }
            Expectation::Events(events) => unless(*events == self.events, "events", list(events), list(&self.events)),
            Expectation::Status(status) => unless(*status == self.status(), "status", status.clone(), self.status()),
            Expectation::Open(slices) => {
                let open: Vec<String> = self.run.open().map(|opening| opening.slice.clone()).collect();
                let covers =
                    |all: &[String], some: &[String]| some.iter().all(|it| all.iter().any(|one| names::same(one, it)));
                unless(covers(&open, slices) && covers(slices, &open), "open slices", list(slices), list(&open))
            }
            Expectation::Fact(name, value) => {
                let facts = &self.run.facts;
                let got =
                    facts.get(name).or_else(|| facts.iter().find(|(own, _)| names::same(own, name)).map(|it| it.1));
                self.compare_template(line, &format!("fact {name}"), value, got.unwrap_or(&Value::Null))
            }
            Expectation::Result(value) => self.compare_template(line, "result", value, &self.reply.body),
            Expectation::File(path, value) => {
                let text = self.file(path)?;
                let json =
                    text.as_deref().filter(|_| !value.is_string()).and_then(|text| serde_json::from_str(text).ok());
                compare_values(line, &format!("file {path}"), value, &json.unwrap_or_else(|| text.into()))
            }
        })
    }

    fn compare_template(&self, line: usize, what: &str, expected: &Template, got: &Value) -> Option<Failure> {
        match expected.render(Scope { facts: &self.names, args: None, now: self.now }) {
            Ok(expected) => compare_values(line, what, &expected, got),
            Err(why) => Some(Failure::new(line, what, why, got.to_string())),
        }
    }

    fn status(&self) -> String {
        if self.run.has_started() || self.run.cancelled { self.run.status().to_string() } else { "not started".into() }
    }

    fn refusal(&self) -> Option<String> {
        let error = &self.reply.body["error"];
        let words = error.as_str().or(error["message"].as_str());
        self.reply.is_error.then(|| words.map_or_else(|| self.reply.text(), String::from))
    }

    fn file(&self, path: &str) -> Result<Option<String>> {
        Ok(match self.view.get(&kept_file::key(path))? {
            Some(kept) => kept_file::content(&kept).map(|bytes| String::from_utf8_lossy(bytes).into_owned()),
            // A failure shows the text, so hidden files such as `.env` stay out of it.
            None if path.split('/').any(|part| part.starts_with('.')) => None,
            None => read_text(self.root, path).unwrap_or_else(|problem| Some(problem.message)),
        })
    }
}

fn compare_values(line: usize, what: &str, expected: &Value, got: &Value) -> Option<Failure> {
    let shown = |value: &Value| if value.is_null() { "nothing".to_owned() } else { value.to_string() };
    let (path, expected, got) = difference(expected, got)?;
    let what = if path.is_empty() { what.to_owned() } else { format!("{what}, at {}", &path[1..]) };
    Some(Failure::new(line, what, shown(expected), shown(got)))
}

fn reason(run: &Run) -> Option<&String> {
    run.openings.iter().find_map(|opening| if let Stage::Failed { why } = &opening.stage { Some(why) } else { None })
}
