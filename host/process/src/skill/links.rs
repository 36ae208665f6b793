//! Checks what the slices of a process say about each other.

use std::collections::{BTreeMap, BTreeSet};

use super::slice::Draft;
use crate::expression::identifier;
use crate::facts::{FactSpec, quote};
use crate::{Action, Problem, SourceFile, names};

/// Reports slices with one name, and drops a folder's name as an alias where a slice goes by it.
pub fn check_names(drafts: &mut [Draft<'_>], problems: &mut Vec<Problem>) {
    let taken: Vec<_> = drafts.iter().map(|draft| (draft.slice.name.clone(), draft.file)).collect();
    for (index, draft) in drafts.iter_mut().enumerate() {
        if let Some((name, file)) = taken[..index].iter().find(|(name, _)| names::same(name, &draft.slice.name)) {
            let message = format!("The slice in {file} is also called {}.", quote(name));
            problems.push(Problem::error(draft.file, draft.name_line, message, "Rename one of them."));
        }
        let others = || taken.iter().filter(|(_, file)| *file != draft.file);
        draft.slice.aliases.retain(|alias| !others().any(|(name, _)| names::same(name, alias)));
    }
}

/// Fills in each slice's `not_by` with proper names. `unread` are folders whose problems are already reported.
pub fn resolve_not_by(drafts: &mut [Draft<'_>], unread: &[&str], problems: &mut Vec<Problem>) {
    for index in 0..drafts.len() {
        for (written, line) in std::mem::take(&mut drafts[index].not_by) {
            let slices = || drafts.iter().map(|draft| &draft.slice);
            if let Some(name) = slices().find(|slice| slice.is_called(&written)).map(|slice| slice.name.clone()) {
                drafts[index].slice.not_by.push(name);
            } else if !unread.iter().any(|folder| names::same(folder, &written)) {
                let hint = names::did_you_mean(&written, slices().map(|slice| slice.name.as_str()));
                let message = format!("not-by names {}, which is not a slice of this process.{hint}", quote(&written));
                let fix = "List slices, not roles or actors, like not-by: [propose, revise].";
                problems.push(Problem::error(drafts[index].file, line, message, fix));
            }
        }
    }
}

/// Reports facts that an expression cannot tell apart, since an actor's could then hide one that automation set.
pub fn check_fact_spellings(drafts: &[Draft<'_>], files: &[SourceFile], problems: &mut Vec<Problem>) {
    let mut first = BTreeMap::<String, (&str, &str)>::new();
    for draft in drafts {
        let Draft { slice, file, externals, .. } = draft;
        let handed = slice.facts.iter().chain(externals.iter().flat_map(|it| &it.facts)).map(|fact| &fact.name);
        let set = slice.scenarios.iter().flat_map(|scenario| &scenario.set).map(|(name, _)| name);
        let kept = slice.jobs.iter().filter_map(|job| match &job.action {
            Action::Tool { keep_as, .. } => keep_as.as_ref(),
            _ => None,
        });
        for name in handed.chain(kept).chain(set).collect::<BTreeSet<_>>() {
            let (other, place) = *first.entry(identifier(name).collect()).or_insert((name, file));
            if other != name {
                let mut lines = files.iter().filter(|it| it.path == *file).flat_map(|it| it.text.lines());
                let line = lines.position(|line| line.contains(name.as_str())).map_or(1, |index| index + 1);
                let message =
                    format!("Expressions cannot tell the fact {} from {} in {place}.", quote(name), quote(other));
                problems.push(Problem::error(file, line, message, "Spell them alike, or rename one of them."));
            }
        }
    }
}

pub fn gather_externals(drafts: &[Draft<'_>], problems: &mut Vec<Problem>) -> BTreeMap<String, Vec<FactSpec>> {
    let owners: BTreeMap<_, _> =
        drafts.iter().flat_map(|draft| draft.slice.publishes().map(|event| (event, &draft.slice.name))).collect();
    let mut externals = BTreeMap::<String, Vec<FactSpec>>::new();
    for draft in drafts {
        for external in &draft.externals {
            let event = &external.event;
            let mut report = |message, fix| problems.push(Problem::error(draft.file, external.line, message, fix));
            if let Some(owner) = owners.get(event.as_str()) {
                let message = format!("\"{event}\" cannot be external, as the slice \"{owner}\" publishes it.");
                report(message, "Give the outside an event of its own, and wait for {any: [one, other]}.");
            }
            let facts = externals.entry(event.clone()).or_default();
            if facts.is_empty() {
                facts.clone_from(&external.facts);
            } else if !external.facts.is_empty() {
                report(format!("The facts of \"{event}\" are declared twice."), "Declare them in one slice only.");
            }
        }
    }
    externals
}
