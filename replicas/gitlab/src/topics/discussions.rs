//! Threads. A discussion is the notes that have its id.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use stagehost_replica_kit::{Error, Param, Response, Result, records};

use super::Kind;
use super::notes::{self, BODY, NOTE, Note, Resolution};
use crate::issues::{ISSUE, Issue};
use crate::lists::{self, PAGE};
use crate::merge_requests::{MERGE_REQUEST as REQUEST, MergeRequest};
use crate::scope::{Level, Scope};
use crate::{Call, Route, missing, refused};

const THREAD: &[Param] = &[Param::text("discussion_id").required()];
const RESOLVED: &[Param] = &[Param::boolean("resolved").required()];
const OLDEST_FIRST: &[Param] = &[Param::choice("sort", &["asc"]).unlisted()];
const POSITION: &[Param] = &[Param::object("position")
    .doc("A line of the diff: position_type (text), the shas of diff_refs, old_path, new_path, new_line or old_line.")];

const ALL: &str = in_merge_request!("/discussions");
const ONE: &str = in_merge_request!("/discussions/{discussion_id}");
const REPLIES: &str = in_merge_request!("/discussions/{discussion_id}/notes");
const REPLY: &str = in_merge_request!("/discussions/{discussion_id}/notes/{note_id}");
const ALL_ON_ISSUE: &str = in_project!("/issues/{issue_iid}/discussions");
const ONE_ON_ISSUE: &str = in_project!("/issues/{issue_iid}/discussions/{discussion_id}");
const REPLIES_ON_ISSUE: &str = in_project!("/issues/{issue_iid}/discussions/{discussion_id}/notes");

pub const ROUTES: &[Route] = &[
    Route::get("list_merge_request_discussions", ALL, &[REQUEST, OLDEST_FIRST, PAGE], list::<MergeRequest>)
        .tool("Lists a merge request's threads and single comments, oldest first."),
    Route::post("create_merge_request_discussion", ALL, &[REQUEST, BODY, POSITION], create::<MergeRequest>)
        .tool("Starts a thread on a merge request."),
    Route::get("get_merge_request_discussion", ONE, &[REQUEST, THREAD], get::<MergeRequest>),
    Route::put("resolve_merge_request_discussion", ONE, &[REQUEST, THREAD, RESOLVED], resolve)
        .tool("Resolves or reopens a thread."),
    Route::post("create_merge_request_discussion_note", REPLIES, &[REQUEST, THREAD, BODY], reply::<MergeRequest>)
        .tool("Replies in a thread."),
    Route::get("get_merge_request_note", REPLY, &[REQUEST, THREAD, NOTE], notes::get::<MergeRequest>),
    Route::put("update_merge_request_note", REPLY, &[REQUEST, THREAD, NOTE, BODY], notes::update::<MergeRequest>),
    Route::delete("delete_merge_request_note", REPLY, &[REQUEST, THREAD, NOTE], notes::delete::<MergeRequest>),
    Route::get("list_issue_notes", ALL_ON_ISSUE, &[ISSUE, OLDEST_FIRST, PAGE], list::<Issue>),
    Route::post("create_issue_note", ALL_ON_ISSUE, &[ISSUE, BODY], create::<Issue>),
    Route::get("get_issue_note", ONE_ON_ISSUE, &[ISSUE, THREAD], get::<Issue>),
    Route::post("create_issue_note", REPLIES_ON_ISSUE, &[ISSUE, THREAD, BODY], reply::<Issue>),
];

/// It has a note at least.
fn thread<K: Kind>(call: &Call, item: &K) -> Result<Vec<Note>> {
    let mut notes = notes::all(item)?;
    notes.retain(|note| note.discussion == call.str("discussion_id"));
    if notes.is_empty() { Err(missing("Discussion")) } else { Ok(notes) }
}

