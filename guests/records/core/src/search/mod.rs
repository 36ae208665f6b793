//! Full-text search, ranked by BM25.

mod syntax;
pub(crate) mod words;

use std::collections::{BTreeMap, BinaryHeap};

use crate::index::Posting;
use crate::index::terms::Occurrences;
use crate::{Error, Record, Records, Result};
use syntax::{Expression, Phrase};
use words::{Field, each_text, words};

const LONGEST_QUERY: usize = 2_000;
/// BM25's usual constants. A fixed average spares each write from keeping one.
const SATURATION: f32 = 1.2;
const LENGTH_WEIGHT: f32 = 0.75;
const AVERAGE_WORDS: f32 = 250.0;
/// The constant of reciprocal rank fusion.
const FUSION: f32 = 60.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ranking {
    /// Records that match the query.
    Exact,
    /// Records that have any of its words, with any ending.
    Related,
    /// Both, merged by rank.
    Both,
}

/// Rows with their scores, lowest row first.
type Scores = Vec<(u32, f32)>;

impl Records {
    /// Best first, each with its score. A record is read only when the iterator comes to it.
    pub fn search(&self, text: &str, ranking: Ranking) -> Result<impl Iterator<Item = Result<(Record, f32)>>> {
        if text.chars().count() > LONGEST_QUERY {
            return Err(Error::new(format!("A search may have {LONGEST_QUERY} characters. Use fewer words.")));
        }
        let query = syntax::parse(text);
        let scores = match ranking {
            Ranking::Exact => self.scores(&query)?,
            Ranking::Related => self.scores(&related(text))?,
            Ranking::Both => {
                let by_rank = |scores| {
                    let ranked = best_first(scores).enumerate();
                    let fused = ranked.map(|(rank, (row, _))| (row, 1.0 / (FUSION + 1.0 + rank as f32)));
                    fused.collect::<BTreeMap<_, _>>().into_iter().collect()
                };
                merge(by_rank(self.scores(&query)?), by_rank(self.scores(&related(text))?), |_, _| true)
            }
        };
        let needs_a_look = ranking == Ranking::Exact && !query.is_exact();
        let hit = move |(row, score)| {
            let record = self.index.record(row)?;
            if !needs_a_look {
                return Ok(Some((record, score)));
            }
            let (record, mut texts) = (self.whole(record)?, Vec::new());
            each_text(&record, &mut |field, text| texts.push((field, words(text))));
            Ok(query.matches(&texts).then_some((record, score)))
        };
        Ok(best_first(scores).map(hit).filter_map(Result::transpose))
    }

    /// Of every row that matches, and unless the expression is exact, of some that do not.
    fn scores(&self, expression: &Expression) -> Result<Scores> {
        let mut all: Option<Scores> = None;
        let mut fold = |scores, keeps: fn(bool, bool) -> bool| {
            all = Some(match all.take() {
                Some(so_far) => merge(so_far, scores, keeps),
                None => scores,
            });
        };
        match expression {
            Expression::Phrase(Phrase { words, is_a_prefix, field }) => {
                for (index, word) in words.iter().enumerate() {
                    let is_a_prefix = *is_a_prefix && index + 1 == words.len();
                    fold(self.scores_of(word, is_a_prefix, *field == Some(Field::Title))?, |one, other| one && other);
                }
            }
            Expression::All(wanted, unwanted) => {
                for part in wanted {
                    fold(self.scores(part)?, |one, other| one && other);
                }
                for part in unwanted.iter().filter(|part| part.is_exact()) {
                    fold(self.scores(part)?, |one, other| one && !other);
                }
            }
            Expression::Any(any) => {
                for part in any {
                    fold(self.scores(part)?, |_, _| true);
                }
            }
        }
        Ok(all.unwrap_or_default())
    }

    fn scores_of(&self, word: &str, is_a_prefix: bool, only_in_titles: bool) -> Result<Scores> {
        let (postings, mut found) = (&self.index.postings, Vec::<Posting>::new());
        if is_a_prefix {
            postings.under(word, &mut |_, posting| found.push(posting))?;
            found.sort_unstable_by_key(|posting| (posting.row, !posting.weight));
            found.dedup_by_key(|posting| posting.row);
        } else {
            found = postings.of(word)?;
        }
        let rarity = ((postings.rows() as f32 + 1.0) / (found.len() as f32 + 0.5)).ln().max(1e-6);
        let damping: [f32; Occurrences::LENGTHS] = std::array::from_fn(|length| {
            SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * Occurrences::words_at(length) / AVERAGE_WORDS)
        });
        let score = |posting: Posting| {
            let Occurrences { times, is_in_the_title, length } = Occurrences::of(posting.weight);
            let score = rarity * times as f32 * (SATURATION + 1.0) / (times as f32 + damping[length]);
            (is_in_the_title || !only_in_titles).then_some((posting.row, score))
        };
        Ok(found.into_iter().filter_map(score).collect())
    }
}

/// Any of the words, each with whatever ending.
fn related(text: &str) -> Expression {
    const SHORTEST_STEM: usize = 4;
    let phrase = |word: String| {
        let stems = ["ations", "ation", "ing", "ies", "ed", "es", "s", "e", "y"].map(|it| word.strip_suffix(it));
        let stem = stems.into_iter().flatten().find(|stem| stem.len() >= SHORTEST_STEM).unwrap_or(&word).to_owned();
        Expression::Phrase(Phrase { is_a_prefix: stem.len() >= SHORTEST_STEM, words: vec![stem], field: None })
    };
    Expression::Any(words(text).into_iter().map(phrase).collect())
}

/// Adds up the scores of each row that `keeps`, which is told whether the row is in each of the two.
fn merge(one: Scores, other: Scores, keeps: fn(bool, bool) -> bool) -> Scores {
    let (mut one, mut other, mut merged) = (one.into_iter().peekable(), other.into_iter().peekable(), Vec::new());
    while let Some(row) = one.peek().into_iter().chain(other.peek()).map(|it| it.0).min() {
        let (first, second) = (one.next_if(|it| it.0 == row), other.next_if(|it| it.0 == row));
        if keeps(first.is_some(), second.is_some()) {
            merged.push((row, first.map_or(0.0, |it| it.1) + second.map_or(0.0, |it| it.1)));
        }
    }
    merged
}

fn best_first(scores: Scores) -> impl Iterator<Item = (u32, f32)> {
    // The bits of positive numbers sort as the numbers do.
    let mut heap: BinaryHeap<_> = scores.into_iter().map(|(row, score)| (score.to_bits(), row)).collect();
    std::iter::from_fn(move || heap.pop().map(|(score, row)| (row, f32::from_bits(score))))
}
