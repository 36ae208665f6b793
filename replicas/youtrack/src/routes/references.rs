//! How a body names another entity. Clients send back whole entities, so it may do so in two ways at once.

use serde::Deserialize;
use stagehost_replica_kit::{Error, Result};

use crate::Call;
use crate::catalog::Field;
use crate::issue::Issue;
use crate::model::{Project, Tag, User};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reference {
    id: Option<String>,
    #[serde(alias = "login", alias = "shortName", alias = "idReadable")]
    name: Option<String>,
    #[serde(rename = "$type")]
    _type: Option<String>,
}

impl Reference {
    pub fn new(id: Option<String>, name: Option<String>) -> Self {
        Self { id, name, _type: None }
    }

    /// The body itself, which has the name under the key `name`.
    pub fn of_the_body(call: &Call, name: &str) -> Result<Self> {
        match ["id", name].map(|key| call.text(key).map(str::to_owned)) {
            [None, None] => Err(Error::invalid("id", format!("The body needs an id, or {name}."))),
            [id, name] => Ok(Self::new(id, name)),
        }
    }

    pub fn issue(&self) -> Result<Issue> {
        Issue::get(self.text(|text| Ok(Issue::get(text)?.id))?)
    }

    pub fn project(&self) -> Result<Project> {
        Project::get(self.text(|text| Ok(Project::meant(text)?.map(|it| it.id)))?)
    }

    pub fn tag(&self) -> Result<Tag> {
        Tag::given(self.id.as_deref(), self.text(|text| Ok(Tag::get(text)?.id))?)
    }

    pub fn field(&self) -> Result<Field> {
        Field::find(self.text(Field::find)?)
    }

    pub fn value_of(&self, field: Field, caller: &User) -> Result<&str> {
        match field {
            Field::Assignee => self.text(|text| Ok(User::meant(text, caller)?.map(|it| it.id))),
            _ => self.text(|text| field.value(text)),
        }
    }

    /// Its id or else its name. The two must agree, since a guard may have checked only one of them.
    fn text<T: PartialEq>(&self, identify: impl Fn(&str) -> Result<T>) -> Result<&str> {
        match (self.id.as_deref(), self.name.as_deref()) {
            (Some(id), Some(name)) if identify(id)? != identify(name)? => {
                Err(Error::invalid("id", format!("The id {id} is not that of {name}. Give one of them.")))
            }
            (id, name) => Ok(id.or(name).unwrap_or_default()),
        }
    }
}