fn show<K: Kind>(scope: &Scope, item: &K, thread: &[Note]) -> Result<Value> {
    let notes = thread.iter().map(|note| note.show(scope, item)).collect::<Result<Value>>()?;
    let first = &thread[0];
    Ok(json!({
        "id": first.discussion, "individual_note": !first.is_threaded, "resolvable": first.is_threaded,
        "resolved": first.resolution.is_some(), "notes": notes,
    }))
}

fn list<K: Kind>(call: &Call) -> Result<Response> {
    let (scope, item) = K::of(call)?;
    let mut by_id: BTreeMap<String, Vec<Note>> = BTreeMap::new();
    for note in notes::all(&item)? {
        by_id.entry(note.discussion.clone()).or_default().push(note);
    }
    let mut threads: Vec<_> = by_id.into_values().collect();
    threads.sort_by_key(|thread| thread[0].id);
    lists::of(call, threads, |thread| show(&scope, &item, thread))
}

fn get<K: Kind>(call: &Call) -> Result<Response> {
    let (scope, item) = K::of(call)?;
    show(&scope, &item, &thread(call, &item)?).map(Response::ok)
}

fn create<K: Kind>(call: &Call) -> Result<Response> {
    let (scope, mut item) = K::of(call)?;
    let position = call.get("position").cloned();
    position.iter().try_for_each(|position| check_position(&scope, position))?;
    let note = Note { is_threaded: true, position, ..Note::on(call, &scope, &mut item)? };
    records::save(&note)?;
    show(&scope, &item, &[note]).map(Response::created)
}

/// The line has to be in the file, on the side of the diff that it is said to be on.
fn check_position(scope: &Scope, position: &Value) -> Result<()> {
    let wrong = |why: String| Error::invalid("position", format!("position: {why}"));
    let sides = [("new_line", "new_path", "head_sha"), ("old_line", "old_path", "base_sha")];
    let mut given = sides.into_iter().filter(|(line, ..)| !position[line].is_null()).peekable();
    given.peek().ok_or_else(|| wrong("new_line or old_line is missing".into()))?;
    for (line, path, sha) in given {
        let text = |key: &str| position[key].as_str().ok_or_else(|| wrong(format!("{key} is missing")));
        let commit = scope.repository.resolve(text(sha)?)?.ok_or_else(|| wrong(format!("{sha} is no commit")))?;
        let entry = scope.repository.entry(&commit, text(path)?)?;
        let file = entry.map(|entry| scope.repository.blob(&entry.id)).transpose()?.flatten();
        let file = file.ok_or_else(|| wrong(format!("{path} is no file at {sha}")))?;
        let lines = file.split_inclusive(|byte| *byte == b'\n').count() as u64;
        let number = position[line].as_u64().or_else(|| position[line].as_str()?.parse().ok());
        number
            .filter(|it| (1..=lines).contains(it))
            .ok_or_else(|| wrong(format!("{line} must be from 1 to {lines}")))?;
    }
    Ok(())
}

fn reply<K: Kind>(call: &Call) -> Result<Response> {
    let (scope, mut item) = K::of(call)?;
    let first = Note { is_threaded: true, ..thread(call, &item)?.swap_remove(0) };
    records::save(&first)?;
    let Note { discussion, position, resolution, .. } = first;
    let note = Note { is_threaded: true, discussion, position, resolution, ..Note::on(call, &scope, &mut item)? };
    records::save(&note)?;
    note.show(&scope, &item).map(Response::created)
}

fn resolve(call: &Call) -> Result<Response> {
    let (scope, request) = MergeRequest::of(call)?;
    let mut notes = thread(call, &request)?;
    if ![request.topic.author, notes[0].author].contains(&scope.user.id) {
        scope.need(Level::DEVELOPER, "resolve another's thread")?;
    }
    if !notes[0].is_threaded {
        return Err(refused("A single comment cannot be resolved. Only a thread can."));
    }
    let resolution = notes[0].resolution.unwrap_or(Resolution { by: Some(scope.user.id), at: scope.now });
    for note in &mut notes {
        note.resolution = call.is("resolved").then_some(resolution);
        records::save(note)?;
    }
    show(&scope, &request, &notes).map(Response::ok)
}
