//! Git's own objects: blobs, trees, commits and annotated tags. Writing one moves no ref.

use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use stagehost_replica_kit::git::{self, Authorship, Commit, Edit, Entry, Kind, Signature, Tag, Window};
use stagehost_replica_kit::{Error, Param, Response, Result, Time};

use super::refs;
use crate::scope::{REPO, Scope};
use crate::shapes::{join, time};
use crate::{Call, Route};

const SHA: &[Param] = &[Param::text("sha").required()];
pub const MESSAGE: Param = Param::text("message").required();
pub const PEOPLE: &[Param] =
    &[Param::object("author").in_body().unlisted(), Param::object("committer").in_body().unlisted()];
const TREE: &[Param] = &[
    Param::text("tree_sha").required().doc("A tree's or a commit's SHA, a branch or a tag."),
    Param::boolean("recursive"),
];
const TAG: &[Param] = &[
    Param::text("tag").required(),
    MESSAGE,
    Param::text("object").required(),
    Param::choice("type", &["commit", "tree", "blob"]).required(),
    Param::object("tagger"),
];
const LARGEST_BLOB: usize = 10 << 20;
const MOST_ENTRIES: usize = 20_000;

#[rustfmt::skip]
pub const ROUTES: &[Route] = &[
    Route::post("create_blob", "/repos/{owner}/{repo}/git/blobs",
        &[REPO, &[Param::text("content").required(), Param::choice("encoding", &["utf-8", "base64"])]], create_blob),
    Route::get("get_blob", "/repos/{owner}/{repo}/git/blobs/{sha}", &[REPO, SHA], get_blob),
    Route::post("create_tree", "/repos/{owner}/{repo}/git/trees",
        &[REPO, &[Param::objects("tree").required(), Param::text("base_tree")]], create_tree),
    Route::get("get_tree", "/repos/{owner}/{repo}/git/trees/{tree_sha*}", &[REPO, TREE], get_tree)
        .tool("Lists the files and folders at the root of a tree, or with recursive all of them."),
    Route::post("create_commit", "/repos/{owner}/{repo}/git/commits",
        &[REPO, &[MESSAGE, Param::text("tree").required(), Param::texts("parents")], PEOPLE], create_commit),
    Route::get("get_git_commit", "/repos/{owner}/{repo}/git/commits/{sha}", &[REPO, SHA], get_commit),
    Route::post("create_tag", "/repos/{owner}/{repo}/git/tags", &[REPO, TAG], create_tag),
    Route::get("get_tag", "/repos/{owner}/{repo}/git/tags/{sha}", &[REPO, SHA], get_tag),
];

/// The signature that an argument gives, if it is there.
fn signature(here: &Scope, call: &Call, argument: &str) -> Result<Option<Signature>> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Given {
        name: String,
        email: String,
        date: Option<Time>,
    }
    Ok(call.parse(argument)?.map(|Given { name, email, date }| git::signature(&name, &email, date.unwrap_or(here.now))))
}

/// From `message`, `author` and `committer`. Either person stands in for the other, and the caller for both.
pub fn authorship(here: &Scope, call: &Call) -> Result<Authorship> {
    let (author, committer) = (signature(here, call, "author")?, signature(here, call, "committer")?);
    let author = author.or(committer.clone()).unwrap_or_else(|| here.signature());
    Ok(Authorship { message: call.filled("message")?.into(), committer: committer.unwrap_or(author.clone()), author })
}

fn show_signature(who: &Signature) -> Value {
    json!({ "name": who.name, "email": who.email, "date": time(Time(who.seconds.saturating_mul(1_000))) })
}

fn unsigned() -> Value {
    json!({ "verified": false, "reason": "unsigned", "signature": null, "payload": null, "verified_at": null })
}

pub fn show_parent(here: &Scope, commits_url: &str, sha: &str) -> Value {
    json!({ "sha": sha, "url": format!("{commits_url}/{sha}"), "html_url": format!("{}/commit/{sha}", here.html) })
}

