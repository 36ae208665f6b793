use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use stagehost_replica_kit::records::{self, Order, Record, pad, part};
use stagehost_replica_kit::{Result, Time};

use super::{Project, Status};
use crate::catalog;
use crate::text::Text;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Issue {
    /// Ids rise in the order of creation, and so do the numbers in a project.
    pub id: u64,
    pub project: String,
    pub number: u64,
    pub summary: String,
    pub description: Option<Text>,
    pub kind: String,
    pub status: Status,
    pub priority: String,
    /// There is one just while the status is a done one.
    pub resolution: Option<String>,
    pub creator: String,
    pub reporter: String,
    pub assignee: Option<String>,
    pub watchers: Vec<String>,
    /// Sorted.
    pub labels: Vec<String>,
    /// Its key.
    pub parent: Option<String>,
    /// The future or active sprint that it is in.
    pub sprint: Option<u64>,
    pub closed_sprints: Vec<u64>,
    pub rank: String,
    pub points: Option<f64>,
    pub seconds_spent: u64,
    pub properties: Map<String, Value>,
    /// These two stay set when such comments are deleted. They only spare reading the comments.
    pub has_comments: bool,
    pub has_restricted_comments: bool,
    pub due: Option<Time>,
    pub created: Time,
    pub updated: Time,
    pub resolved: Option<Time>,
    /// Rises with each update on the site, even while the clock stands still.
    pub revision: u64,
}

/// An order that indexes keep. No two issues are equal in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sequence {
    Created,
    Updated,
    Rank,
}

/// A set of issues that has indexes.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    Project(&'a str),
    Status(&'a str, u64),
    Assignee(&'a str, Option<&'a str>),
    Backlog(&'a str),
    Sprint(u64),
    Children(&'a str),
}

impl Scope<'_> {
    pub fn sequences(self) -> &'static [Sequence] {
        match self {
            Self::Project(_) => &[Sequence::Created, Sequence::Updated, Sequence::Rank],
            Self::Status(..) | Self::Assignee(..) => &[Sequence::Created, Sequence::Updated],
            Self::Backlog(_) | Self::Sprint(_) => &[Sequence::Rank],
            Self::Children(_) => &[Sequence::Created],
        }
    }

    pub fn index(self, sequence: Sequence) -> String {
        let scope = match self {
            Self::Project(project) => format!("issues/{project}"),
            Self::Status(project, status) => format!("issues/{project}/status/{status}"),
            Self::Assignee(project, Some(account)) => format!("issues/{project}/assignee/{}", part(account)),
            Self::Assignee(project, None) => format!("issues/{project}/unassigned"),
            Self::Backlog(project) => format!("backlog/{project}"),
            Self::Sprint(sprint) => format!("sprint/{sprint}"),
            Self::Children(parent) => format!("children/{parent}"),
        };
        let by = match sequence {
            Sequence::Created => "created",
            Sequence::Updated => "updated",
            Sequence::Rank => "rank",
        };
        format!("{scope}/{by}")
    }

    pub fn all(self) -> Result<Vec<Issue>> {
        records::within(&self.index(self.sequences()[0]), Order::Rising).collect()
    }
}

impl Record for Issue {
    fn key(&self) -> String {
        format!("issues/{}/{}", self.project, pad(self.number))
    }

    fn places(&self) -> Vec<(String, String)> {
        let project = self.project.as_str();
        let mut scopes = vec![
            Scope::Project(project),
            Scope::Status(project, self.status.id),
            Scope::Assignee(project, self.assignee.as_deref()),
        ];
        scopes.extend(self.is_in_backlog().then_some(Scope::Backlog(project)));
        scopes.extend(self.sprints().map(Scope::Sprint));
        scopes.extend(self.parent.as_deref().map(Scope::Children));
        let places = scopes.into_iter().flat_map(|scope| {
            scope.sequences().iter().map(move |sequence| (scope.index(*sequence), self.place(*sequence)))
        });
        places.chain([("issue-ids".to_owned(), pad(self.id))]).collect()
    }
}

impl Issue {
    /// A task with no number yet.
    pub fn blank(project: &Project, creator: &str, now: Time) -> Self {
        Self {
            id: 0,
            project: project.key.clone(),
            number: 0,
            summary: String::new(),
            description: None,
            kind: "Task".into(),
            status: project.statuses[0].clone(),
            priority: "Medium".into(),
            resolution: None,
            creator: creator.into(),
            reporter: creator.into(),
            assignee: None,
            watchers: vec![creator.into()],
            labels: Vec::new(),
            parent: None,
            sprint: None,
            closed_sprints: Vec::new(),
            rank: String::new(),
            points: None,
            seconds_spent: 0,
            properties: Map::new(),
            has_comments: false,
            has_restricted_comments: false,
            due: None,
            created: now,
            updated: now,
            resolved: None,
            revision: 0,
        }
    }

    pub fn find(id_or_key: &str) -> Result<Option<Self>> {
        match (id_or_key.trim().parse(), Self::split_key(id_or_key)) {
            (Ok(id), _) => records::find("issue-ids", &pad(id)),
            (_, Some((project, number))) => records::load(&format!("issues/{project}/{}", pad(number))),
            _ => Ok(None),
        }
    }

    pub fn split_key(key: &str) -> Option<(String, u64)> {
        let (project, number) = key.trim().split_once('-')?;
        let project = project.to_ascii_uppercase();
        Some((project, number.parse().ok()?)).filter(|(project, _)| Project::is_a_key(project))
    }

    /// Its key in Jira's sense, as in `PROD-1`.
    pub fn name(&self) -> String {
        format!("{}-{}", self.project, self.number)
    }

    pub fn level(&self) -> i8 {
        catalog::level(&self.kind)
    }

    pub fn sprints(&self) -> impl Iterator<Item = u64> {
        self.closed_sprints.iter().copied().chain(self.sprint)
    }

    pub fn is_in_backlog(&self) -> bool {
        self.level() == 0 && self.sprint.is_none() && !self.status.is_done()
    }

    pub fn place(&self, sequence: Sequence) -> String {
        match sequence {
            Sequence::Created => pad(self.id),
            Sequence::Updated => pad(self.revision),
            Sequence::Rank => format!("{}/{}", self.rank, pad(self.id)),
        }
    }

    pub fn subtasks(&self) -> Result<Vec<Self>> {
        if self.level() == 0 { Scope::Children(&self.name()).all() } else { Ok(Vec::new()) }
    }

    pub fn watch(&mut self, account: &str) {
        if !self.watchers.iter().any(|watcher| watcher == account) {
            self.watchers.push(account.to_owned());
        }
    }
}
