//! Changed files, as JSON and as text.

use serde_json::{Value, json};
use stagehost_replica_kit::git::{self, Diff, FileDiff, Window};
use stagehost_replica_kit::{Error, Response, Result};

use crate::Call;
use crate::scope::Scope;
use crate::shapes::in_url;

pub const MOST_FILES: Window = Window { skip: 0, limit: 300 };
pub const MEDIA_TYPE: &str = "application/vnd.github.diff";

/// Whether the `Accept` header asks for a diff in place of JSON.
pub fn is_asked_for(call: &Call) -> Result<bool> {
    match call.accept.contains(".patch") {
        true => Err(Error::new(415, format!("The patch media type is not supported. Ask for {MEDIA_TYPE}."))),
        false => Ok(call.accept.contains(".diff")),
    }
}

pub fn as_text(diff: &Diff) -> Result<Response> {
    if diff.total_files > MOST_FILES.limit {
        return Err(Error::new(
            406,
            "The diff exceeded the maximum number of files (300). List the files, or fetch with git.",
        ));
    }
    Ok(Response::bytes(&format!("{MEDIA_TYPE}; charset=utf-8"), git::unified(&diff.files)))
}

/// `commit` is the one whose change it is.
pub fn show(here: &Scope, file: &FileDiff, commit: &str) -> Value {
    let Some(entry) = file.new.as_ref().or(file.old.as_ref()) else { return Value::Null };
    let status = match (&file.old, &file.new) {
        (None, _) => "added",
        (_, None) => "removed",
        (Some(old), _) if old.path != entry.path => "renamed",
        _ => "modified",
    };
    let path = in_url(&entry.path);
    let mut shown = json!({
        "filename": entry.path, "status": status, "sha": entry.id, "additions": file.additions,
        "deletions": file.deletions, "changes": file.additions + file.deletions,
        "blob_url": format!("{}/blob/{commit}/{path}", here.html),
        "raw_url": format!("{}/raw/{commit}/{path}", here.html),
        "contents_url": format!("{}/contents/{path}?ref={commit}", here.url),
    });
    if let Some(old) = file.old.as_ref().filter(|_| status == "renamed") {
        shown["previous_filename"] = old.path.as_str().into();
    }
    if let Some(patch) = file.patch.as_deref().filter(|patch| !patch.is_empty()) {
        shown["patch"] = patch.strip_suffix('\n').unwrap_or(patch).into();
    }
    shown
}
