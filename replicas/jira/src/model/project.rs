use serde::{Deserialize, Serialize};
use stagehost_replica_kit::records::Record;

use crate::catalog::Category;

#[derive(Clone, Serialize, Deserialize)]
pub struct Project {
    pub id: u64,
    pub key: String,
    pub name: String,
    pub description: String,
    pub lead: String,
    /// There is at least one, and an issue starts in the first.
    pub statuses: Vec<Status>,
    pub transitions: Vec<Transition>,
}

/// Projects that have a status of the same name share it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub id: u64,
    pub name: String,
    pub category: Category,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Transition {
    pub id: u64,
    pub name: String,
    /// Ids of statuses.
    pub from: Vec<u64>,
    pub to: Status,
}

impl Record for Project {
    fn key(&self) -> String {
        format!("projects/{}", self.key)
    }
}

impl Project {
    pub fn is_a_key(text: &str) -> bool {
        (1..=32).contains(&text.len())
            && text.starts_with(|letter: char| letter.is_ascii_uppercase())
            && text.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
    }

    pub fn status(&self, id_or_name: &str) -> Option<&Status> {
        self.statuses.iter().find(|status| status.is_called(id_or_name))
    }

    pub fn transitions_from(&self, status: &Status) -> impl Iterator<Item = &Transition> {
        self.transitions.iter().filter(|transition| transition.from.contains(&status.id))
    }
}

impl Status {
    pub fn usual() -> Vec<Self> {
        let usual = Category::ALL.into_iter().zip(10_000..);
        usual.map(|(category, id)| Self { id, name: category.facts().2.to_owned(), category }).collect()
    }

    pub fn is_called(&self, id_or_name: &str) -> bool {
        self.id.to_string() == id_or_name || self.name.to_lowercase() == id_or_name.to_lowercase()
    }

    pub fn is_done(&self) -> bool {
        self.category == Category::Done
    }
}

impl Transition {
    /// One into each status from every other, except that what is done can only be reopened into the first.
    pub fn usual(statuses: &[Status]) -> Vec<Self> {
        let into = |(place, to): (usize, &Status)| {
            let from = statuses.iter().filter(|from| *from != to && (place == 0 || !from.is_done()));
            Self { id: Self::id_at(place), name: to.name.clone(), from: from.map(|it| it.id).collect(), to: to.clone() }
        };
        statuses.iter().enumerate().map(into).collect()
    }

    /// Jira numbers them 11, 21, 31 and so on.
    pub fn id_at(place: usize) -> u64 {
        11 + 10 * place as u64
    }
}
