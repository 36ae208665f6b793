//! Lists, a page at a time.

use serde_json::Value;
use stagehost_sdk::git::Window;

use crate::{Args, Call, Param, Response, Result, Vendor};

#[derive(Debug, Clone, Copy)]
pub struct Page {
    pub skip: usize,
    pub size: usize,
}

/// One page of a list.
pub struct Paged<T> {
    pub page: Page,
    pub items: Vec<T>,
    pub has_more: bool,
    /// Of the whole list, where that is known without reading it all.
    pub total: Option<usize>,
}

impl Page {
    pub const PARAMS: &[Param] = &[Param::integer("page"), Param::integer("per_page").doc("100 at most.")];

    /// From `page` and `per_page`. As with the vendors, what is out of range is brought into it.
    pub fn numbered(args: &Args, usual_size: usize) -> Self {
        let size = args.integer("per_page").filter(|size| *size > 0).map_or(usual_size, |size| size.min(100) as usize);
        Self { skip: (args.integer("page").unwrap_or(1).clamp(1, 10_000_000) as usize - 1) * size, size }
    }

    pub fn number(self) -> usize {
        self.skip / self.size.max(1) + 1
    }

    /// With one more than fits, by which `take` tells whether there are more.
    pub fn window(self) -> Window {
        Window { skip: self.skip, limit: self.size + 1 }
    }

    /// The page, from items that begin with it.
    pub fn take<T>(self, items: impl IntoIterator<Item = Result<T>>, total: Option<usize>) -> Result<Paged<T>> {
        let mut items: Vec<T> = items.into_iter().take(self.size + 1).collect::<Result<_>>()?;
        let has_more = items.len() > self.size;
        items.truncate(self.size);
        let is_the_end = !has_more && (self.skip == 0 || !items.is_empty());
        Ok(Paged { page: self, total: total.or(is_the_end.then_some(self.skip + items.len())), items, has_more })
    }

    /// The page, from those of all the items that are wanted. It reads no further than it has to.
    pub fn find<T>(
        self,
        all: impl IntoIterator<Item = Result<T>>,
        mut is_wanted: impl FnMut(&T) -> Result<bool>,
    ) -> Result<Paged<T>> {
        let mut to_skip = self.skip;
        let mut keep = |item: T| -> Result<Option<T>> {
            let is_wanted = is_wanted(&item)?;
            let is_skipped = is_wanted && to_skip > 0;
            to_skip -= usize::from(is_skipped);
            Ok((is_wanted && !is_skipped).then_some(item))
        };
        self.take(all.into_iter().filter_map(|item| item.and_then(&mut keep).transpose()), None)
    }

    /// The page, from the whole list.
    pub fn of<T>(self, all: Vec<T>) -> Paged<T> {
        let (total, items) = (all.len(), all.into_iter().skip(self.skip).take(self.size).collect());
        Paged { page: self, items, has_more: self.skip + self.size < total, total: Some(total) }
    }
}

impl<T> Paged<T> {
    pub fn last_page(&self) -> Option<usize> {
        self.total.map(|total| total.div_ceil(self.page.size.max(1)).max(1))
    }

    /// The items as a JSON array, with a `Link` header to the other pages.
    pub fn respond<V: Vendor>(&self, call: &Call<V>, show: impl FnMut(&T) -> Result<Value>) -> Result<Response> {
        let response = Response::ok(self.items.iter().map(show).collect::<Result<Value>>()?);
        let (number, has_earlier) = (self.page.number(), self.page.skip > 0);
        let pages = [
            ("prev", has_earlier.then(|| number - 1)),
            ("next", self.has_more.then_some(number + 1)),
            ("last", self.last_page().filter(|_| self.has_more)),
            ("first", has_earlier.then_some(1)),
        ];
        let link = |(rel, page): (&str, Option<usize>)| {
            Some(format!("<{}>; rel=\"{rel}\"", call.url_with(&[("page", page?.to_string())])))
        };
        let links = pages.into_iter().filter_map(link).collect::<Vec<_>>().join(", ");
        Ok(if links.is_empty() { response } else { response.header("link", links) })
    }
}
