//! The records beside issues.

use serde::{Deserialize, Serialize};
use stagehost_replica_kit::records::{self, Order, Record, pad, part};
use stagehost_replica_kit::{Error, Result, Time};

use crate::{missing, same};

/// A record that is found by its id, and listed in the order in which it was made.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Listed<T> {
    pub id: String,
    pub serial: u64,
    #[serde(flatten)]
    pub of: T,
}

pub trait Kind: Serialize + serde::de::DeserializeOwned {
    /// What its ids begin with.
    const NAME: &'static str;

    /// The id of what it belongs to, if it is listed there.
    fn parent(&self) -> &str {
        ""
    }

    /// A name that no other has.
    fn unique_name(&self) -> Option<&str> {
        None
    }
}

pub type User = Listed<Person>;
pub type Project = Listed<ProjectInfo>;
pub type Tag = Listed<TagInfo>;
pub type Agile = Listed<Board>;
pub type Sprint = Listed<SprintInfo>;
pub type Comment = Listed<Remark>;
pub type WorkItem = Listed<Work>;
pub type VcsChange = Listed<Commit>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Person {
    pub login: String,
    pub full_name: String,
    pub email: Option<String>,
    pub is_admin: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ProjectInfo {
    pub short_name: String,
    pub name: String,
    pub leader: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TagInfo {
    pub name: String,
    pub owner: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Board {
    pub name: String,
    pub project: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct SprintInfo {
    pub agile: String,
    pub name: String,
    pub goal: Option<String>,
    pub start: Option<Time>,
    pub finish: Option<Time>,
    pub is_archived: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Remark {
    pub issue: String,
    pub author: String,
    pub text: String,
    pub created: Time,
    pub updated: Option<Time>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Work {
    pub issue: String,
    pub author: String,
    pub minutes: u64,
    pub text: Option<String>,
    pub date: Time,
    pub created: Time,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Commit {
    pub issue: String,
    pub version: String,
    pub text: Option<String>,
    pub date: Time,
}

macro_rules! kinds {
    ($($type:ty: $name:literal $(, parent $parent:ident)? $(, unique $unique:ident)?;)*) => {$(
        impl Kind for $type {
            const NAME: &'static str = $name;
            $(fn parent(&self) -> &str { &self.$parent })?
            $(fn unique_name(&self) -> Option<&str> { Some(&self.$unique) })?
        }
    )*};
}

kinds! {
    Person: "user", unique login;
    ProjectInfo: "project", unique short_name;
    TagInfo: "tag", unique name;
    Board: "agile", unique name;
    SprintInfo: "sprint", parent agile;
    Remark: "comment", parent issue;
    Work: "work", parent issue;
    Commit: "change", parent issue;
}

impl<T: Kind> Record for Listed<T> {
    fn key(&self) -> String {
        format!("{}/{}", T::NAME, part(&self.id))
    }

    fn places(&self) -> Vec<(String, String)> {
        let named = self.of.unique_name().map(|name| (format!("{}-names", T::NAME), part(name)));
        [(Self::index(self.of.parent()), pad(self.serial))].into_iter().chain(named).collect()
    }
}

impl<T: Kind> Listed<T> {
    pub fn create(of: T) -> Result<Self> {
        Self::create_as(None, of)
    }

    /// Under the id that it had elsewhere, if it had one.
    pub fn create_as(id: Option<String>, of: T) -> Result<Self> {
        if let Some(name) = of.unique_name().filter(|name| matches!(Self::named(name), Ok(Some(_)))) {
            return Err(Error::invalid("name", format!("There is a {} named {name} already.", T::NAME)));
        }
        loop {
            let serial = records::next(T::NAME)?;
            let fresh = format!("{}-{serial}", T::NAME);
            if id.is_some() || Self::load(&fresh)?.is_none() {
                let made = Self { id: id.unwrap_or(fresh), serial, of };
                return records::save(&made).map(|()| made);
            }
        }
    }

    /// By its unique name or else its id, as a person would mean it.
    pub fn find(id_or_name: &str) -> Result<Option<Self>> {
        Self::named(id_or_name)?.map_or_else(|| Self::load(id_or_name), |found| Ok(Some(found)))
    }

    /// By its id first, since one record's name may be another's id.
    pub fn get(id_or_name: &str) -> Result<Self> {
        Self::load(id_or_name)?.map_or_else(|| Self::get_named(id_or_name), Ok)
    }

    pub fn get_named(name: &str) -> Result<Self> {
        Self::find(name)?.ok_or_else(|| missing(name))
    }

    /// One that belongs to `parent`.
    pub fn get_in(parent: &str, id: &str) -> Result<Self> {
        Self::load(id)?.filter(|it| it.of.parent() == parent).ok_or_else(|| missing(id))
    }

    /// Those of `parent`, which is empty for a kind that has none.
    pub fn all(parent: &str) -> impl Iterator<Item = Result<Self>> + use<T> {
        records::within(&Self::index(parent), Order::Rising)
    }

    pub fn count(parent: &str) -> Result<usize> {
        records::count(&Self::index(parent))
    }

    pub fn remove_all(parent: &str) -> Result<()> {
        Self::all(parent).collect::<Result<Vec<_>>>()?.iter().try_for_each(records::remove)
    }

    pub fn load(id: &str) -> Result<Option<Self>> {
        records::load(&format!("{}/{}", T::NAME, part(id.trim())))
    }

    fn named(name: &str) -> Result<Option<Self>> {
        records::find(&format!("{}-names", T::NAME), &part(name.trim()))
    }

    fn index(parent: &str) -> String {
        format!("{}s-of-{}", T::NAME, part(parent))
    }
}

impl User {
    pub fn first_administrator() -> Result<Option<Self>> {
        Self::all("").find(|user| user.as_ref().map_or(true, |user| user.of.is_admin)).transpose()
    }

    /// The user whom a query, a command or a field names. `me` is `caller`.
    pub fn meant(text: &str, caller: &Self) -> Result<Option<Self>> {
        if same("me", text) || same("my", text) {
            return Ok(Some(caller.clone()));
        }
        let is_so_called = |user: &Result<Self>| user.as_ref().map_or(true, |user| same(&user.of.full_name, text));
        Self::find(text)?.map(Ok).or_else(|| Self::all("").find(is_so_called)).transpose()
    }
}

impl Project {
    /// By its id, its short name or its name.
    pub fn meant(text: &str) -> Result<Option<Self>> {
        let is_so_called = |project: &Result<Self>| project.as_ref().map_or(true, |it| same(&it.of.name, text));
        Self::find(text)?.map(Ok).or_else(|| Self::all("").find(is_so_called)).transpose()
    }
}

impl Tag {
    /// The one that a request names.
    pub fn given(id: Option<&str>, name: &str) -> Result<Self> {
        id.map_or_else(|| Self::get_named(name), Self::get)
    }

    pub fn make(name: &str, owner: &User) -> Result<Self> {
        let name = name.trim();
        if name.is_empty() || name.chars().count() > 255 || name.contains(char::is_control) {
            return Err(Error::invalid("name", "A tag's name is one line of 1 to 255 characters."));
        }
        Self::create(TagInfo { name: name.into(), owner: Some(owner.id.clone()) })
    }
}

impl Sprint {
    /// By its id or its name, on that board or on any.
    pub fn meant(board: Option<&Agile>, text: &str) -> Result<Option<Self>> {
        let boards = board.map_or_else(|| Agile::all("").collect(), |board| Ok(vec![board.clone()]))?;
        let is_it = |sprint: &Result<Self>| sprint.as_ref().map_or(true, |it| it.id == text || same(&it.of.name, text));
        boards.iter().flat_map(|board| Self::all(&board.id)).find(is_it).transpose()
    }
}
