//! Files as text, and commits of several, over the routes for contents and Git's objects.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use stagehost_replica_kit::{Args, Error, Response, Result, git};

use super::{Api, all_of, blame, cut, in_repo};
use crate::people::hidden_address;
use crate::shapes::join;

pub fn read(api: &Api, args: &Args) -> Result<Response> {
    let at = args.pass(&["owner", "repo", "ref"], Value::Null);
    let found = match args.str("path").trim_matches('/') {
        "" | "." => api.call("get_root_contents", at)?,
        path => api.call("get_file_contents", join(at, json!({ "path": path })))?,
    };
    let mut file = found.clone().into_value();
    if file["type"] != "file" {
        return Ok(found);
    }
    if file["encoding"] == "none" {
        file["content"] = api.value("get_blob", in_repo(args, json!({ "sha": file["sha"] })))?["content"].take();
    }
    // What is not text stays in Base64.
    let bytes = git::decode_base64("content", file["content"].as_str().unwrap_or_default())?;
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    file["encoding"] = if text.is_some() { "utf-8" } else { "base64" }.into();
    Ok(cut(args, join(file, text.map(|text| json!({ "content": text })).into()), "/content"))
}

pub fn write(api: &Api, args: &Args) -> Result<Response> {
    let content = git::encode_base64(args.str("content").as_bytes());
    api.call("create_or_update_file", join(all_of(args), json!({ "content": content })))
}

pub fn create_commit(api: &Api, args: &Args) -> Result<Response> {
    let (login, parents) = (args.str("author"), args.texts("parent_shas").unwrap_or_default());
    let files: BTreeMap<String, Option<String>> = args.parse("files")?.unwrap_or_default();
    let user = api.value("get_user", json!({ "username": login })).map_err(blame("author"))?;
    let author = json!({
        "name": user["name"].as_str().unwrap_or(login),
        "email": user["email"].as_str().map_or_else(|| hidden_address(login), str::to_owned),
    });
    let base = parents.first().map(|sha| Folders::of(api, args, sha)).transpose();
    // It may be the repository that is not there.
    let mut base = base.or_else(|error| {
        api.call("get_repository", in_repo(args, Value::Null)).and(Err(blame("parent_shas")(error)))
    })?;
    let mut entries = Vec::new();
    for (path, text) in files {
        let old = base.as_mut().map(|base| base.entry(&path)).transpose()?.flatten();
        if old.as_ref().is_some_and(|old| old["type"] != "blob") {
            return Err(Error::invalid("files", format!("files: {path} is not a file")));
        }
        let mode = old.map_or(json!("100644"), |mut old| old["mode"].take());
        let change = text.map_or(json!({ "sha": null }), |text| json!({ "content": text }));
        entries.push(join(json!({ "path": path, "mode": mode, "type": "blob" }), change));
    }
    let commit = json!({ "message": args.str("message"), "parents": parents, "author": author });
    let mut commit = commit_entries(api, args, base.map(|base| base.root), entries, commit)?;
    // Both of GitHub's forms of a commit in one, so that it reads like an item of `list_commits` too.
    commit["commit"] =
        ["message", "author", "committer", "tree"].map(|name| (name, commit[name].clone())).into_iter().collect();
    commit["author"]["login"] = user["login"].clone();
    Ok(Response::ok(commit))
}

pub fn rename(api: &Api, args: &Args) -> Result<Response> {
    let (from, to) = (args.str("path").trim_matches('/'), args.str("new_path").trim_matches('/'));
    let branch = match args.text("branch") {
        Some(branch) => branch.to_owned(),
        None => text(&api.value("get_repository", in_repo(args, Value::Null))?["default_branch"]),
    };
    let name = format!("heads/{branch}");
    let tip = text(&api.value("get_ref", in_repo(args, json!({ "ref": name })))?["object"]["sha"]);
    let mut folders = Folders::of(api, args, &tip)?;
    let old =
        folders.entry(from)?.ok_or_else(|| Error::not_found(format!("Not Found: there is no {from} on {branch}")))?;
    if folders.entry(to)?.is_some() {
        return Err(Error::invalid("new_path", format!("new_path: {to} exists already on {branch}")));
    }
    let entry = |path: &str, sha: &Value| json!({ "path": path, "mode": old["mode"], "type": old["type"], "sha": sha });
    let entries = vec![entry(from, &Value::Null), entry(to, &old["sha"])];
    let commit = json!({ "message": args.str("message"), "parents": [tip] });
    let commit = commit_entries(api, args, Some(folders.root), entries, commit)?;
    let _ = api.call("update_ref", in_repo(args, json!({ "ref": name, "sha": commit["sha"] })))?;
    Ok(Response::ok(json!({ "commit": commit })))
}

fn commit_entries(api: &Api, args: &Args, base: Option<String>, entries: Vec<Value>, commit: Value) -> Result<Value> {
    let tree = match base {
        Some(base) if entries.is_empty() => base,
        base => text(&api.value("create_tree", in_repo(args, json!({ "base_tree": base, "tree": entries })))?["sha"]),
    };
    api.value("create_commit", in_repo(args, join(commit, json!({ "tree": tree }))))
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// A commit's tree, read one folder at a time. Only a tree gives a file's mode, which a change has to keep.
struct Folders<'a> {
    api: &'a Api,
    args: &'a Args,
    root: String,
    read: BTreeMap<String, Value>,
}

impl<'a> Folders<'a> {
    fn of(api: &'a Api, args: &'a Args, commit: &str) -> Result<Self> {
        let root = text(&api.value("get_git_commit", in_repo(args, json!({ "sha": commit })))?["tree"]["sha"]);
        Ok(Self { api, args, root, read: BTreeMap::new() })
    }

    fn entry(&mut self, path: &str) -> Result<Option<Value>> {
        let mut entry = Some(json!({ "type": "tree", "sha": self.root }));
        for name in path.split('/') {
            let Some(sha) = entry.filter(|it| it["type"] == "tree").map(|folder| text(&folder["sha"])) else {
                return Ok(None);
            };
            if !self.read.contains_key(&sha) {
                let folder = self.api.value("get_tree", in_repo(self.args, json!({ "tree_sha": sha })))?;
                self.read.insert(sha.clone(), folder);
            }
            entry = self.read[&sha]["tree"].as_array().into_iter().flatten().find(|it| it["path"] == name).cloned();
        }
        Ok(entry)
    }
}
