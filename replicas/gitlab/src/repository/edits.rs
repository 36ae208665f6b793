//! Commits that the API makes, from a list of actions on files.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};
use stagehost_replica_kit::git::{self, Authorship, Edit, History, Kind};
use stagehost_replica_kit::{Error, Param, Result};

use super::moves::{Cause, move_branch};
use super::{FIRST, is_empty, protection};
use crate::scope::Scope;
use crate::{Call, refused};

pub const MESSAGE: Param = Param::text("commit_message").required().at_most(1_048_576);
pub const COMMIT: &[Param] = &[
    Param::text("branch").required(),
    MESSAGE,
    Param::text("start_branch").doc("Where branch is to start, if it is new."),
    Param::text("author_name").at_most(255).unlisted(),
    Param::text("author_email").at_most(255).unlisted(),
];
pub const ACTIONS: &[Param] = &[Param::objects("actions").required().items_like(action_schema)];

fn action_schema() -> Value {
    let (text, one_of) = (json!({ "type": "string" }), |names: &[&str]| json!({ "type": "string", "enum": names }));
    let properties = json!({
        "action": one_of(&["create", "update", "delete", "move", "chmod"]), "file_path": text, "previous_path": text,
        "content": text, "encoding": one_of(&["text", "base64"]), "execute_filemode": { "type": "boolean" },
    });
    json!({ "type": "object", "properties": properties, "required": ["action", "file_path"] })
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Action {
    pub action: Verb,
    pub file_path: String,
    pub previous_path: Option<String>,
    pub content: Option<String>,
    pub encoding: Option<Encoding>,
    pub execute_filemode: Option<bool>,
    /// The last commit that the client knows to have changed the file.
    pub last_commit_id: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    #[default]
    Create,
    Update,
    Delete,
    Move,
    Chmod,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    Text,
    Base64,
}

impl Action {
    pub fn create(path: &str, content: String) -> Self {
        Self { file_path: path.into(), content: Some(content), ..Self::default() }
    }

    pub fn path(&self) -> &str {
        self.file_path.trim_start_matches('/')
    }

    /// The file that it starts from.
    pub fn source(&self) -> &str {
        let moved = self.previous_path.as_deref().filter(|_| self.action == Verb::Move);
        moved.map_or(self.path(), |path| path.trim_start_matches('/'))
    }
}

pub fn actions(call: &Call) -> Result<Vec<Action>> {
    let actions = call.parse::<Vec<Action>>("actions")?.filter(|actions| !actions.is_empty());
    actions.ok_or_else(|| Error::invalid("actions", "actions is empty"))
}

/// A tree with changes that are not stored yet. Each action sees those before it.
pub struct Draft<'a> {
    scope: &'a Scope,
    base: Option<&'a str>,
    /// Ids and modes.
    changed: BTreeMap<String, Option<(String, String)>>,
}

impl<'a> Draft<'a> {
    pub fn on(scope: &'a Scope, base: Option<&'a str>) -> Self {
        Self { scope, base, changed: BTreeMap::new() }
    }

    pub fn has(&self, path: &str) -> Result<bool> {
        Ok(self.file(path)?.is_some())
    }

    fn file(&self, path: &str) -> Result<Option<(String, String)>> {
        self.changed.get(path).map_or_else(|| self.stored(path), |file| Ok(file.clone()))
    }

    fn stored(&self, path: &str) -> Result<Option<(String, String)>> {
        match self.base.map(|base| self.scope.repository.entry(base, path)).transpose()?.flatten() {
            Some(entry) if entry.kind == Kind::Tree => Err(refused(format!("\"{path}\" is a directory, not a file"))),
            entry => Ok(entry.map(|entry| (entry.id, entry.mode))),
        }
    }

    pub fn apply(&mut self, action: &Action) -> Result<()> {
        let (verb, path, source) = (action.action, action.path(), action.source());
        let lacks = |field: &str| Error::invalid("actions", format!("{field} is missing for {path}"));
        if verb == Verb::Move && action.previous_path.is_none() {
            return Err(lacks("previous_path"));
        }
        let old = self.file(source)?;
        if verb != Verb::Create && old.is_none() {
            return Err(refused(format!("A file with this name doesn't exist: {source}")));
        }
        if (verb == Verb::Create || path != source) && self.has(path)? {
            return Err(refused(format!("A file with this name already exists: {path}")));
        }
        self.changed.insert(source.into(), None);
        let (old_id, old_mode) = old.unzip();
        let id = match (verb, &action.content, old_id) {
            (Verb::Delete, ..) => return Ok(()),
            (Verb::Update, None, _) => return Err(lacks("content")),
            (Verb::Chmod, ..) if action.execute_filemode.is_none() => return Err(lacks("execute_filemode")),
            (Verb::Chmod, _, Some(id)) | (Verb::Move, None, Some(id)) => id,
            (Verb::Move, Some(content), Some(id)) if content.is_empty() => id,
            (_, content, _) => self.write(content.as_deref().unwrap_or_default(), action.encoding)?,
        };
        let mode = action.execute_filemode.map(|runs| if runs { "100755" } else { "100644" }.to_owned());
        self.changed.insert(path.into(), Some((id, mode.or(old_mode).unwrap_or("100644".into()))));
        Ok(())
    }

