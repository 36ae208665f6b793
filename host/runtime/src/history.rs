//! The journal a page at a time, in either direction. A page costs the same however long the journal is.

use serde::Serialize;
use stagehost_store::{Entry, Filter, Status, View, encode};
use wildmatch::WildMatch;

use crate::{Environment, Error, Result};

/// How many entries are fetched at once.
const WINDOW: u64 = 128;
/// A page ends after looking at this many, even if it is not full.
const MOST_EXAMINED: u64 = 8_192;
/// A page ends with the entry that takes it past this.
const PAGE_BYTES: usize = 8 << 20;

/// Which entries are wanted.
#[derive(Debug, Clone, Default)]
pub struct Query {
    pub after: u64,
    pub before: Option<u64>,
    pub is_newest_first: bool,
    pub limit: usize,
    pub actor: Option<String>,
    pub run: Option<String>,
    /// A pattern, such as `github_*`.
    pub tool: Option<String>,
    pub service: Option<String>,
    pub status: Option<Status>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Page {
    pub entries: Vec<Entry>,
    /// The `seq` of the latest entry.
    pub head: u64,
    /// The last `seq` that was looked at: the next page's `after`, or its `before` if the newest come first.
    pub next: u64,
    pub has_more: bool,
}

/// An entry, and the keys of the state that it changed.
#[derive(Debug, Serialize)]
pub struct EntryDetail {
    #[serde(flatten)]
    pub entry: Entry,
    pub wrote: Vec<String>,
    pub deleted: Vec<String>,
}

impl Environment {
    pub fn page(&self, query: &Query) -> Result<Page> {
        let is_of_the_service = self.service_filter(query.service.as_deref())?;
        let tool = query.tool.as_deref().map(WildMatch::new);
        let is_wanted = |entry: &Entry| {
            query.actor.as_ref().is_none_or(|actor| entry.actor == *actor)
                && query.status.is_none_or(|status| entry.status == status)
                && tool.as_ref().is_none_or(|tool| tool.matches(&entry.tool))
                && is_of_the_service(entry)
        };
        let view = self.store.read()?;
        let head = view.head()?;
        // What is still to be looked at lies strictly between these.
        let mut after = query.after.max(view.first()?.saturating_sub(1));
        let mut before = query.before.unwrap_or(u64::MAX).min(head + 1);
        let (mut entries, mut bytes, mut examined) = (Vec::new(), 0, 0);
        'page: while after.saturating_add(1) < before && examined < MOST_EXAMINED {
            let (window, edge) = window(&*view, query, (after, before))?;
            examined += WINDOW;
            for entry in window.into_iter().filter(is_wanted) {
                *(if query.is_newest_first { &mut before } else { &mut after }) = entry.seq;
                bytes += encode(&entry).len();
                entries.push(entry);
                if entries.len() >= query.limit || bytes >= PAGE_BYTES {
                    break 'page;
                }
            }
            *(if query.is_newest_first { &mut before } else { &mut after }) = edge;
        }
        let next = if query.is_newest_first { before } else { after };
        Ok(Page { entries, head, next, has_more: after.saturating_add(1) < before })
    }

    pub fn entry(&self, seq: u64) -> Result<EntryDetail> {
        let view = self.store.read()?;
        let entry = view.entry(seq)?.ok_or_else(|| Error::Missing(format!("The journal has no entry {seq}.")))?;
        let (mut wrote, mut deleted) = (Vec::new(), Vec::new());
        for (key, value) in view.writes(seq)? {
            if value.is_some() { &mut wrote } else { &mut deleted }.push(key);
        }
        Ok(EntryDetail { entry, wrote, deleted })
    }

    /// A call is a service's if its tool has that service's prefix, and no longer one of another.
    fn service_filter(&self, service: Option<&str>) -> Result<impl Fn(&Entry) -> bool> {
        let mut prefixes = Vec::new();
        if service.is_some() {
            let deployment = self.deployment(&*self.store.read()?)?;
            let prefix_of = |it: &stagehost_sandbox::Installed| Some(it.service.as_ref()?.prefix.clone());
            prefixes.extend(deployment.services.iter().filter_map(|(id, it)| Some((prefix_of(it)?, id.clone()))));
        }
        Ok(move |entry: &Entry| {
            let fitting = prefixes.iter().filter(|(prefix, _)| entry.tool.starts_with(prefix));
            service.is_none() || fitting.max_by_key(|(prefix, _)| prefix.len()).map(|(_, id)| id.as_str()) == service
        })
    }
}

/// The next entries strictly between two others, in the query's order, and the last `seq` that they account for.
fn window(view: &dyn View, query: &Query, (after, before): (u64, u64)) -> Result<(Vec<Entry>, u64)> {
    let fetch = |after, limit: u64| {
        let filter = Filter { after, run: query.run.clone(), limit: limit as usize, ..Filter::default() };
        view.entries(&filter).map(|mut entries| (entries.retain(|entry| entry.seq < before), entries).1)
    };
    if !query.is_newest_first {
        let entries = fetch(after, WINDOW)?;
        let edge = entries.last().filter(|_| entries.len() as u64 == WINDOW).map_or(before - 1, |last| last.seq);
        return Ok((entries, edge));
    }
    // A run's entries are few and far apart, and its index reads only forwards.
    let mut start = if query.run.is_some() { after } else { after.max(before.saturating_sub(WINDOW + 1)) };
    let mut entries = fetch(start, WINDOW.min(before - start - 1))?;
    while query.run.is_some()
        && let Some(last) = entries.last().filter(|_| entries.len() as u64 == WINDOW).map(|last| last.seq)
        && let later = fetch(last, WINDOW)?
        && !later.is_empty()
    {
        (start, entries) = (last, later);
    }
    entries.reverse();
    Ok((entries, start + 1))
}
