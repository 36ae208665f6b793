use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Value, json};
use stagehost_runtime::{Change, Environments};

use crate::output::{Answer, one_line, print, tell};

const WIDTH: usize = 200;

pub fn execute(all: &Environments, (one, other): (&str, &str), as_json: bool) -> Result<Answer> {
    let (mut changes, mut objects) = (Vec::new(), [0, 0]);
    all.diff(one, other, &mut |change| {
        // There are many, and the refs say what they amount to.
        match change.kind {
            "object" => objects[usize::from(change.after.is_none())] += 1,
            _ => changes.push(change),
        }
        Ok(())
    })?;
    let count = |mark: char| changes.iter().filter(|change| mark_of(change) == mark).count();
    let ([added, removed], differ) = (objects, !changes.is_empty() || objects != [0, 0]);
    let (inserted, deleted, updated) = (count('+'), count('-'), count('~'));
    if as_json {
        let (summary, objects) = (
            json!({ "inserted": inserted, "deleted": deleted, "updated": updated }),
            json!({ "added": added, "removed": removed }),
        );
        print(json!({ "differ": differ, "summary": summary, "gitObjects": objects, "changes": changes }))?;
    } else if differ {
        changes.iter().flat_map(lines).try_for_each(|line| print(one_line(&line, WIDTH)))?;
        let objects =
            if objects == [0, 0] { String::new() } else { format!("; Git objects: {added} added, {removed} removed") };
        print(format_args!("{inserted} inserted, {deleted} deleted, {updated} updated{objects}"))?;
    } else {
        tell(format_args!("{one} and {other} are the same."));
    }
    Ok(if differ { Answer::No } else { Answer::Yes })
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
