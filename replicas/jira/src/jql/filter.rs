//! A condition whose names are resolved, and whether an issue meets it.

use std::collections::BTreeSet;

use stagehost_replica_kit::Result;
use stagehost_replica_kit::records::Order;

use super::syntax::Operator;
use super::words::Words;
use crate::model::{Comment, Issue, User};

/// There is no NOT: as in Jira it turns into the opposite operators, and an empty field meets neither.
pub enum Filter {
    All(Vec<Filter>),
    Any(Vec<Filter>),
    Among(Membership),
    Compare(Field, Operator, f64),
    Contains { field: Field, words: Words, is_wanted: bool },
    InBacklog,
}

pub struct Membership {
    pub field: Field,
    pub values: BTreeSet<String>,
    pub has_empty: bool,
    pub is_negated: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Project,
    Key,
    Parent,
    Type,
    Status,
    StatusCategory,
    Priority,
    Resolution,
    Assignee,
    Reporter,
    Creator,
    Watcher,
    Labels,
    Sprint,
    Points,
    Rank,
    Created,
    Updated,
    Resolved,
    Due,
    Summary,
    Description,
    Comment,
    Text,
}

impl Filter {
    pub fn among(field: Field, values: impl IntoIterator<Item = String>) -> Self {
        Self::Among(Membership { field, values: values.into_iter().collect(), has_empty: false, is_negated: false })
    }

    /// The conditions that are joined by AND at the top.
    pub fn into_parts(self) -> Vec<Self> {
        match self {
            Self::All(parts) => parts.into_iter().flat_map(Self::into_parts).collect(),
            one => vec![one],
        }
    }

    pub fn all_admit(filters: &[Self], issue: &Issue, reader: &User) -> Result<bool> {
        Self::one_says(false, filters, issue, reader).map(|one_refuses| !one_refuses)
    }

    fn one_says(verdict: bool, filters: &[Self], issue: &Issue, reader: &User) -> Result<bool> {
        for filter in filters {
            if filter.admits(issue, reader)? == verdict {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn admits(&self, issue: &Issue, reader: &User) -> Result<bool> {
        Ok(match self {
            Self::All(parts) => Self::all_admit(parts, issue, reader)?,
            Self::Any(parts) => Self::one_says(true, parts, issue, reader)?,
            Self::Among(membership) => membership.admits(&membership.field.values(issue)),
            Self::Compare(field, operator, bound) => field.number(issue).is_some_and(|own| operator.holds(own, *bound)),
            Self::Contains { field, words, is_wanted } => {
                let mut texts = field.values(issue);
                if issue.has_comments && matches!(field, Field::Comment | Field::Text) {
                    texts.extend(Comment::visible(issue, reader, Order::Rising)?.iter().map(|it| it.body.plain()));
                }
                !texts.is_empty() && words.are_in(&texts) == *is_wanted
            }
            Self::InBacklog => issue.is_in_backlog(),
        })
    }
}

impl Membership {
    /// Whether it admits an issue whose field holds these values.
    pub fn admits(&self, own: &[String]) -> bool {
        match own {
            [] => self.has_empty && !self.is_negated,
            _ => own.iter().any(|value| self.values.contains(value)) != self.is_negated,
        }
    }
}

impl Field {
    /// None if the field is empty.
    pub fn values(self, issue: &Issue) -> Vec<String> {
        let description = || issue.description.as_ref().map(|text| text.plain());
        let only = match self {
            Self::Watcher => return issue.watchers.clone(),
            Self::Labels => return issue.labels.iter().map(|label| label.to_lowercase()).collect(),
            Self::Sprint => return issue.sprints().map(|id| id.to_string()).collect(),
            Self::Text => return [issue.summary.clone()].into_iter().chain(description()).collect(),
            Self::Project => Some(issue.project.clone()),
            Self::Key => Some(issue.name()),
            Self::Parent => issue.parent.clone(),
            Self::Type => Some(issue.kind.clone()),
            Self::Status | Self::StatusCategory => Some(issue.status.id.to_string()),
            Self::Priority => Some(issue.priority.clone()),
            Self::Resolution => issue.resolution.clone(),
            Self::Assignee => issue.assignee.clone(),
            Self::Reporter => Some(issue.reporter.clone()),
            Self::Creator => Some(issue.creator.clone()),
            Self::Rank => Some(issue.rank.clone()),
            Self::Summary => Some(issue.summary.clone()),
            Self::Description => description(),
            Self::Comment => None,
            Self::Points | Self::Created | Self::Updated | Self::Resolved | Self::Due => {
                self.number(issue).map(|number| number.to_string())
            }
        };
        only.into_iter().collect()
    }

    /// For a field that has an order. A higher priority is a greater number.
    pub fn number(self, issue: &Issue) -> Option<f64> {
        let time = match self {
            Self::Key => return Some(issue.number as f64),
            Self::Points => return issue.points,
            Self::Priority => return Some(super::names::weight(&issue.priority)),
            Self::Created => Some(issue.created),
            Self::Updated => Some(issue.updated),
            Self::Resolved => issue.resolved,
            Self::Due => issue.due,
            _ => None,
        };
        time.map(|time| time.0 as f64)
    }
}
