use serde_json::Value;
use stagehost_replica_kit::records::{self, pad};
use stagehost_replica_kit::{Args, Error, Result};

use super::{Edit, check_room, durations};
use crate::bad_field;
use crate::model::Worklog;
use crate::text::Text;

impl Edit<'_> {
    pub fn worklog(&self, id: u64) -> Result<Worklog> {
        let missing = || Error::not_found(format!("Cannot find worklog with id: {id}."));
        records::find(&Worklog::index(&self.issue.name()), &pad(id))?.ok_or_else(missing)
    }

    pub fn add_worklog(&mut self, request: &Args) -> Result<Worklog> {
        let (issue, author, now) = (self.issue.name(), self.site.user.account.clone(), self.site.now);
        check_room(&Worklog::index(&issue), 10_000, "worklogs")?;
        let (id, editor) = (records::next("worklogs")?, author.clone());
        let blank =
            Worklog { id, issue, comment: None, seconds: 0, started: now, author, editor, created: now, updated: now };
        self.store_worklog(blank, request)
    }

    pub fn edit_worklog(&mut self, id: u64, request: &Args) -> Result<Worklog> {
        let worklog = self.worklog(id)?;
        self.site.check_owns(&self.issue, &worklog.author, "edit another user's worklog")?;
        self.store_worklog(
            Worklog { editor: self.site.user.account.clone(), updated: self.site.now, ..worklog },
            request,
        )
    }

    pub fn remove_worklog(&mut self, id: u64) -> Result<()> {
        let worklog = self.worklog(id)?;
        self.site.check_owns(&self.issue, &worklog.author, "delete another user's worklog")?;
        self.issue.seconds_spent -= worklog.seconds;
        records::remove(&worklog)
    }

    fn store_worklog(&mut self, mut worklog: Worklog, request: &Args) -> Result<Worklog> {
        let seconds = match (request.get("timeSpent"), request.get("timeSpentSeconds")) {
            (Some(_), Some(_)) => return Err(bad_field("timeLogged", "Give timeSpent or timeSpentSeconds, not both.")),
            (Some(spent), None) => spent.as_str().and_then(durations::read),
            (None, Some(seconds)) => seconds.as_u64().or_else(|| seconds.as_str()?.trim().parse().ok()),
            (None, None) => Some(worklog.seconds),
        };
        let wrong = || bad_field("timeLogged", "You must indicate the time spent, as in 1d 2h 30m: from 1m to 10000w.");
        let seconds = seconds.filter(|seconds| (60..=10_000 * durations::WEEK).contains(seconds)).ok_or_else(wrong)?;
        self.issue.seconds_spent = self.issue.seconds_spent - worklog.seconds + seconds;
        worklog.seconds = seconds;
        if request.get("started").is_some_and(|started| !Value::is_string(started)) {
            return Err(bad_field("started", "The value must be a time such as 2026-01-31T09:30:00.000+0000."));
        }
        worklog.started = request.time("started")?.unwrap_or(worklog.started);
        if let Some(comment) = request.get("comment") {
            worklog.comment = Text::read("comment", comment, self.site.has_documents)?;
        }
        self.is_touched = true;
        records::save(&worklog).map(|()| worklog)
    }
}
