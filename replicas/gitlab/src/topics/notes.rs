//! Comments on issues and merge requests.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Order, Record, pad};
use stagehost_replica_kit::{Param, Response, Result, Time};

use super::Kind;
use crate::issues::{ISSUE, Issue};
use crate::lists::{self, PAGE, SORT};
use crate::merge_requests::{MERGE_REQUEST, MergeRequest};
use crate::scope::{Level, Scope};
use crate::{Call, Route, joined, missing};

pub const BODY: &[Param] = &[Param::text("body").required().at_most(1_000_000), lists::never("internal")];
pub const NOTE: &[Param] = &[Param::integer("note_id").required()];
const ORDER: &[Param] = &[Param::choice("order_by", &["created_at", "updated_at"]).unlisted(), SORT];

const ON_ISSUE: &str = in_project!("/issues/{issue_iid}/notes");
const ONE_ON_ISSUE: &str = in_project!("/issues/{issue_iid}/notes/{note_id}");
const ON_REQUEST: &str = in_merge_request!("/notes");
const ONE_ON_REQUEST: &str = in_merge_request!("/notes/{note_id}");

pub const ROUTES: &[Route] = &[
    Route::get("list_issue_notes", ON_ISSUE, &[ISSUE, ORDER, PAGE], list::<Issue>)
        .tool("Lists an issue's comments, newest first."),
    Route::get("get_issue_note", ONE_ON_ISSUE, &[ISSUE, NOTE], get::<Issue>).tool("Gets a comment on an issue."),
    Route::post("create_issue_note", ON_ISSUE, &[ISSUE, BODY], create::<Issue>).tool("Comments on an issue."),
    Route::put("update_issue_note", ONE_ON_ISSUE, &[ISSUE, NOTE, BODY], update::<Issue>)
        .tool("Edits a comment on an issue."),
    Route::delete("delete_issue_note", ONE_ON_ISSUE, &[ISSUE, NOTE], delete::<Issue>)
        .tool("Deletes a comment on an issue."),
    Route::get("list_merge_request_notes", ON_REQUEST, &[MERGE_REQUEST, ORDER, PAGE], list::<MergeRequest>)
        .tool("Lists a merge request's comments, newest first."),
    Route::get("get_merge_request_note", ONE_ON_REQUEST, &[MERGE_REQUEST, NOTE], get::<MergeRequest>)
        .tool("Gets a comment on a merge request."),
    Route::post("create_merge_request_note", ON_REQUEST, &[MERGE_REQUEST, BODY], create::<MergeRequest>)
        .tool("Comments on a merge request."),
    Route::put("update_merge_request_note", ONE_ON_REQUEST, &[MERGE_REQUEST, NOTE, BODY], update::<MergeRequest>)
        .tool("Edits a comment on a merge request."),
    Route::delete("delete_merge_request_note", ONE_ON_REQUEST, &[MERGE_REQUEST, NOTE], delete::<MergeRequest>)
        .tool("Deletes a comment on a merge request."),
];

#[derive(Default, Serialize, Deserialize)]
pub struct Note {
    pub id: u64,
    /// See [`shelf`].
    pub shelf: String,
    pub author: u64,
    pub body: String,
    pub is_system: bool,
    pub discussion: String,
    /// It is part of a thread, and so can be resolved.
    pub is_threaded: bool,
    /// The line of a diff that its thread is about.
    pub position: Option<Value>,
    pub resolution: Option<Resolution>,
    pub created_at: Time,
    pub updated_at: Time,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Resolution {
    pub by: Option<u64>,
    pub at: Time,
}

impl Record for Note {
    fn key(&self) -> String {
        format!("notes/{}/{}", self.shelf, pad(self.id))
    }

