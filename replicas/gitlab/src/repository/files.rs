//! Files and folders.

use serde_json::json;
use stagehost_replica_kit::git::{self, Entry, Kind};
use stagehost_replica_kit::{Api, Args, Body, Error, Param, Response, Result};

use super::edits::{self, Action, COMMIT, Verb};
use super::{commit_at, is_empty, resolve};
use crate::lists::{self, PAGE};
use crate::scope::{PROJECT, Scope};
use crate::{Call, GitLab, Route, Tool, missing, refused, sha256};

const LARGEST_FILE: u64 = 8 << 20;
const CHARACTERS_AT_ONCE: usize = 100_000;

const FILE: &[Param] = &[PROJECT[0], Param::text("file_path").required()];
const REF: Param = Param::text("ref").doc("A branch, tag or commit.");
const FOLDER: &[Param] = &[REF, Param::text("path"), Param::boolean("recursive")];
const KNOWN: &[Param] = &[Param::text("last_commit_id").unlisted()];
const CONTENT: &[Param] = &[
    Param::text("content").required(),
    Param::choice("encoding", &["text", "base64"]),
    Param::boolean("execute_filemode").unlisted(),
];

const ONE: &str = in_project!("/repository/files/{file_path}");
const RAW: &str = in_project!("/repository/files/{file_path}/raw");

pub const ROUTES: &[Route] = &[
    Route::get("get_repository_tree", in_project!("/repository/tree"), &[PROJECT, FOLDER, PAGE], tree)
        .tool("Lists what is in a folder, folders first."),
    Route::get("get_repository_file", ONE, &[FILE, &[REF.required()]], get).tool("Gets a file, in Base64."),
    Route::get("get_raw_file", RAW, &[FILE, &[REF, lists::never("lfs")]], raw),
    Route::get("get_raw_blob", in_project!("/repository/blobs/{sha}/raw"), &[super::commits::SHA], raw_blob),
    Route::post("create_repository_file", ONE, &[FILE, COMMIT, CONTENT], |call| change(call, Verb::Create))
        .tool("Commits a new file."),
    Route::put("update_repository_file", ONE, &[FILE, COMMIT, CONTENT, KNOWN], |call| change(call, Verb::Update))
        .tool("Commits new content for a file."),
    Route::delete("delete_repository_file", ONE, &[FILE, COMMIT, KNOWN], |call| change(call, Verb::Delete))
        .tool("Commits the removal of a file."),
];

const PART: &[Param] = &[REF, Param::integer("offset").doc("In characters.")];
pub const READ_RAW: Tool = Tool::read("get_raw_file", "Reads a text file.", &[FILE, PART], read_text);

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn tree(call: &Call) -> Result<Response> {
    let (scope, path) = (Scope::of_code(call)?, call.str("path").trim_matches('/'));
    let entries = match resolve(&scope, call.str("ref"))? {
        Some(commit) => scope.repository.entries(&commit, path, call.is("recursive"), git::ALL)?,
        None => (path.is_empty() && is_empty(&scope)?).then(Vec::new),
    };
    let mut entries = entries.ok_or_else(|| missing("Tree"))?;
    if entries.len() == git::ALL.limit {
        return Err(refused("There are 100,000 entries or more. Give a path, or leave out recursive."));
    }
    entries.sort_by_key(|entry| (entry.kind != Kind::Tree, entry.kind != Kind::Blob));
    lists::of(call, entries, |Entry { id, path, kind, mode, .. }| {
        Ok(json!({ "id": id, "name": name_of(path), "type": kind, "path": path, "mode": mode }))
    })
}

/// The commit that the call names, and the file there with its bytes.
fn read(call: &Call, scope: &Scope) -> Result<(String, Entry, Vec<u8>)> {
    let commit = commit_at(scope, call.str("ref"))?;
    let entry = scope.repository.entry(&commit, call.str("file_path").trim_start_matches('/'))?;
    let entry = entry.filter(|entry| entry.kind == Kind::Blob).ok_or_else(|| missing("File"))?;
    if entry.size > Some(LARGEST_FILE) {
        return Err(Error::new(413, format!("The file is larger than {LARGEST_FILE} bytes. Fetch it with git.")));
    }
    let bytes = scope.repository.blob(&entry.id)?.ok_or_else(|| missing("File"))?;
    Ok((commit, entry, bytes))
}

fn get(call: &Call) -> Result<Response> {
    let scope = Scope::of_code(call)?;
    let (commit, Entry { path, id, mode, .. }, bytes) = read(call, &scope)?;
    let mut file = json!({
        "file_name": name_of(&path), "file_path": path, "size": bytes.len(), "encoding": "base64",
        "content_sha256": sha256(&bytes), "ref": call.str("ref"), "blob_id": id, "commit_id": commit,
        "last_commit_id": edits::last_change(&scope, &commit, &path)?, "execute_filemode": mode == "100755",
    });
    // They are all that a HEAD request gets. A header cannot hold every name that a file can have.
    let headers = file.as_object().into_iter().flatten().map(|(name, value)| {
        (format!("x-gitlab-{}", name.replace('_', "-")), value.as_str().map_or(value.to_string(), str::to_owned))
    });
    let headers = headers.filter(|(_, value)| value.bytes().all(|byte| matches!(byte, b' '..=b'~'))).collect();
    file["content"] = git::encode_base64(&bytes).into();
    Ok(Response { headers, ..Response::ok(file) })
}

fn as_it_is(bytes: Vec<u8>) -> Response {
    Response::bytes(
        if str::from_utf8(&bytes).is_ok() { "text/plain; charset=utf-8" } else { "application/octet-stream" },
        bytes,
    )
}

fn raw(call: &Call) -> Result<Response> {
    read(call, &Scope::of_code(call)?).map(|(_, _, bytes)| as_it_is(bytes))
}

fn raw_blob(call: &Call) -> Result<Response> {
    Scope::of_code(call)?.repository.blob(call.str("sha"))?.map(as_it_is).ok_or_else(|| missing("Blob"))
}

fn read_text(api: &Api<GitLab>, args: &Args) -> Result<Response> {
    let file = api.call("get_raw_file", args.pass(&["project", "file_path", "ref"], json!({})))?;
    let bytes = if let Body::Bytes(bytes) = file.body { bytes } else { Vec::new() };
    let text = String::from_utf8(bytes).map_err(|_| refused("The file is not UTF-8 text. Use get_repository_file."))?;
    let offset = usize::try_from(args.id("offset")).unwrap_or(usize::MAX);
    let mut rest = text.chars().skip(offset);
    let response = Response::ok(rest.by_ref().take(CHARACTERS_AT_ONCE).collect::<String>());
    Ok(match rest.next() {
        Some(_) => response.more(format!("There is more. Call again with offset {}.", offset + CHARACTERS_AT_ONCE)),
        None => response,
    })
}

fn change(call: &Call, verb: Verb) -> Result<Response> {
    let action = Action {
        action: verb,
        file_path: call.str("file_path").into(),
        previous_path: None,
        content: call.text("content").map(str::to_owned),
        encoding: call.parse("encoding")?,
        execute_filemode: call.boolean("execute_filemode"),
        last_commit_id: call.text("last_commit_id").map(str::to_owned),
    };
    let shown = json!({ "file_path": action.path(), "branch": call.str("branch") });
    edits::commit_as_asked(call, &Scope::of_code(call)?, &[action])?;
    Ok(match verb {
        Verb::Create => Response::created(shown),
        Verb::Delete => Response::empty(204),
        _ => Response::ok(shown),
    })
}
