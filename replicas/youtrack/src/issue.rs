//! An issue, and the rules by which it changes.

use serde::{Deserialize, Serialize};
use stagehost_replica_kit::records::{self, Order, Record, pad, part};
use stagehost_replica_kit::{Error, Result, Time, sdk};

use crate::catalog::{Field, Link, NOBODY, is_resolved};
use crate::model::{Comment, Project, Remark, Sprint, User, VcsChange, Work, WorkItem};
use crate::{missing, same};

pub const LONGEST_SUMMARY: usize = 1_000;
pub const LONGEST_TEXT: usize = 100_000;
const MOST_LINKS: usize = 1_000;
/// A year.
const MOST_MINUTES: u64 = 525_600;
const BY_CHANGE: &str = "issues-by-change";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Issue {
    pub id: String,
    pub key: String,
    pub project: String,
    pub number: u64,
    pub summary: String,
    pub description: Option<String>,
    pub reporter: String,
    pub assignee: Option<String>,
    pub state: String,
    pub priority: String,
    pub kind: String,
    pub tags: Vec<String>,
    /// The id of a link, and the key of the other issue.
    pub links: Vec<(String, String)>,
    pub sprints: Vec<String>,
    pub created: Time,
    pub updated: Time,
    pub resolved: Option<Time>,
    /// Orders issues by their latest change, which time alone cannot.
    pub change: u64,
}

impl Record for Issue {
    fn key(&self) -> String {
        format!("issues/{}", part(&self.key))
    }

    fn places(&self) -> Vec<(String, String)> {
        let in_sprints = self.sprints.iter().map(|sprint| (format!("issues-in-{}", part(sprint)), part(&self.key)));
        [("issue-ids".into(), part(&self.id)), (BY_CHANGE.into(), pad(self.change))]
            .into_iter()
            .chain(in_sprints)
            .collect()
    }
}

impl Issue {
    /// Not saved yet.
    pub fn new(project: &Project, reporter: &User, now: Time) -> Result<Self> {
        let number = records::next(&Self::counter(&project.id))?;
        Ok(Self {
            id: sdk::random::uuid()?,
            key: format!("{}-{number}", project.of.short_name),
            project: project.id.clone(),
            number,
            reporter: reporter.id.clone(),
            state: "Open".into(),
            priority: "Normal".into(),
            kind: "Bug".into(),
            created: now,
            ..Self::default()
        })
    }

    pub fn counter(project: &str) -> String {
        format!("issues/{}", part(project))
    }

    pub fn find(id_or_key: &str) -> Result<Option<Self>> {
        let name = part(id_or_key.trim());
        records::load(&format!("issues/{name}"))?.map_or_else(|| records::find("issue-ids", &name), |it| Ok(Some(it)))
    }

    pub fn get(id_or_key: &str) -> Result<Self> {
        Self::find(id_or_key)?.ok_or_else(|| missing(id_or_key))
    }

    pub fn latest_first() -> impl Iterator<Item = Result<Self>> {
        records::within(BY_CHANGE, Order::Falling)
    }

    /// In no useful order, but with few reads.
    pub fn every() -> impl Iterator<Item = Result<Self>> {
        records::under("issues/", Order::Rising)
    }

    pub fn in_sprint(sprint: &str) -> impl Iterator<Item = Result<Self>> + use<> {
        records::within(&format!("issues-in-{}", part(sprint)), Order::Rising)
    }

    pub fn save(&mut self, now: Time) -> Result<()> {
        (self.updated, self.change) = (now, records::next("changes")?);
        self.resolved = is_resolved(&self.state).then(|| self.resolved.unwrap_or(now));
        records::save(self)
    }

    pub fn delete(mut self, now: Time) -> Result<()> {
        for (link, other) in self.links.clone() {
            Link::find(&link).map_or(Ok(()), |link| self.unlink(link, &other, now))?;
        }
        Comment::remove_all(&self.id)?;
        WorkItem::remove_all(&self.id)?;
        VcsChange::remove_all(&self.id)?;
        records::remove(&self)
    }

    /// For the assignee, a user's id.
    pub fn value(&self, field: Field) -> Option<&str> {
        match field {
            Field::Priority => Some(&self.priority),
            Field::Type => Some(&self.kind),
            Field::State => Some(&self.state),
            Field::Assignee => self.assignee.as_deref(),
        }
    }

    pub fn set(&mut self, field: Field, value: Option<&str>, caller: &User) -> Result<()> {
        match (field, value) {
            (Field::Assignee, Some(name)) if !same(NOBODY, name) => {
                let unknown = || Error::invalid("Assignee", format!("There is no user {name} to assign it to."));
                self.assignee = Some(User::meant(name, caller)?.ok_or_else(unknown)?.id);
            }
            (Field::Assignee, _) => self.assignee = None,
            (_, None) => return Err(Error::invalid(field.name(), format!("{} cannot be empty.", field.name()))),
            (Field::Priority, Some(value)) => self.priority = field.value(value)?.into(),
            (Field::Type, Some(value)) => self.kind = field.value(value)?.into(),
            (Field::State, Some(value)) => self.state = field.value(value)?.into(),
        }
        Ok(())
    }

