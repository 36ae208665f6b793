//! Where in a pull request's diff a comment is.

use serde::{Deserialize, Serialize};
use stagehost_replica_kit::git::FileDiff;
use stagehost_replica_kit::{Error, Result};

/// A comment, and its place as a client gives it: a line or lines, a position in the patch, or else the whole file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Asked {
    pub body: String,
    pub path: String,
    pub line: Option<u64>,
    pub side: Option<Side>,
    pub start_line: Option<u64>,
    pub start_side: Option<Side>,
    pub position: Option<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Side {
    Left,
    #[default]
    Right,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Place {
    pub path: String,
    /// `None` for the whole file.
    pub line: Option<u64>,
    pub side: Side,
    pub start: Option<(u64, Side)>,
    /// How many lines below the patch's first `@@`.
    pub position: usize,
    /// From the hunk's `@@` down to the line.
    pub hunk: String,
}

/// A line of a patch, with its number in the old file and in the new one.
struct Row {
    position: usize,
    hunk_start: usize,
    old: Option<u64>,
    new: Option<u64>,
}

fn rows(patch: &[&str]) -> Vec<Row> {
    let (mut rows, mut hunk_start, mut old, mut new) = (Vec::new(), 0, 0, 0);
    for (position, text) in patch.iter().enumerate() {
        if text.starts_with("@@") {
            let start =
                |sign| text.split(' ').find_map(|part| part.strip_prefix(sign)?.split(',').next()?.parse().ok());
            (hunk_start, old, new) = (position, start('-').unwrap_or(0), start('+').unwrap_or(0));
        } else if !text.starts_with('\\') {
            let (is_old, is_new) = (!text.starts_with('+'), !text.starts_with('-'));
            rows.push(Row { position, hunk_start, old: is_old.then_some(old), new: is_new.then_some(new) });
            (old, new) = (old + u64::from(is_old), new + u64::from(is_new));
        }
    }
    rows
}

impl Asked {
    pub fn place_in(&self, files: &[FileDiff]) -> Result<Place> {
        let path = &self.path;
        let file = files.iter().find(|file| file.new.as_ref().or(file.old.as_ref()).is_some_and(|it| it.path == *path));
        let file =
            file.ok_or_else(|| Error::invalid("path", format!("path: the pull request does not change {path}")))?;
        let patch: Vec<&str> = file.patch.as_deref().unwrap_or_default().lines().collect();
        let rows = rows(&patch);
        let outside = |field: &str| Error::invalid(field, format!("{field} must be part of the diff of {path}"));
        let at = |line, side| rows.iter().find(|row| Some(line) == if side == Side::Left { row.old } else { row.new });

        let side = self.side.unwrap_or_default();
        let (row, side) = match (self.line, self.position) {
            (Some(line), _) => (at(line, side).ok_or_else(|| outside("line"))?, side),
            (None, Some(position)) => {
                let row = rows.iter().find(|row| row.position == position).ok_or_else(|| outside("position"))?;
                (row, if row.new.is_some() { Side::Right } else { Side::Left })
            }
            (None, None) if self.start_line.is_some() => return Err(Error::invalid("line", "start_line needs line")),
            (None, None) => return Ok(Place { path: path.clone(), side, position: 1, ..Place::default() }),
        };
        let start = self.start_line.map(|line| (line, self.start_side.unwrap_or(side)));
        let precedes = |first: &Row| first.hunk_start == row.hunk_start && first.position <= row.position;
        if start.is_some_and(|(line, side)| !at(line, side).is_some_and(precedes)) {
            return Err(Error::invalid("start_line", "start_line must come before line, in the same hunk"));
        }
        let (line, hunk) =
            (if side == Side::Left { row.old } else { row.new }, patch[row.hunk_start..=row.position].join("\n"));
        Ok(Place { path: path.clone(), line, side, start, position: row.position, hunk })
    }
}
