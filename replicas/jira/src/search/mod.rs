//! Finding the issues that a query asks for, a page at a time.

mod plan;
mod token;

use std::cmp::Ordering;
use std::collections::BTreeSet;

use stagehost_replica_kit::records::{self, Order};
use stagehost_replica_kit::{Page, Paged, Result};

use plan::{Index, Source};
pub use token::Token;

use crate::jql::{Filter, Query, Sorting};
use crate::model::Issue;
use crate::site::Site;

/// An index costs a store call an issue. Past this many, it is cheaper to read whole projects in batches.
const MOST_LOOKUPS: usize = 10_000;

type Issues<'a> = Box<dyn Iterator<Item = Result<Issue>> + 'a>;
/// An issue after its position in the order.
type Placed = (Vec<String>, Issue);

pub struct Search<'a> {
    site: &'a Site,
    filters: Vec<Filter>,
    pub sorting: Sorting,
    source: Source,
}

impl<'a> Search<'a> {
    pub fn new(site: &'a Site, query: Query, usual_order: Sorting) -> Result<Self> {
        let sorting = query.sorting.unwrap_or(usual_order);
        Ok(Self { site, source: plan::choose(site, &query.filters, &sorting)?, filters: query.filters, sorting })
    }

    /// It reads issues only if no index holds just those that match.
    pub fn count(&self) -> Result<usize> {
        match self.source.is_exact {
            true => Ok(self.source.size),
            false => self.in_any_order().try_fold(0, |count, issue| issue.map(|_| count + 1)),
        }
    }

    /// A page by its offset, with the total.
    pub fn page(&self, page: Page) -> Result<Paged<Issue>> {
        if let (Source { is_exact: true, order: Some(order), .. }, [only]) =
            (&self.source, self.source.indexes.as_slice())
        {
            return records::page(&only.name, *order, page);
        }
        page.take(self.read(page, None)?.into_iter().map(Ok), Some(self.count()?))
    }

    /// The page that follows a position.
    pub fn page_after(&self, position: Option<&[String]>, size: usize) -> Result<Paged<Issue>> {
        let page = Page { skip: 0, size };
        page.take(self.read(page, position)?.into_iter().map(Ok), None)
    }

    /// The page's issues, and the next one if there is one.
    fn read(&self, page: Page, after: Option<&[String]>) -> Result<Vec<Issue>> {
        let Some(order) = self.source.order.filter(|_| page.skip < MOST_LOOKUPS) else { return self.sort(page, after) };
        let streams = self.source.indexes.iter().map(|index| self.resume(index, order, after));
        let mut candidates = self.merge(streams.collect());
        let matches = self.matching(Box::new(candidates.by_ref().take(MOST_LOOKUPS)));
        let found = matches.take(page.skip + page.size + 1).collect::<Result<Vec<_>>>()?;
        match found.len() > page.skip + page.size || candidates.next().is_none() {
            true => Ok(found.into_iter().skip(page.skip).collect()),
            false => self.sort(page, after),
        }
    }

    /// As `read`, by going through every match.
    fn sort(&self, page: Page, after: Option<&[String]>) -> Result<Vec<Issue>> {
        let (mut best, wanted) = (Vec::new(), page.skip + page.size + 1);
        let trim = |best: &mut Vec<(Vec<String>, String)>| {
            best.sort_by(|left, right| self.sorting.compare(&left.0, &right.0));
            best.truncate(wanted);
        };
        for issue in self.in_any_order() {
            let (position, issue) = self.place(issue?);
            if after.is_none_or(|after| self.sorting.compare(&position, after).is_gt()) {
                best.push((position, issue.name()));
            }
            if best.len() / 2 > wanted {
                trim(&mut best);
            }
        }
        trim(&mut best);
        best.iter().skip(page.skip).map(|(_, key)| self.site.issue(key)).collect()
    }

    fn in_any_order(&self) -> Issues<'_> {
        let Source { indexes, keys, projects, size, has_whole_projects, .. } = &self.source;
        if *has_whole_projects || *size > MOST_LOOKUPS {
            let all = projects.iter().flat_map(|project| records::under(&format!("issues/{project}/"), Order::Rising));
            return self.matching(Box::new(all));
        }
        let named = keys.iter().filter_map(|key| Issue::find(key).transpose());
        let indexed = indexes.iter().flat_map(|index| records::within(&index.name, Order::Rising));
        let mut seen = BTreeSet::new();
        let is_new = move |issue: &Result<Issue>| issue.as_ref().map_or(true, |it| seen.insert(it.id));
        self.matching(Box::new(named.chain(indexed).filter(is_new)))
    }

    fn matching<'b>(&'b self, issues: Issues<'b>) -> Issues<'b> {
        let keep = |issue: Issue| Ok(Filter::all_admit(&self.filters, &issue, &self.site.user)?.then_some(issue));
        Box::new(issues.filter_map(move |issue| issue.and_then(keep).transpose()))
    }

    /// An index from just after a position.
    fn resume(&self, index: &Index, order: Order, after: Option<&[String]>) -> Issues<'static> {
        let from_the_start = || Box::new(records::within(&index.name, order));
        let Some(mut place) = after.and_then(<[String]>::first).map(String::as_str) else { return from_the_start() };
        if let Some((project, in_project)) = place.split_once('/').filter(|_| self.sorting.is_by_key()) {
            match (index.project.as_deref().cmp(&Some(project)), order) {
                (Ordering::Equal, _) => place = in_project,
                (Ordering::Greater, Order::Rising) | (Ordering::Less, Order::Falling) => return from_the_start(),
                _ => return Box::new(std::iter::empty()),
            }
        }
        Box::new(records::after(&index.name, order, place))
    }

    /// Sorted streams as one. An issue that is in several comes once.
    fn merge<'b>(&'b self, streams: Vec<Issues<'static>>) -> Issues<'b> {
        let mut streams: Vec<_> = streams.into_iter().map(|stream| (stream, None::<Placed>)).collect();
        let mut next = move || -> Result<Option<Issue>> {
            for (stream, head) in streams.iter_mut().filter(|(_, head)| head.is_none()) {
                *head = stream.next().transpose()?.map(|issue| self.place(issue));
            }
            streams.retain(|(_, head)| head.is_some());
            let heads = streams.iter().filter_map(|(_, head)| head.as_ref());
            let first = heads.min_by(|left, right| self.sorting.compare(&left.0, &right.0)).map(|(_, issue)| issue.id);
            let taken = streams.iter_mut().filter_map(|(_, head)| head.take_if(|(_, issue)| Some(issue.id) == first));
            Ok(taken.fold(None, |_, (_, issue)| Some(issue)))
        };
        Box::new(std::iter::from_fn(move || next().transpose()))
    }

    fn place(&self, issue: Issue) -> Placed {
        (self.sorting.position(&issue), issue)
    }
}
