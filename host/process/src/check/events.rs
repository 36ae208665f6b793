//! Events that nothing publishes, slices that never open, and prompts that name other events than their model.

use std::collections::BTreeSet;

use super::links::Links;
use super::{Checker, Fault};
use crate::engine::RUN_CANCELLED;
use crate::names::{did_you_mean, kebab};
use crate::outcome::Header;
use crate::{Kind, Slice};

pub(super) fn check(checker: &mut Checker<'_>, links: &Links<'_>) {
    let process = checker.process;
    let published: BTreeSet<&str> =
        process.slices.iter().flat_map(Slice::publishes).chain(links.unasked.iter().copied()).collect();
    for slice in &process.slices {
        let given = slice.scenarios.iter().flat_map(|scenario| &scenario.given).map(String::as_str);
        let lacking: BTreeSet<&str> = slice.listens_to().chain(given).filter(|it| !published.contains(it)).collect();
        let opens = links.reach.opens(slice);
        for event in &lacking {
            unpublished(checker, slice, event, &published, opens);
        }
        // The loader has spoken of a slice with no trigger.
        if !opens && lacking.is_empty() && !slice.triggers.is_empty() {
            unreachable(checker, slice, links);
        }
        compare_prompt(checker, slice);
    }
}

fn unpublished(checker: &mut Checker<'_>, slice: &Slice, event: &str, published: &BTreeSet<&str>, opens: bool) {
    let line = slice.written.given.iter().find(|(given, _)| given == event).map_or(slice.written.line, |it| it.1);
    let so = if opens { "" } else { ", so the slice is unreachable" };
    let (why, fix) = match event {
        RUN_CANCELLED => (format!("which opens no slice{so}."), "Remove it: a cancelled run does nothing more."),
        _ => (
            format!("which nothing publishes{so}.{}", did_you_mean(event, published.iter().copied())),
            "Correct the name, have a slice publish it, or declare it as external if it comes from outside.",
        ),
    };
    checker.find(
        Fault::UnpublishedEvent,
        (slice, line),
        format!("\"{}\" waits for \"{event}\", {why}", slice.name),
        fix,
    );
}

fn unreachable(checker: &mut Checker<'_>, slice: &Slice, links: &Links<'_>) {
    let mut items = slice.triggers.iter().flat_map(|trigger| &trigger.events);
    let Some(item) = items.find(|item| !links.reach.has(item)) else { return };
    let owners: BTreeSet<&str> =
        item.iter().flat_map(|event| checker.process.owners(event)).map(|owner| owner.name.as_str()).collect();
    let message = format!(
        "\"{}\" is unreachable: it waits for \"{}\", which comes only from \"{}\", and no run gets there.",
        slice.name,
        item.join("\" or \""),
        Vec::from_iter(owners).join("\" or \"")
    );
    let fix = "Have a slice that a run can reach publish the event, or remove this one.";
    checker.find(Fault::Unreachable, (slice, slice.written.line), message, fix);
}

/// An agent follows the prompt, and the host follows the model.
fn compare_prompt(checker: &mut Checker<'_>, slice: &Slice) {
    let Some(file) = &slice.written.prompt else { return };
    let (header, _) = Header::split(checker.text(file));
    // An export gives a view a made-up event to publish.
    let publishes = header.publishes.as_deref().filter(|_| slice.kind != Kind::View).unwrap_or_default();
    let publishes = publishes.split(['|', ',', '\n', '[', ']', '"']).map(kebab).filter(|it| !it.is_empty()).collect();
    let given = slice.scenarios.iter().flat_map(|scenario| &scenario.given).map(String::as_str);
    let claims: [(&str, &str, Vec<String>, BTreeSet<&str>); 2] = [
        ("triggers_on_event", "opens on", header.triggers, slice.listens_to().chain(given).collect()),
        ("publishes_event", "publishes", publishes, slice.outcomes().collect()),
    ];
    for (key, verb, stated, real) in claims {
        let line = checker.line_with(file, 1, key);
        for event in stated.iter().filter(|event| !real.is_empty() && !real.contains(event.as_str())) {
            let real = Vec::from_iter(real.iter().copied()).join("\", \"");
            let message =
                format!("The prompt says that \"{}\" {verb} \"{event}\", but the model has \"{real}\".", slice.name);
            let fix = "Use the model's name here and in the prompt's text, or export both again.";
            checker.find(Fault::NamesDisagree, (slice, line), message, fix).problem.file.clone_from(file);
        }
    }
}