    fn places(&self) -> Vec<(String, String)> {
        let is_unresolved = self.is_threaded && self.resolution.is_none();
        is_unresolved.then(|| (format!("unresolved/{}", self.shelf), pad(self.id))).into_iter().collect()
    }
}

/// What the notes of one issue or merge request are kept under.
pub fn shelf<K: Kind>(id: u64) -> String {
    format!("{}/{}", K::PLURAL, pad(id))
}

/// Oldest first.
pub fn all<K: Kind>(item: &K) -> Result<Vec<Note>> {
    records::under(&format!("notes/{}/", shelf::<K>(item.topic().id)), Order::Rising).collect()
}

pub fn are_resolved<K: Kind>(item: &K) -> Result<bool> {
    Ok(records::count(&format!("unresolved/{}", shelf::<K>(item.topic().id)))? == 0)
}

/// The id of the discussion that this note begins.
pub fn discussion_of(note: u64) -> String {
    crate::sha256(format!("discussion {note}"))[..40].into()
}

impl Note {
    /// A comment on its own, which `item` counts. The caller stores it.
    pub fn on<K: Kind>(call: &Call, scope: &Scope, item: &mut K) -> Result<Self> {
        if item.topic().is_locked {
            scope.need(Level::GUEST, "comment where the discussion is locked")?;
        }
        let id = records::next("notes")?;
        item.topic_mut().notes += 1;
        item.touch(scope)?;
        Ok(Self {
            id,
            shelf: shelf::<K>(item.topic().id),
            author: scope.user.id,
            body: call.filled("body")?.into(),
            discussion: discussion_of(id),
            created_at: scope.now,
            updated_at: scope.now,
            ..Self::default()
        })
    }

    fn of<K: Kind>(call: &Call, item: &K) -> Result<Self> {
        let note = records::load(&format!("notes/{}/{}", shelf::<K>(item.topic().id), pad(call.id("note_id"))))?;
        let is_in_the_thread = |note: &Self| lists::allows(call, "discussion_id", &note.discussion);
        note.filter(is_in_the_thread).ok_or_else(|| missing("Note"))
    }

    fn to_change<K: Kind>(call: &Call, scope: &Scope, item: &K) -> Result<Self> {
        let note = Self::of(call, item)?;
        if note.author != scope.user.id {
            scope.need(Level::MAINTAINER, "change another's comment")?;
        }
        Ok(note)
    }

    pub fn show<K: Kind>(&self, scope: &Scope, item: &K) -> Result<Value> {
        let kind = self.is_threaded.then_some(if self.position.is_some() { "DiffNote" } else { "DiscussionNote" });
        let mut shown = json!({
            "id": self.id, "type": kind, "body": self.body, "author": scope.show_user(self.author)?,
            "created_at": self.created_at, "updated_at": self.updated_at, "system": self.is_system,
            "noteable_id": item.topic().id, "noteable_iid": item.topic().iid, "noteable_type": K::TYPE,
            "project_id": scope.project.id, "resolvable": self.is_threaded, "confidential": false, "internal": false,
        });
        if let Some(position) = &self.position {
            shown["position"] = position.clone();
        }
        if !self.is_threaded {
            return Ok(shown);
        }
        let resolution = json!({
            "resolved": self.resolution.is_some(), "resolved_at": self.resolution.map(|it| it.at),
            "resolved_by": scope.show_user(self.resolution.and_then(|it| it.by))?,
        });
        Ok(joined(shown, resolution))
    }
}

fn list<K: Kind>(call: &Call) -> Result<Response> {
    let (scope, item) = K::of(call)?;
    let mut notes = all(&item)?;
    if call.str("order_by") == "updated_at" {
        notes.sort_by_key(|note| note.updated_at);
    }
    lists::of(call, lists::sorted(call, notes), |note| note.show(&scope, &item))
}

pub fn get<K: Kind>(call: &Call) -> Result<Response> {
    let (scope, item) = K::of(call)?;
    Note::of(call, &item)?.show(&scope, &item).map(Response::ok)
}

fn create<K: Kind>(call: &Call) -> Result<Response> {
    let (scope, mut item) = K::of(call)?;
    let note = Note::on(call, &scope, &mut item)?;
    records::save(&note)?;
    note.show(&scope, &item).map(Response::created)
}

pub fn update<K: Kind>(call: &Call) -> Result<Response> {
    let (scope, item) = K::of(call)?;
    let note = Note::to_change(call, &scope, &item)?;
    let note = Note { body: call.filled("body")?.into(), updated_at: scope.now, ..note };
    records::save(&note)?;
    note.show(&scope, &item).map(Response::ok)
}

pub fn delete<K: Kind>(call: &Call) -> Result<Response> {
    let (scope, mut item) = K::of(call)?;
    let note = Note::to_change(call, &scope, &item)?;
    records::remove(&note)?;
    item.topic_mut().notes -= usize::from(!note.is_system);
    item.touch(&scope).map(|()| Response::empty(204))
}
