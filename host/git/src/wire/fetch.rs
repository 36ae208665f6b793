//! `git-upload-pack`. Each request repeats all that the client wants and knows, so nothing is kept between them.

use std::collections::BTreeSet;
use std::io::{BufRead, Write};

use gix_hash::ObjectId;
use gix_object::Kind;

use super::Version;
use super::lines::{Line, Lines, delimit, flush, in_bands, one_line, say};
use super::shallow::{Boundary, Deepening};
use crate::{Error, Repository, Result, invalid, parse_id};

#[derive(Default)]
pub(super) struct Fetch {
    pub wants: BTreeSet<ObjectId>,
    haves: Vec<ObjectId>,
    /// The commits whose parents the client lacks.
    pub shallow: BTreeSet<ObjectId>,
    pub deepening: Deepening,
    abilities: BTreeSet<String>,
    is_done: bool,
}

/// All of an answer, worked out before any of it is sent, so that a refusal can take its place.
#[derive(Default)]
struct Answer {
    lines: Vec<Line>,
    pack: Option<Vec<ObjectId>>,
    has_bands: bool,
}

impl Repository<'_> {
    /// Answers `POST git-upload-pack`. The client has been told of an error that it returns, if that could be done.
    pub fn upload(&self, version: Version, head: &str, body: &mut dyn BufRead, out: &mut dyn Write) -> Result<()> {
        let answer = match version {
            Version::Zero => self.answer_in_zero(Lines::new(body)),
            Version::Two => self.answer_in_two(Lines::new(body), head),
        };
        super::discard(body);
        let answer = answer.inspect_err(|error| drop(say(out, format!("ERR {}", one_line(error)))))?;
        for line in answer.lines {
            match line {
                Line::Text(text) => say(out, text)?,
                Line::Delimiter => delimit(out)?,
                Line::Flush | Line::End => flush(out)?,
            }
        }
        answer.pack.map_or(Ok(()), |objects| in_bands(out, answer.has_bands, |out| self.write_pack(&objects, out)))
    }

    fn answer_in_zero(&self, mut lines: Lines<'_>) -> Result<Answer> {
        let mut fetch = Fetch::default();
        for _section in ["wants", "haves"] {
            while !fetch.is_done
                && let Line::Text(line) = lines.next()?
            {
                fetch.take(&line)?;
            }
        }
        if fetch.wants.is_empty() {
            return Ok(Answer::default());
        }
        let (common, boundary) = self.weigh(&fetch)?;
        let mut answer = Answer { has_bands: fetch.can("side-band-64k"), ..Answer::default() };
        if fetch.deepening.is_asked() {
            answer.lines.extend(boundary.news(&fetch).map(Line::Text).chain([Line::Flush]));
            // The first request of a shallow fetch asks for no more than this.
            if fetch.haves.is_empty() && !fetch.is_done {
                return Ok(answer);
            }
        }
        let (mut said, mut sends_pack) = (Vec::new(), fetch.is_done);
        match (common.first(), common.last()) {
            (_, Some(last)) if fetch.can("multi_ack_detailed") => {
                said.extend(common.iter().map(|id| format!("ACK {id} common")));
                if !fetch.is_done {
                    let is_ready = self.is_enough(&fetch, &common)?;
                    said.extend(is_ready.then(|| format!("ACK {last} ready")).into_iter().chain(["NAK".into()]));
                    sends_pack = is_ready && fetch.can("no-done");
                }
                said.extend(sends_pack.then(|| format!("ACK {last}")));
            }
            (Some(first), _) => said.push(format!("ACK {first}")),
            _ => said.push("NAK".into()),
        }
        answer.lines.extend(said.into_iter().map(Line::Text));
        answer.pack = sends_pack.then(|| self.select(&fetch, &common, &boundary)).transpose()?;
        Ok(answer)
    }

    fn answer_in_two(&self, mut lines: Lines<'_>, head: &str) -> Result<Answer> {
        let (mut command, mut arguments) = (None, Vec::new());
        while let Line::Text(line) = lines.next()? {
            command = line.strip_prefix("command=").map(str::to_owned).or(command);
        }
        while let Line::Text(line) = lines.next()? {
            arguments.push(line);
        }
        match command.as_deref() {
            None => Ok(Answer::default()),
            Some("fetch") => self.fetch_in_two(&arguments),
            Some("ls-refs") => {
                let lines = self.list_refs(&arguments, head)?.into_iter().map(Line::Text).chain([Line::Flush]);
                Ok(Answer { lines: lines.collect(), ..Answer::default() })
            }
            Some(other) => Err(invalid!("This server has the commands ls-refs and fetch, and not {other:?}.")),
        }
    }

    fn fetch_in_two(&self, arguments: &[String]) -> Result<Answer> {
        let mut fetch = Fetch::default();
        arguments.iter().try_for_each(|line| fetch.take(line))?;
        let ((common, boundary), mut lines) = (self.weigh(&fetch)?, Vec::new());
        let text = |line: &str| Line::Text(line.into());
        if !fetch.is_done && !fetch.haves.is_empty() {
            lines.push(text("acknowledgments"));
            lines.extend(common.iter().map(|id| Line::Text(format!("ACK {id}"))));
            lines.extend(common.is_empty().then(|| text("NAK")));
            if common.is_empty() || !self.is_enough(&fetch, &common)? {
                lines.push(Line::Flush);
                return Ok(Answer { lines, ..Answer::default() });
            }
            lines.extend([text("ready"), Line::Delimiter]);
        }
        if fetch.deepening.is_asked() || !fetch.shallow.is_empty() {
            lines.push(text("shallow-info"));
            lines.extend(boundary.news(&fetch).map(Line::Text).chain([Line::Delimiter]));
        }
        lines.push(text("packfile"));
        Ok(Answer { lines, pack: Some(self.select(&fetch, &common, &boundary)?), has_bands: true })
    }

    /// The commits that both sides have, and where the client's history is to end.
    fn weigh(&self, fetch: &Fetch) -> Result<(Vec<ObjectId>, Boundary)> {
        self.check_wants(&fetch.wants)?;
        let mut common = Vec::new();
        for &id in &fetch.haves {
            common.extend(self.find(id)?.filter(|object| object.kind == Kind::Commit).map(|_| id));
        }
        Ok((common, self.boundary(fetch)?))
    }
}

impl Fetch {
    pub(super) fn can(&self, ability: &str) -> bool {
        self.abilities.contains(ability)
    }

    fn take(&mut self, line: &str) -> Result<()> {
        let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
        let not_a_number = |_| invalid!("{line:?} has no valid number.");
        match word {
            // In version 0 the first has the client's abilities after its id.
            "want" => {
                let mut words = rest.split(' ');
                self.wants.insert(parse_id(words.next().unwrap_or_default())?);
                self.abilities.extend(words.map(str::to_owned));
            }
            "have" => self.haves.push(parse_id(rest)?),
            "shallow" => drop(self.shallow.insert(parse_id(rest)?)),
            "deepen" => self.deepening.depth = Some(rest.parse().map_err(not_a_number)?).filter(|&depth| depth > 0),
            "deepen-since" => self.deepening.since = Some(rest.parse().map_err(not_a_number)?),
            "deepen-not" => self.deepening.not.push(rest.to_owned()),
            "done" => self.is_done = true,
            "deepen-relative" | "include-tag" | "no-progress" | "ofs-delta" | "thin-pack" => {
                self.abilities.insert(word.to_owned());
            }
            _ => return Err(Error::Invalid(format!("This server does not support {word:?} in a fetch."))),
        }
        Ok(())
    }
}
