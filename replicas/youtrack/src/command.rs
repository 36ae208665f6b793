//! Commands, as in `State In Progress for me tag urgent`. The longest run of words that names something is taken.

use stagehost_replica_kit::{Error, Result, Time};
use winnow::combinator::{alt, delimited, repeat, terminated};
use winnow::token::{take_till, take_while};
use winnow::{ModalResult, Parser};

use crate::catalog::{Field, Link, NOBODY};
use crate::issue::{Issue, minutes_of};
use crate::model::{Agile, Sprint, Tag, User};
use crate::same;

/// How many words a name has at most, unless it is in braces.
const LONGEST_NAME: usize = 6;

pub enum Step {
    Set(Field, String),
    Tag(String),
    Untag(String),
    Link(Link, String),
    Unlink(Link, String),
    Join(Sprint),
    Leave(Sprint),
    Work(u64, Option<String>),
}

struct Words<'a> {
    rest: &'a [&'a str],
    caller: &'a User,
}

pub fn read(command: &str, caller: &User) -> Result<Vec<Step>> {
    let words = split(command)?;
    let (mut words, mut steps) = (Words { rest: &words, caller }, Vec::new());
    while !words.rest.is_empty() {
        steps.push(words.step()?);
    }
    Ok(steps)
}

/// Words, and what stands in braces or quotes. A colon or a comma only separates.
fn split(command: &str) -> Result<Vec<&str>> {
    fn word<'a>(input: &mut &'a str) -> ModalResult<&'a str> {
        let bare = take_till(1.., |letter: char| letter.is_whitespace() || "{}\":,".contains(letter));
        let word = alt((delimited('{', take_till(1.., '}'), '}'), delimited('"', take_till(1.., '"'), '"'), bare));
        terminated(word, take_while(0.., |letter: char| letter.is_whitespace() || ":,".contains(letter)))
            .parse_next(input)
    }
    let words = repeat(0.., word).parse(command.trim_start_matches('\u{feff}').trim());
    words.map_err(|error| {
        refusal(format!("The command has an unclosed brace or quote at character {}.", error.offset() + 1))
    })
}

