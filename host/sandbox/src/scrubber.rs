//! Takes all of a project's secrets out of text that is to be shared, whoever has put them there.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use crate::Variables;
use crate::secrets::{Secrets, spellings};
use crate::servers::Servers;

/// Anything shorter turns up in ordinary text, which would be garbled.
const SHORTEST_SECRET: usize = 6;

pub struct Scrubber(Vec<Arc<Secrets>>);

impl Scrubber {
    /// For the variables in `names`, and the secrets of `servers`. `None` if there are none.
    pub fn new(names: &BTreeSet<String>, variables: &Variables, servers: &Servers) -> Option<Self> {
        let value = |name: &String| Some((name.clone(), variables.get(name).filter(|it| it.len() >= SHORTEST_SECRET)?));
        let granted = Arc::new(Secrets::named(&names.iter().filter_map(value).collect()));
        let all = servers.values().map(|server| server.secrets.clone()).chain([granted]);
        Some(Self(all.filter(|secrets| secrets.each().next().is_some()).collect())).filter(|it| !it.0.is_empty())
    }

    pub fn scrub<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.0.iter().fold(Cow::Borrowed(bytes), |bytes, secrets| match secrets.scrub(&bytes) {
            Cow::Owned(scrubbed) => Cow::Owned(scrubbed),
            Cow::Borrowed(_) => bytes,
        })
    }

    /// A value as it is, and unless it is plain also as it is written in JSON and in URLs, always in one order.
    pub fn spellings(value: &str) -> Vec<String> {
        spellings(value)
    }
}
