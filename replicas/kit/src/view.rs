//! What the inspector shows of a service, in words that are no vendor's. Its encoding is a format.
//!
//! A replica makes it of its own routes' answers, and says where in those each part is by a [`Shape`].

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Response;

/// How many items a page has, and how many remarks, builds or files of one kind an item shows.
pub const PAGE_SIZE: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Section {
    Projects,
    Tickets,
    Changes,
    Builds,
}

#[derive(Debug, Deserialize)]
pub struct Query {
    pub section: Section,
    #[serde(default)]
    pub project: String,
    /// With one, that ticket or change is asked for in place of a list.
    pub id: Option<String>,
    /// The `next` of the page before.
    pub page: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    #[default]
    Open,
    /// Finished, merged, passed or approved.
    Done,
    /// A build that failed, or a review that asks for changes.
    Failed,
    /// Given up, declined or cancelled.
    Dropped,
}

/// A project, ticket, change, build, comment, review or changed file. What it does not have is left out.
#[derive(Debug, Default, Serialize)]
pub struct Item {
    pub state: Option<State>,
    #[serde(flatten)]
    parts: serde_json::Map<String, Value>,
}

/// Each part of an item with the JSON pointer to it in the vendor's form. `*` takes every element of a list.
///
/// The parts are `id`, `title`, `status`, `author`, `assignees`, `labels`, `body`, `time`, `source`, `target`,
/// `commit`, `path`, `oldPath`, `line` and `patch`.
pub type Shape = &'static [(&'static str, &'static str)];

#[derive(Debug, Default, Serialize)]
pub struct Answer {
    pub items: Vec<Item>,
    /// What asks for the page after this.
    pub next: Option<String>,
    /// Of one ticket or change, which is then the only item: comments and reviews, oldest first.
    pub remarks: Vec<Item>,
    pub builds: Vec<Item>,
    pub files: Vec<Item>,
    /// It has more of those three than are here.
    pub cut: bool,
}

impl Query {
    /// The arguments of a route that takes `page` and a page's size under this name.
    pub fn paged(&self, size: &str, mut arguments: Value) -> Value {
        (arguments["page"], arguments[size]) = (self.page_number().into(), PAGE_SIZE.into());
        arguments
    }

    pub fn page_number(&self) -> usize {
        self.page.as_ref().and_then(|page| page.parse().ok()).unwrap_or(1).clamp(1, 1_000_000)
    }

    /// One of several numbered pages. A full one is taken to have another after it.
    pub fn page_of(&self, items: Vec<Item>, had: usize) -> Answer {
        Answer { items, next: (had >= PAGE_SIZE).then(|| (self.page_number() + 1).to_string()), ..Answer::default() }
    }

    /// The same, of a route's list.
    pub fn list(&self, list: &Value, item: impl Fn(&Value) -> Option<Item>) -> Answer {
        self.page_of(each(list).filter_map(item).collect(), each(list).count())
    }
}

impl Item {
    pub fn of(value: &Value, shape: Shape) -> Self {
        let part = |pointer: &str| match pointer.split_once("/*") {
            Some((list, rest)) => {
                Some(each(value.pointer(list)?).filter_map(|element| element.pointer(rest).cloned()).collect())
            }
            None => value.pointer(pointer).cloned(),
        };
        shape.iter().fold(Self::default(), |item, (name, pointer)| item.with(name, part(pointer).unwrap_or_default()))
    }

    /// Sets a part, unless `value` is null or empty. A number becomes text.
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        let value = match value.into() {
            Value::Number(number) => number.to_string().into(),
            other => other,
        };
        if !(value.is_null() || value == "" || value == json!([])) {
            self.parts.insert(name.to_owned(), value);
        }
        self
    }

    /// Gives it the state under which its `status` is listed. Any other is open.
    pub fn judged(self, states: &[(State, &[&str])]) -> Self {
        let status = self.parts.get("status").and_then(Value::as_str).unwrap_or_default();
        let state = states.iter().find(|(_, statuses)| statuses.contains(&status)).map(|(state, _)| *state);
        Self { state: Some(state.unwrap_or_default()), ..self }
    }

    fn time(&self) -> Option<&str> {
        self.parts.get("time")?.as_str()
    }
}

impl Answer {
    pub fn of(item: Item) -> Self {
        Self { items: vec![item], ..Self::default() }
    }

    /// The items of the first page of a route's list, for `remarks`, `builds` or `files`.
    pub fn take(&mut self, list: &Value, item: impl Fn(&Value) -> Option<Item>) -> Vec<Item> {
        self.cut |= each(list).count() >= PAGE_SIZE;
        each(list).filter_map(item).collect()
    }

    /// Adds comments or reviews, among the others by their time.
    pub fn remark(&mut self, list: &Value, item: impl Fn(&Value) -> Option<Item>) {
        let more = self.take(list, item);
        self.remarks.extend(more);
        self.remarks.sort_by(|one, other| one.time().cmp(&other.time()));
    }
}

/// The answer to `$view`.
pub(crate) fn show<V: crate::Vendor>(api: &crate::Api<V>, query: &Value) -> crate::Result<Value> {
    let query: Query = crate::parse(query)?;
    if V::SECTIONS.is_empty() || (query.section != Section::Projects && !V::SECTIONS.contains(&query.section)) {
        return Err(crate::Error::not_found("This service has no such view."));
    }
    let mut answer = json!(V::view(api, &query)?);
    answer["sections"] = json!(V::SECTIONS);
    Ok(Response::ok(answer).into_result())
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
