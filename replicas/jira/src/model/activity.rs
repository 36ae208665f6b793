//! What belongs to an issue, which is named by its key.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use stagehost_replica_kit::records::{self, Order, Record, pad};
use stagehost_replica_kit::{Page, Paged, Result, Time};

use super::{Issue, User};
use crate::catalog;
use crate::text::Text;

#[derive(Serialize, Deserialize)]
pub struct Comment {
    pub id: u64,
    pub issue: String,
    pub body: Text,
    /// Only those who have this role see it.
    pub role: Option<String>,
    pub properties: Map<String, Value>,
    pub author: String,
    pub editor: String,
    pub created: Time,
    pub updated: Time,
}

#[derive(Serialize, Deserialize)]
pub struct Worklog {
    pub id: u64,
    pub issue: String,
    pub comment: Option<Text>,
    pub seconds: u64,
    pub started: Time,
    pub author: String,
    pub editor: String,
    pub created: Time,
    pub updated: Time,
}

/// An entry of a changelog.
#[derive(Serialize, Deserialize)]
pub struct Change {
    pub id: u64,
    pub issue: String,
    pub author: String,
    pub created: Time,
    pub items: Vec<Item>,
    pub metadata: Option<Value>,
}

/// As Jira shows it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    pub field: String,
    pub fieldtype: String,
    pub field_id: String,
    pub from: Option<String>,
    pub from_string: Option<String>,
    pub to: Option<String>,
    pub to_string: Option<String>,
}

/// As in Jira, it is the inward issue that "blocks", and the outward one that "is blocked by".
#[derive(Serialize, Deserialize)]
pub struct Link {
    pub id: u64,
    pub kind: String,
    pub inward: String,
    pub outward: String,
}

macro_rules! listed_under_an_issue {
    ($($record:ident $kind:literal),*) => {$(
        impl $record {
            pub fn index(issue: &str) -> String {
                format!("{}/{issue}", $kind)
            }
        }

        impl Record for $record {
            fn key(&self) -> String {
                format!("{}/{}", Self::index(&self.issue), pad(self.id))
            }

            fn places(&self) -> Vec<(String, String)> {
                vec![(Self::index(&self.issue), pad(self.id))]
            }
        }
    )*};
}

listed_under_an_issue!(Comment "comments", Worklog "worklogs", Change "changes");

impl Record for Link {
    fn key(&self) -> String {
        format!("links/{}", pad(self.id))
    }

    fn places(&self) -> Vec<(String, String)> {
        [&self.inward, &self.outward].map(|issue| (Self::index(issue), pad(self.id))).into()
    }
}

impl Link {
    pub fn index(issue: &str) -> String {
        format!("links/{issue}")
    }

    pub fn of(issue: &str) -> Result<Vec<Self>> {
        records::within(&Self::index(issue), Order::Rising).collect()
    }

    /// How it reads from this end, as in "blocks".
    pub fn phrase_on(&self, issue: &str) -> &'static str {
        let (inward, outward) = catalog::phrases(&self.kind);
        if self.inward == issue { outward } else { inward }
    }

    pub fn other_than(&self, issue: &str) -> &str {
        if self.inward == issue { &self.outward } else { &self.inward }
    }
}

impl Comment {
    pub fn is_visible_to(&self, user: &User) -> bool {
        self.role.as_ref().is_none_or(|role| user.has_role(role))
    }

    pub fn visible(issue: &Issue, user: &User, order: Order) -> Result<Vec<Self>> {
        let all = records::under(&format!("{}/", Self::index(&issue.name())), order);
        all.filter(|comment: &Result<Self>| comment.as_ref().map_or(true, |it| it.is_visible_to(user))).collect()
    }

    pub fn page(issue: &Issue, user: &User, order: Order, page: Page) -> Result<Paged<Self>> {
        match issue.has_restricted_comments {
            true => Ok(page.of(Self::visible(issue, user, order)?)),
            false => records::page(&Self::index(&issue.name()), order, page),
        }
    }
}
