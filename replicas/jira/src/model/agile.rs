use serde::{Deserialize, Serialize};
use stagehost_replica_kit::records::{self, Record, pad};
use stagehost_replica_kit::{Error, Result, Time};

#[derive(Serialize, Deserialize)]
pub struct Board {
    pub id: u64,
    pub name: String,
    pub is_scrum: bool,
    pub project: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Sprint {
    pub id: u64,
    pub board: u64,
    pub name: String,
    pub goal: String,
    pub state: SprintState,
    /// The dates keep the offset that they were given in.
    pub start: Option<String>,
    pub end: Option<String>,
    pub created: Time,
    pub completed: Option<Time>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SprintState {
    #[default]
    Future,
    Active,
    Closed,
}

impl Record for Board {
    fn key(&self) -> String {
        format!("boards/{}", pad(self.id))
    }
}

impl Record for Sprint {
    fn key(&self) -> String {
        format!("sprints/{}", pad(self.id))
    }

    fn places(&self) -> Vec<(String, String)> {
        vec![(Self::index(self.board), pad(self.id))]
    }
}

impl Board {
    pub fn get(id: u64) -> Result<Self> {
        let missing =
            || Error::not_found(format!("Board {id} does not exist or you do not have permission to see it."));
        records::load(&format!("boards/{}", pad(id)))?.ok_or_else(missing)
    }

    pub fn kind(&self) -> &'static str {
        if self.is_scrum { "scrum" } else { "kanban" }
    }
}

impl Sprint {
    pub fn blank(id: u64, board: u64, created: Time) -> Self {
        let (name, goal, state) = Default::default();
        Self { id, board, name, goal, state, start: None, end: None, created, completed: None }
    }

    pub fn index(board: u64) -> String {
        format!("sprints/{board}")
    }

    pub fn get(id: u64) -> Result<Self> {
        let missing =
            || Error::not_found(format!("Sprint {id} does not exist or you do not have permission to see it."));
        records::load(&format!("sprints/{}", pad(id)))?.ok_or_else(missing)
    }
}

impl SprintState {
    pub const NAMES: &[&str] = &["future", "active", "closed"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::Future, Self::Active, Self::Closed].into_iter().find(|state| state.name().eq_ignore_ascii_case(name))
    }
}
