//! Links between issues. Each shows on both, and is in the changelogs of both.

use serde_json::Value;
use stagehost_replica_kit::{Args, Error, Result, records};

use super::history::{self, Side};
use super::references::{choice, resolve};
use super::{Edit, check_room};
use crate::catalog::LINK_TYPES;
use crate::model::{Issue, Link};
use crate::site::Site;
use crate::{bad_field, bad_request};

impl Edit<'_> {
    /// Links this issue to the one that `request` names, as its `inwardIssue` or its `outwardIssue`.
    pub(super) fn add_link(&mut self, request: &Args) -> Result<()> {
        match (request.get("inwardIssue"), request.get("outwardIssue")) {
            (Some(_), None) => self.link(request, "inwardIssue").map(drop),
            (None, Some(_)) => self.link(request, "outwardIssue").map(drop),
            _ => Err(bad_field("issuelinks", "Give either inwardIssue or outwardIssue.")),
        }
    }

    /// Links this issue to the request's `other_end`. A link that is there already is not made again.
    pub fn link(&mut self, request: &Args, other_end: &str) -> Result<Link> {
        let kind = choice("type", request.get("type").unwrap_or(&Value::Null), &LINK_TYPES);
        let kind = kind.map_err(|error| Error::not_found(format!("No such issue link type. {}", error.message)))?;
        let other = end(self.site, request, other_end)?;
        let (own, others) = (self.issue.name(), other.name());
        if own == others {
            return Err(bad_request("You cannot link an issue to itself."));
        }
        let (inward, outward) = if other_end == "inwardIssue" { (others, own) } else { (own, others) };
        let is_the_same = |link: &Link| link.kind == kind && link.inward == inward && link.outward == outward;
        if let Some(link) = Link::of(&inward)?.into_iter().find(is_the_same) {
            return Ok(link);
        }
        [&inward, &outward].into_iter().try_for_each(|issue| check_room(&Link::index(issue), 2_000, "links"))?;
        let link = Link { id: records::next("links")?, kind, inward, outward };
        records::save(&link)?;
        let mut other = Edit::of(self.site, other);
        let note = |issue: &Issue| history::item("Link", "issuelinks", Side::default(), side(&link, &issue.name()));
        self.items.push(note(&self.issue));
        other.items.push(note(&other.issue));
        other.save().map(|_| link)
    }
}

pub fn end(site: &Site, request: &Args, name: &str) -> Result<Issue> {
    let given = request.get(name).unwrap_or(&Value::Null);
    site.issue(&resolve(name, given, &["key", "id"], |it| Ok(Some(site.issue(it)?.name())))?.unwrap_or_default())
}

pub fn remove(site: &Site, link: &Link) -> Result<()> {
    for issue in [&link.inward, &link.outward] {
        let mut edit = Edit::open(site, issue)?;
        edit.items.push(history::item("Link", "issuelinks", side(link, issue), Side::default()));
        edit.save()?;
    }
    records::remove(link)
}

fn side(link: &Link, issue: &str) -> Side {
    let other = link.other_than(issue);
    (Some(other.to_owned()), Some(format!("This issue {} {other}", link.phrase_on(issue))))
}
