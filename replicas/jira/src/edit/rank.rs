//! The order of issues on a board. A rank is a fraction in base 36, so there is always room between two,
//! and moving an issue rewrites no other.

use stagehost_replica_kit::Result;
use stagehost_replica_kit::records::{self, Order, pad};

use super::Edit;
use crate::bad_request;
use crate::model::{Issue, Scope, Sequence};

const BASE: u32 = 36;
const LONGEST: usize = 254;

/// After all that came before. No rank ends in 0, since nothing fits between `a` and `a0`.
pub fn initial(id: u64) -> String {
    format!("{}i", pad(id))
}

impl Edit<'_> {
    /// Puts the issue just after `anchor`, or with `Falling` just before it.
    pub fn rank_beside(&mut self, anchor: &Issue, side: Order) -> Result<()> {
        if anchor.id == self.issue.id {
            return Err(bad_request(format!("{} cannot be ranked relative to itself.", anchor.name())));
        }
        let mut neighbours = Vec::new();
        // `~` is past every id, so that no neighbour has the anchor's own rank.
        let place = if side == Order::Rising { format!("{}/~", anchor.rank) } else { anchor.rank.clone() };
        for project in self.site.projects()? {
            let index = Scope::Project(&project.key).index(Sequence::Rank);
            neighbours.extend(records::after::<Issue>(&index, side, &place).next().transpose()?.map(|it| it.rank));
        }
        let rank = match side {
            // After the last one, it stays ahead of the issues that are yet to be created.
            Order::Rising => {
                between(&anchor.rank, &neighbours.into_iter().min().unwrap_or(format!("{}zz", anchor.rank)))
            }
            Order::Falling => between(&neighbours.into_iter().max().unwrap_or_default(), &anchor.rank),
        };
        if rank.len() > LONGEST {
            return Err(bad_request(format!(
                "No more issues fit right beside {}. Rank beside another.",
                anchor.name()
            )));
        }
        self.issue.rank = rank;
        Ok(())
    }
}

fn between(low: &str, high: &str) -> String {
    let digit = |text: &str, place: usize| text.as_bytes().get(place).and_then(|byte| char::from(*byte).to_digit(BASE));
    let (mut rank, mut is_below_high) = (String::new(), false);
    loop {
        let floor = digit(low, rank.len()).unwrap_or(0);
        let ceiling = digit(high, rank.len()).filter(|_| !is_below_high).unwrap_or(BASE);
        let chosen = floor.midpoint(ceiling).max(floor);
        rank.extend(char::from_digit(chosen, BASE));
        if chosen > floor {
            return rank;
        }
        is_below_high |= floor < ceiling;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_is_always_a_rank_between_two() {
        let (mut random, mut ranks) = (fastrand::Rng::with_seed(1), vec![String::new(), initial(1), initial(2)]);
        for _ in 0..5_000 {
            let place = [1, ranks.len() - 1, random.usize(1..ranks.len())][random.usize(..3)];
            let rank = between(&ranks[place - 1], &ranks[place]);
            assert!(ranks[place - 1] < rank && rank < ranks[place] && !rank.ends_with('0'), "{rank}");
            ranks.insert(place, rank);
        }
    }
}