    pub fn tag(&mut self, id: String) {
        if !self.tags.contains(&id) {
            self.tags.push(id);
        }
    }

    /// It is in one sprint of a board at most.
    pub fn move_to(&mut self, sprint: &Sprint) -> Result<()> {
        if sprint.of.is_archived {
            return Err(Error::invalid("sprint", format!("The sprint {} is archived.", sprint.of.name)));
        }
        self.sprints.retain(|id| Sprint::get_in(&sprint.of.agile, id).is_err());
        self.sprints.push(sprint.id.clone());
        Ok(())
    }

    /// The keys of the issues at the other end.
    pub fn linked(&self, link: Link) -> impl Iterator<Item = &str> {
        let id = link.id();
        self.links.iter().filter(move |(its, _)| *its == id).map(|(_, key)| key.as_str())
    }

    /// Saves the other issue, and not this one.
    pub fn link(&mut self, link: Link, other: &str, now: Time) -> Result<()> {
        let mut other = Self::get(other)?;
        if self.linked(link).any(|key| key == other.key) {
            return Ok(());
        }
        let (child, parent) = if link.is_inward { (&*self, &other) } else { (&other, &*self) };
        let up = Link { is_inward: true, ..link };
        let refusal = if other.id == self.id {
            Some("An issue cannot be linked to itself.".to_owned())
        } else if self.links.len().max(other.links.len()) >= MOST_LINKS {
            Some(format!("An issue has at most {MOST_LINKS} links."))
        } else if let Some(earlier) = child.linked(up).next().filter(|_| link.kind.is_aggregation) {
            Some(format!("{} {} {earlier} already. Remove that link first.", child.key, up.phrase()))
        } else if link.kind.is_aggregation && parent.descends_from(&child.key, up)? {
            Some("That link would make a cycle.".to_owned())
        } else {
            None
        };
        refusal.map_or(Ok(()), |why| Err(Error::invalid("link", why)))?;
        self.links.push((link.id(), other.key.clone()));
        other.links.push((link.reversed().id(), self.key.clone()));
        other.save(now)
    }

    /// Saves the other issue, and not this one.
    pub fn unlink(&mut self, link: Link, other: &str, now: Time) -> Result<()> {
        let mut other = Self::get(other)?;
        if !self.linked(link).any(|key| key == other.key) {
            return Err(Error::not_found(format!(
                "There is no link \"{} {} {}\".",
                self.key,
                link.phrase(),
                other.key
            )));
        }
        self.links.retain(|it| *it != (link.id(), other.key.clone()));
        other.links.retain(|it| *it != (link.reversed().id(), self.key.clone()));
        other.save(now)
    }

    fn descends_from(&self, key: &str, up: Link) -> Result<bool> {
        let mut next = self.linked(up).next().map(str::to_owned);
        while let Some(ancestor) = next.take_if(|ancestor| ancestor != key) {
            next = Self::get(&ancestor)?.linked(up).next().map(str::to_owned);
        }
        Ok(next.is_some())
    }

    pub fn comment(&self, author: &User, text: &str, now: Time) -> Result<Comment> {
        let (issue, author) = (self.id.clone(), author.id.clone());
        Comment::create(Remark { issue, author, text: text.into(), created: now, updated: None })
    }

    pub fn log_work(&self, author: &User, minutes: u64, (text, date): (Option<&str>, Time)) -> Result<WorkItem> {
        if !(1..=MOST_MINUTES).contains(&minutes) {
            return Err(Error::invalid("duration", format!("A duration is from 1 to {MOST_MINUTES} minutes.")));
        }
        let (issue, author, text) = (self.id.clone(), author.id.clone(), text.map(str::to_owned));
        WorkItem::create(Work { issue, author, minutes, text, date, created: Time::now() })
    }
}

/// Minutes, from a period such as `1w 2d 3h 4m`. A week has five days of eight hours.
pub fn minutes_of(period: &str) -> Option<u64> {
    let parts = period.trim().split_inclusive(|letter: char| letter.is_ascii_alphabetic());
    parts.map(str::trim).try_fold(0u64, |sum, part| {
        let (number, unit) = part.split_at_checked(part.len().checked_sub(1)?)?;
        let (_, minutes) = PERIODS.iter().find(|(name, _)| same(name, unit))?;
        sum.checked_add(number.trim().parse::<u64>().ok()?.checked_mul(*minutes)?)
    })
}

pub fn period_of(mut minutes: u64) -> String {
    let mut take = |(unit, length): (&str, u64)| {
        let count = minutes / length;
        minutes %= length;
        (count > 0).then(|| format!("{count}{unit}"))
    };
    PERIODS.into_iter().filter_map(&mut take).collect::<Vec<_>>().join(" ")
}

const PERIODS: [(&str, u64); 4] = [("w", 2_400), ("d", 480), ("h", 60), ("m", 1)];