impl Words<'_> {
    fn step(&mut self) -> Result<Step> {
        let removes = self.keyword(&["remove"]);
        let _ = removes || self.keyword(&["add"]);
        let untags = self.keyword(&["untag"]);
        if untags || self.keyword(&["tag"]) {
            let known = self.take(|name| Ok(Tag::find(name)?.map(|tag| tag.of.name)))?;
            return match known {
                Some(name) if untags || removes => Ok(Step::Untag(name)),
                _ if untags || removes => Err(self.expected("a tag that there is")),
                Some(name) => Ok(Step::Tag(name)),
                None => self.next("a tag's name").map(Step::Tag),
            };
        }
        if let Some(link) = self.take(|words| Ok(Link::all().find(|link| same(link.phrase(), words))))? {
            let other = self.next("an issue's id")?;
            return Ok(if removes { Step::Unlink(link, other) } else { Step::Link(link, other) });
        }
        if self.keyword(&["board"]) {
            let board = self.take(Agile::find)?.ok_or_else(|| self.expected("a board's name"))?;
            let sprint = self.take(|name| Sprint::meant(Some(&board), name))?;
            let sprint = sprint.ok_or_else(|| self.expected("the name of one of its sprints"))?;
            return Ok(if removes { Step::Leave(sprint) } else { Step::Join(sprint) });
        }
        if removes {
            return Err(self.expected("a tag, a link or a board to remove"));
        }
        if self.keyword(&["work"]) {
            let minutes =
                self.take(|period| Ok(minutes_of(period)))?.ok_or_else(|| self.expected("a period such as 1h 30m"))?;
            let text = std::mem::take(&mut self.rest).join(" ");
            return Ok(Step::Work(minutes, Some(text).filter(|text| !text.is_empty())));
        }
        self.assignment()
    }

    fn assignment(&mut self) -> Result<Step> {
        let field = match self.keyword(&["for", "assigned to"]) {
            true => Some(Field::Assignee),
            false => self.take(|name| Ok(Field::ALL.into_iter().find(|field| same(field.name(), name))))?,
        };
        let caller = self.caller;
        let step = self.take(|value| {
            let is_a_user = || Ok::<_, Error>(same(NOBODY, value) || User::meant(value, caller)?.is_some());
            let found = match Field::having(value) {
                Some(having) if field.is_none_or(|field| field == having) => Some(having),
                _ => (field.is_none_or(|field| field == Field::Assignee) && is_a_user()?).then_some(Field::Assignee),
            };
            Ok(found.map(|field| Step::Set(field, value.to_owned())))
        })?;
        step.ok_or_else(|| match field {
            Some(Field::Assignee) => self.expected("a user's login"),
            Some(field) => self.expected(&format!("one of {}", field.values().join(", "))),
            None => self.expected("State, Priority, Type, for, tag, untag, work, Board, a link's name, or a value"),
        })
    }

    /// Takes the most words that together name something.
    fn take<T>(&mut self, find: impl Fn(&str) -> Result<Option<T>>) -> Result<Option<T>> {
        for count in (1..=self.rest.len().min(LONGEST_NAME)).rev() {
            if let Some(found) = find(&self.rest[..count].join(" "))? {
                self.rest = &self.rest[count..];
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    fn keyword(&mut self, spellings: &[&str]) -> bool {
        matches!(self.take(|words| Ok(spellings.iter().find(|it| same(it, words)))), Ok(Some(_)))
    }

    fn next(&mut self, what: &str) -> Result<String> {
        self.rest.split_off_first().map(|word| (*word).to_owned()).ok_or_else(|| self.expected(what))
    }

    fn expected(&self, what: &str) -> Error {
        let found = self.rest.first().map_or("the end".to_owned(), |word| format!("\"{word}\""));
        refusal(format!("Unknown command: expected {what}, but found {found}."))
    }
}

impl Step {
    /// Does not save the issue.
    pub fn apply(&self, issue: &mut Issue, caller: &User, now: Time) -> Result<()> {
        match self {
            Self::Set(field, value) => issue.set(*field, Some(value), caller)?,
            Self::Tag(name) => issue.tag(Tag::find(name)?.map_or_else(|| Tag::make(name, caller), Ok)?.id),
            Self::Untag(name) => Tag::get_named(name).map(|tag| issue.tags.retain(|id| *id != tag.id))?,
            Self::Link(link, other) => issue.link(*link, other, now)?,
            Self::Unlink(link, other) => issue.unlink(*link, other, now)?,
            Self::Join(sprint) => issue.move_to(sprint)?,
            Self::Leave(sprint) => issue.sprints.retain(|id| *id != sprint.id),
            Self::Work(minutes, text) => drop(issue.log_work(caller, *minutes, (text.as_deref(), now))?),
        }
        Ok(())
    }
}

fn refusal(message: String) -> Error {
    Error::invalid("query", message)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::issue::period_of;

    #[test]
    fn words_come_back_however_they_are_wrapped_and_separated() {
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..1_000 {
            let words =
                Vec::from_iter((0..random.usize(..6)).filter_map(|_| random.choice(["Won't", "ü", "a b", "x:y"])));
            let mut write = |word: &&str| {
                let (open, close) =
                    [("{", "}"), ("\"", "\""), ("", "")][random.usize(..if word.contains([' ', ':']) { 2 } else { 3 })];
                format!("{open}{word}{close}{}", [" ", ": ", ",\r\n"][random.usize(..3)])
            };
            let text: String = words.iter().map(&mut write).collect();
            assert_eq!(split(&text), Ok(words));
            assert!(split(&(text + "{open")).is_err());
            let minutes = random.u64(1..100_000);
            assert_eq!(minutes_of(&period_of(minutes)), Some(minutes));
        }
    }
}
