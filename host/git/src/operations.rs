//! The operations of the `git` import, in JSON. The SDK's `git` module says what each does.

use gix_hash::ObjectId;
use gix_object::Kind;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::commits::{Commit, Tag};
use crate::{Repository, Result, invalid, parse_id};

/// Whether an operation may store something.
pub fn writes(operation: &str) -> bool {
    matches!(operation, "set-ref" | "write-commit" | "write-tag" | "edit-tree" | "merge" | "rebase")
}

struct Arguments(Value);

impl Repository<'_> {
    pub fn run(&self, operation: &str, arguments: &str) -> Result<String> {
        let given = Arguments(parse(arguments)?);
        let commit = |name| self.commit_named(given.text(name)?);
        match operation {
            "refs" => reply(self.refs(given.text("prefix")?, given.get("window")?)?),
            "find-ref" => reply(self.find_ref(given.text("name")?)?),
            "set-ref" => self.set_ref(given.text("name")?, given.id_if_any("target")?).and_then(reply),
            "resolve" => reply(self.resolve(given.text("revision")?)?.map(|id| id.to_string())),
            "kind" => {
                let object = parse_id(given.text("id")?).map_or(Ok(None), |id| self.find(id))?;
                reply(object.map(|object| object.kind.to_string()))
            }
            "commit" => {
                let found = self.find_by_text(given.text("id")?, Kind::Commit)?;
                reply(found.map(|(id, commit)| Commit::of(id, &commit)).transpose()?)
            }
            "tag" => reply(self.find_by_text(given.text("id")?, Kind::Tag)?.map(|(_, tag)| Tag::of(&tag)).transpose()?),
            "write-commit" => reply(self.write_commit(&parse(arguments)?)?.to_string()),
            "write-tag" => reply(self.write_tag(&parse(arguments)?)?.to_string()),
            "entry" => reply(self.entry(given.id("tree")?, given.text("path")?)?),
            "entries" => reply(self.entries(
                given.id("tree")?,
                given.text("path")?,
                given.get("recursive")?,
                given.get("window")?,
            )?),
            "edit-tree" => reply(self.edit_tree(given.id_if_any("base")?, &given.get::<Vec<_>>("edits")?)?.to_string()),
            "log" => reply(self.log(&given.get("history")?, given.get("window")?)?),
            "count" => reply(self.count(&given.get("history")?)?),
            "merge-base" => reply(self.merge_bases(commit("one")?, commit("other")?)?.first().map(ObjectId::to_string)),
            "diff" => reply(self.diff(given.id_if_any("old")?, given.id("new")?, given.get("window")?)?),
            "merge" => reply(self.merge(commit("ours")?, commit("theirs")?)?),
            "conflicts" => reply(self.merge_commits(commit("ours")?, commit("theirs")?)?.1),
            "rebase" => reply(self.rebase(commit("head")?, commit("onto")?, &given.get("committer")?)?),
            _ => Err(invalid!("{operation:?} is no Git operation of this Stagehost. Upgrade it, or check the name.")),
        }
    }
}

impl Arguments {
    fn get<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        T::deserialize(&self.0[name]).map_err(|error| invalid!("The argument `{name}` is wrong: {error}."))
    }

    fn text(&self, name: &str) -> Result<&str> {
        self.0[name].as_str().ok_or_else(|| invalid!("The argument `{name}` has to be text."))
    }

    fn id(&self, name: &str) -> Result<ObjectId> {
        parse_id(self.text(name)?)
    }

    fn id_if_any(&self, name: &str) -> Result<Option<ObjectId>> {
        (!self.0[name].is_null()).then(|| self.id(name)).transpose()
    }
}

fn parse<T: DeserializeOwned>(arguments: &str) -> Result<T> {
    serde_json::from_str(arguments).map_err(|error| invalid!("The arguments are wrong: {error}."))
}

fn reply(result: impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(&result).expect("results have only text keys, so they always serialise"))
}