    fn write(&self, content: &str, encoding: Option<Encoding>) -> Result<String> {
        let repository = &self.scope.repository;
        Ok(match encoding {
            Some(Encoding::Base64) => repository.write_object(Kind::Blob, &git::decode_base64("content", content)?),
            Some(Encoding::Text) | None => repository.write_object(Kind::Blob, content.as_bytes()),
        }?)
    }

    /// Stores the tree, and gives its id.
    pub fn finish(self) -> Result<String> {
        let mut edits = Vec::new();
        for (path, file) in &self.changed {
            if file.is_some() || self.stored(path)?.is_some() {
                let (id, mode) = file.clone().unzip();
                edits.push(Edit { path: path.clone(), id, mode });
            }
        }
        // What is removed may make room for what is added.
        edits.sort_by_key(|edit| edit.id.is_some());
        Ok(self.scope.repository.edit_tree(self.base, &edits)?)
    }
}

/// The last commit in the history of `head` that changed the file.
pub fn last_change(scope: &Scope, head: &str, path: &str) -> Result<Option<String>> {
    let history = History { path: Some(path.into()), ..git::between(None, head) };
    Ok(scope.repository.log(&history, FIRST)?.pop().map(|commit| commit.id))
}

/// Moves the branch to a new commit on `parent`, and gives its id.
pub fn commit(scope: &Scope, branch: &str, parent: Option<&str>, by: Authorship, actions: &[Action]) -> Result<String> {
    let mut draft = Draft::on(scope, parent);
    for action in actions {
        draft.apply(action)?;
        if let Some((parent, known)) = parent.zip(action.last_commit_id.as_deref().filter(|id| !id.is_empty())) {
            let last = |head| last_change(scope, head, action.source());
            if scope.repository.resolve(known)?.as_deref().map(last).transpose()? != Some(last(parent)?) {
                return Err(refused(format!("The file has changed since you started editing it: {}", action.source())));
            }
        }
    }
    let id = by.commit(&scope.repository, draft.finish()?, parent.map(str::to_owned).into_iter().collect())?;
    move_branch(scope, branch, Some(&id), Cause::Push).map(|()| id)
}

/// As `commit`, with the call's `COMMIT` arguments.
pub fn commit_as_asked(call: &Call, scope: &Scope, actions: &[Action]) -> Result<String> {
    let branch = call.filled("branch")?;
    protection::need(scope, branch, Cause::Push)?;
    let mut by = Authorship::by(scope.signature(), call.filled("commit_message")?);
    by.author.name = call.text("author_name").map_or(by.author.name, str::to_owned);
    by.author.email = call.text("author_email").map_or(by.author.email, str::to_owned);
    commit(scope, branch, parent(call, scope, branch)?.as_deref(), by, actions)
}

fn parent(call: &Call, scope: &Scope, branch: &str) -> Result<Option<String>> {
    let given = |name| call.text(name).filter(|text| !text.is_empty());
    let head = git::branch(&scope.repository, branch)?;
    let (name, start) = match (given("start_branch"), given("start_sha")) {
        (Some(_), Some(_)) => {
            return Err(Error::invalid("start_sha", "start_branch, start_sha are mutually exclusive"));
        }
        (None, Some(sha)) => (sha, scope.repository.resolve(sha)?),
        (Some(other), None) if other != branch => (other, git::branch(&scope.repository, other)?),
        _ if head.is_some() || is_empty(scope)? => return Ok(head),
        _ => {
            let said = "You can only create or edit files when you are on a branch";
            return Err(refused(format!("{said}. There is no branch {branch}: give start_branch to create it.")));
        }
    };
    if start.is_none() && !is_empty(scope)? {
        return Err(refused(format!("Invalid reference name: {name}")));
    }
    if head.is_some() && head != start && !call.is("force") {
        return Err(refused(format!(
            "A branch called '{branch}' already exists. Leave out start_branch and start_sha."
        )));
    }
    Ok(start)
}
