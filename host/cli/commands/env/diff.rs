use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Value, json};
use stagehost_runtime::{Change, Difference, Environments};

use crate::output::{Answer, one_line, print, tell};
use crate::progress::Task;

const WIDTH: usize = 200;

pub fn execute(all: &Environments, (one, other): (&str, &str), as_json: bool) -> Result<Answer> {
    let task = Task::begin(format_args!("Comparing {one} and {other}"));
    let found = all.difference((one, other), 0..usize::MAX, true)?;
    drop(task);
    let Difference { differ, summary, git_objects, changes } = &found;
    if as_json {
        print(json!(found))?;
    } else if *differ {
        changes.iter().flat_map(lines).try_for_each(|line| print(one_line(&line, WIDTH)))?;
        let objects = match (git_objects.added, git_objects.removed) {
            (0, 0) => String::new(),
            (added, removed) => format!("; Git objects: {added} added, {removed} removed"),
        };
        let (inserted, deleted, updated) = (summary.inserted, summary.deleted, summary.updated);
        print(format_args!("{inserted} inserted, {deleted} deleted, {updated} updated{objects}"))?;
    } else {
        tell(format_args!("{one} and {other} are the same."));
    }
    Ok(if *differ { Answer::No } else { Answer::Yes })
}

fn mark_of(change: &Change) -> char {
    match (&change.before, &change.after) {
        (None, _) => '+',
        (_, None) => '-',
        _ => '~',
    }
}

fn lines(change: &Change) -> Vec<String> {
    let Change { kind, owner, key, before, after } = change;
    let owner = owner.as_ref().map(|owner| format!("{owner} ")).unwrap_or_default();
    let mut lines = vec![format!("{} {owner}{kind} {key}", mark_of(change))];
    match (before, after) {
        (Some(before), Some(after)) => compare("", before, after, &mut lines),
        _ => lines.extend(before.as_ref().or(after.as_ref()).map(|only| format!("    {only}"))),
    }
    lines
}

fn compare(path: &str, before: &Value, after: &Value, lines: &mut Vec<String>) {
    match (before, after) {
        _ if before == after => {}
        (Value::Object(old), Value::Object(new)) => {
            for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
                compare(format!("{path}.{name}").trim_start_matches('.'), &before[name], &after[name], lines);
            }
        }
        (Value::Array(old), Value::Array(new)) => {
            for index in 0..old.len().max(new.len()) {
                compare(&format!("{path}[{index}]"), &before[index], &after[index], lines);
            }
        }
        _ => {
            let [before, after] = [before, after].map(|value| one_line(&value.to_string(), WIDTH / 3));
            lines.push(format!("    {path}{}{before} -> {after}", if path.is_empty() { "" } else { ": " }));
        }
    }
}
