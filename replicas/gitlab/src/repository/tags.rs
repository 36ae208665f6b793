//! Tags.

use serde_json::{Value, json};
use stagehost_replica_kit::git::{self, Ref, Tag};
use stagehost_replica_kit::{Param, Response, Result, Time, records};

use super::{check_name, commits, resolve};
use crate::lists::{self, PAGE, SEARCH, SORT};
use crate::releases::Release;
use crate::scope::{Level, PROJECT, Scope};
use crate::{Call, Route, missing, refused};

const PREFIX: &str = "refs/tags/";

pub const TAG: &[Param] = &[PROJECT[0], Param::text("tag_name").required().at_most(255)];
const NEW: &[Param] = &[Param::text("ref").required(), Param::text("message").doc("Makes it an annotated tag.")];
const FILTERS: &[Param] = &[SEARCH, Param::choice("order_by", &["updated", "name", "version"]), SORT];

const ALL: &str = in_project!("/repository/tags");
const ONE: &str = in_project!("/repository/tags/{tag_name}");

pub const ROUTES: &[Route] = &[
    Route::get("list_tags", ALL, &[PROJECT, FILTERS, PAGE], list).tool("Lists tags, newest first."),
    Route::get("get_tag", ONE, &[TAG], get).tool("Gets a tag."),
    Route::post("create_tag", ALL, &[TAG, NEW], create).tool("Tags a branch or a commit."),
    Route::delete("delete_tag", ONE, &[TAG], delete).tool("Deletes a tag and its release."),
];

pub fn find(scope: &Scope, name: &str) -> Result<Option<Ref>> {
    Ok(scope.repository.find_ref(&format!("{PREFIX}{name}"))?)
}

/// Makes, moves or, with `None`, deletes a tag.
pub fn set(scope: &Scope, name: &str, target: Option<&str>) -> Result<()> {
    if target.is_some() {
        check_name("Tag", name)?;
    }
    scope.repository.set_ref(&format!("{PREFIX}{name}"), target)?;
    Release::find(scope, name)?.filter(|_| target.is_none()).map_or(Ok(()), |release| records::remove(&release))
}

pub fn add(scope: &Scope, name: &str, revision: &str, message: &str) -> Result<()> {
    if find(scope, name)?.is_some() {
        return Err(refused(format!("Tag {name} already exists")));
    }
    let mut target = resolve(scope, revision)?.ok_or_else(|| refused(format!("Target {revision} is invalid")))?;
    if !message.trim().is_empty() {
        let tag = Tag { name: name.into(), target, tagger: Some(scope.signature()), message: message.into() };
        target = scope.repository.write_tag(&tag)?;
    }
    set(scope, name, Some(&target))
}

fn annotation(scope: &Scope, tag: &Ref) -> Result<Option<Tag>> {
    if tag.target == tag.peeled { Ok(None) } else { Ok(scope.repository.tag(&tag.target)?) }
}

fn show(scope: &Scope, tag: &Ref) -> Result<Value> {
    let (name, annotation) = (&tag.name[PREFIX.len()..], annotation(scope, tag)?);
    let release = Release::find(scope, name)?.map(|it| json!({ "tag_name": name, "description": it.description }));
    Ok(json!({
        "name": name, "message": annotation.as_ref().map_or("", |it| it.message.trim_end()), "target": tag.target,
        "commit": commits::show_id(scope, &tag.peeled)?, "release": release, "protected": false,
        "created_at": annotation.and_then(|it| it.tagger).as_ref().map(commits::time_of),
    }))
}

fn list(call: &Call) -> Result<Response> {
    let scope = Scope::of_code(call)?;
    let mut tags = scope.repository.refs(PREFIX, git::ALL)?;
    tags.retain(|tag| lists::is_ref_found(call, &tag.name[PREFIX.len()..]));
    let rank = |tag: &Ref| -> Result<Vec<i64>> {
        Ok(match call.str("order_by") {
            "name" => Vec::new(),
            "version" => tag.name.split(|it: char| !it.is_ascii_digit()).filter_map(|it| it.parse().ok()).collect(),
            _ => vec![time_made(&scope, tag)?.0],
        })
    };
    let mut ranked = tags.into_iter().map(|tag| Ok((rank(&tag)?, tag))).collect::<Result<Vec<_>>>()?;
    ranked.sort_by(|one, other| one.0.cmp(&other.0));
    lists::of(call, lists::sorted(call, ranked), |(_, tag)| show(&scope, tag))
}

fn time_made(scope: &Scope, tag: &Ref) -> Result<Time> {
    let maker = match annotation(scope, tag)?.and_then(|it| it.tagger) {
        None => scope.repository.commit(&tag.peeled)?.map(|commit| commit.committer),
        tagger => tagger,
    };
    Ok(maker.as_ref().map(commits::time_of).unwrap_or_default())
}

fn named(call: &Call, scope: &Scope) -> Result<Ref> {
    find(scope, call.str("tag_name"))?.ok_or_else(|| missing("Tag"))
}

fn get(call: &Call) -> Result<Response> {
    let scope = Scope::of_code(call)?;
    show(&scope, &named(call, &scope)?).map(Response::ok)
}

fn create(call: &Call) -> Result<Response> {
    let scope = Scope::needing(call, Level::DEVELOPER, "create a tag")?;
    add(&scope, call.str("tag_name"), call.filled("ref")?, call.str("message"))?;
    show(&scope, &named(call, &scope)?).map(Response::created)
}

fn delete(call: &Call) -> Result<Response> {
    let scope = Scope::needing(call, Level::DEVELOPER, "delete a tag")?;
    named(call, &scope)?;
    set(&scope, call.str("tag_name"), None).map(|()| Response::empty(204))
}
