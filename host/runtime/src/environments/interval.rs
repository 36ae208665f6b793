//! What a stretch of one journal has changed. It is read from the entries' writes, and not from the whole state.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::Serialize;
use stagehost_store::Writes;

use super::diff;
use super::difference::Difference;
use crate::{Environment, Error, Result};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Interval {
    #[serde(flatten)]
    difference: Difference,
    /// The search for earlier values stopped short, so a change that seems to add something may only have altered it.
    is_partial: bool,
}

impl Environment {
    /// From the state after the entry `from` to that after `to`. An earlier value is looked for in up to `look_back`
    /// entries before that stretch.
    pub fn interval(&self, (from, to): (u64, u64), look_back: u64, wanted: Range<usize>) -> Result<Interval> {
        let view = self.store.read()?;
        let (first, head) = (view.first()?, view.head()?);
        if from > to || to > head || from + 1 < first {
            return Err(Error::Setup(format!("Give two seqs in order, from {} to {head}.", first.saturating_sub(1))));
        }
        let mut after = Writes::new();
        for seq in from + 1..=to {
            after.extend(view.writes(seq)?.into_iter().filter(|(key, _)| diff::is_compared(key)));
        }
        // An object never changes, so it has no earlier value to look for.
        let mut unknown = BTreeSet::from_iter(after.keys().filter(|key| !diff::is_an_object(key)));
        let (mut before, mut seq) = (Writes::new(), from);
        while !unknown.is_empty() && seq >= first.max(1) && from - seq < look_back {
            before.extend(view.writes(seq)?.into_iter().filter(|(key, _)| unknown.remove(key)));
            seq -= 1;
        }
        let (is_partial, mut difference) = (!unknown.is_empty() && seq >= first.max(1), Difference::default());
        for (key, value) in &after {
            let change = diff::change(None, key, before.get(key).and_then(Option::as_deref), value.as_deref())?;
            change.into_iter().for_each(|change| difference.count(change, &wanted));
        }
        Ok(Interval { difference, is_partial })
    }
}