/// What both of GitHub's forms of a commit have.
pub fn show_contents(here: &Scope, commit: &Commit) -> Value {
    json!({
        "message": commit.message.trim_end_matches('\n'), "author": show_signature(&commit.author),
        "committer": show_signature(&commit.committer), "verification": unsigned(),
        "tree": { "sha": commit.tree, "url": format!("{}/git/trees/{}", here.url, commit.tree) },
        "url": format!("{}/git/commits/{}", here.url, commit.id),
    })
}

pub fn show_commit(here: &Scope, sha: &str) -> Result<Value> {
    let (commit, url) = (here.commit(sha)?, format!("{}/git/commits", here.url));
    let parents: Value = commit.parents.iter().map(|parent| show_parent(here, &url, parent)).collect();
    let own = json!({ "node_id": format!("C_{}", commit.id), "parents": parents });
    Ok(join(join(show_parent(here, &url, &commit.id), own), show_contents(here, &commit)))
}

pub fn read_blob(here: &Scope, sha: &str) -> Result<Vec<u8>> {
    match here.git.blob(sha)?.ok_or_else(|| here.lacks(format!("blob {sha}")))? {
        bytes if bytes.len() > LARGEST_BLOB => {
            Err(Error::forbidden("This API returns files up to 10 MiB. Fetch this one with git."))
        }
        bytes => Ok(bytes),
    }
}

/// The bytes themselves, if the `Accept` header asks for them.
pub fn raw(here: &Scope, call: &Call, sha: &str) -> Result<Option<Response>> {
    let respond = |bytes| Response::bytes("application/vnd.github.raw; charset=utf-8", bytes);
    call.accept.contains(".raw").then(|| read_blob(here, sha).map(respond)).transpose()
}

fn create_blob(call: &Call) -> Result<Response> {
    let (here, content) = (Scope::to_write(call)?, call.str("content"));
    let bytes = if call.str("encoding") == "base64" { git::decode_base64("content", content)? } else { content.into() };
    let sha = here.git.write_object(Kind::Blob, &bytes)?;
    Ok(Response::created(json!({ "sha": sha, "url": format!("{}/git/blobs/{sha}", here.url) })))
}

fn get_blob(call: &Call) -> Result<Response> {
    let (here, sha) = (Scope::to_read(call)?, call.str("sha"));
    if let Some(response) = raw(&here, call, sha)? {
        return Ok(response);
    }
    let bytes = read_blob(&here, sha)?;
    Ok(Response::ok(json!({
        "sha": sha, "node_id": format!("B_{sha}"), "size": bytes.len(), "url": format!("{}/git/blobs/{sha}", here.url),
        "encoding": "base64", "content": git::encode_base64(&bytes),
    })))
}

/// The tree that a tree's id or a revision leads to.
fn tree_at(here: &Scope, name: &str) -> Result<Option<String>> {
    match here.git.kind(name)? {
        Some(Kind::Tree) => Ok(Some(name.to_lowercase())),
        _ => here.resolve(name)?.map(|sha| Ok(here.commit(&sha)?.tree)).transpose(),
    }
}

fn show_tree(here: &Scope, sha: &str, recursive: bool) -> Result<Value> {
    let entries =
        here.git.entries(sha, "", recursive, Window { skip: 0, limit: MOST_ENTRIES + 1 })?.unwrap_or_default();
    let show = |Entry { path, mode, kind, id, size }: &Entry| {
        let mut shown = json!({ "path": path, "mode": mode, "type": kind, "sha": id });
        if *kind != Kind::Commit {
            shown["url"] =
                format!("{}/git/{}/{id}", here.url, if *kind == Kind::Tree { "trees" } else { "blobs" }).into();
        }
        join(shown, size.map(|size| json!({ "size": size })).into())
    };
    let mut tree = json!({
        "sha": sha, "url": format!("{}/git/trees/{sha}", here.url), "truncated": entries.len() > MOST_ENTRIES,
    });
    tree["tree"] = entries.iter().take(MOST_ENTRIES).map(show).collect();
    Ok(tree)
}

fn get_tree(call: &Call) -> Result<Response> {
    let (here, name) = (Scope::to_read(call)?, call.str("tree_sha"));
    let sha = tree_at(&here, name)?.ok_or_else(|| here.lacks(format!("tree at {name}")))?;
    let tree = show_tree(&here, &sha, call.is("recursive"))?;
    Ok(match tree["truncated"] == true {
        true => Response::ok(tree).more("The tree is cut. Read it one folder at a time, by each folder's sha."),
        false => Response::ok(tree),
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GivenEntry {
    path: String,
    mode: Option<String>,
    /// The mode says the same.
    #[serde(rename = "type")]
    _kind: Option<Kind>,
    /// Null deletes the file.
    #[serde(default, deserialize_with = "present")]
    sha: Option<Option<String>>,
    content: Option<String>,
}

fn present<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(value).map(Some)
}

fn create_tree(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    let unknown = || Error::invalid("base_tree", "base_tree is not a tree of this repository");
    let base = call.text("base_tree").map(|name| tree_at(&here, name)?.ok_or_else(unknown)).transpose()?;
    let edit = |GivenEntry { path, mode, sha, content, .. }| match (sha, content) {
        (Some(id), None) => Ok(Edit { path, id, mode }),
        (None, Some(text)) => Ok(Edit { path, id: Some(here.git.write_object(Kind::Blob, text.as_bytes())?), mode }),
        _ => Err(Error::invalid("tree", format!("{path} must have either sha or content"))),
    };
    let edits = call.parse::<Vec<GivenEntry>>("tree")?.into_iter().flatten().map(edit).collect::<Result<Vec<_>>>()?;
    show_tree(&here, &here.git.edit_tree(base.as_deref(), &edits)?, false).map(Response::created)
}

fn create_commit(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    let of_kind = |field: &str, sha: &str, kind| match here.git.kind(sha)? == Some(kind) {
        true => Ok(sha.to_lowercase()),
        false => Err(Error::invalid(field, format!("{field}: {sha} does not exist, or is another kind of object"))),
    };
    let tree = of_kind("tree", call.str("tree"), Kind::Tree)?;
    let parents = call.texts("parents").into_iter().flatten().map(|sha| of_kind("parents", sha, Kind::Commit));
    let sha = authorship(&here, call)?.commit(&here.git, tree, parents.collect::<Result<_>>()?)?;
    show_commit(&here, &sha).map(Response::created)
}

fn get_commit(call: &Call) -> Result<Response> {
    show_commit(&Scope::to_read(call)?, call.str("sha")).map(Response::ok)
}

fn show_tag(here: &Scope, sha: &str) -> Result<Value> {
    let tag = here.git.tag(sha)?.ok_or_else(|| here.lacks(format!("annotated tag {sha}")))?;
    let tagger = tag.tagger.unwrap_or_else(|| git::signature("", "", Time(0)));
    Ok(json!({
        "sha": sha, "node_id": format!("TA_{sha}"), "tag": tag.name, "message": tag.message, "verification": unsigned(),
        "tagger": show_signature(&tagger), "object": refs::show_target(here, &tag.target)?,
        "url": format!("{}/git/tags/{sha}", here.url),
    }))
}

fn create_tag(call: &Call) -> Result<Response> {
    let (here, target) = (Scope::to_write(call)?, call.str("object"));
    if json!(here.git.kind(target)?) != call.str("type") {
        return Err(Error::invalid("object", format!("object: there is no {} {target}", call.str("type"))));
    }
    let tagger = signature(&here, call, "tagger")?.or_else(|| Some(here.signature()));
    let tag = Tag { name: call.str("tag").into(), target: target.into(), tagger, message: call.str("message").into() };
    show_tag(&here, &here.git.write_tag(&tag)?).map(Response::created)
}

fn get_tag(call: &Call) -> Result<Response> {
    show_tag(&Scope::to_read(call)?, call.str("sha")).map(Response::ok)
}
