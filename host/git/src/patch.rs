//! Unified hunks as Git prints them. gix's own leave out a missing last line break, so they would not apply.

use std::ops::Range;

use gix_diff::blob::{Algorithm, Diff, Hunk, InternedInput, Token, diff_with_slider_heuristics};
use gix_object::bstr::ByteSlice;

const CONTEXT_LINES: u32 = 3;
const MAX_HEADING_BYTES: usize = 80;

pub(crate) struct Lines<'a> {
    input: InternedInput<&'a [u8]>,
    diff: Diff,
}

impl<'a> Lines<'a> {
    pub(crate) fn compare(before: &'a [u8], after: &'a [u8]) -> Self {
        let input = InternedInput::new(before, after);
        Self { diff: diff_with_slider_heuristics(Algorithm::Myers, &input), input }
    }

    /// Those added, and those removed.
    pub(crate) fn counts(&self) -> (u32, u32) {
        (self.diff.count_additions(), self.diff.count_removals())
    }

    /// `None` if it would be longer than `limit`.
    pub(crate) fn patch(&self, limit: usize) -> Option<String> {
        let (changes, before): (Vec<Hunk>, _) = (self.diff.hunks().collect(), &self.input.before);
        let (mut patch, mut heading, mut searched) = (String::new(), String::new(), 0);
        for group in changes.chunk_by(|one, next| next.before.start - one.before.end <= 2 * CONTEXT_LINES) {
            let (first, last) = (group.first()?, group.last()?);
            let lead = first.before.start.min(CONTEXT_LINES);
            let trail = (before.len() as u32 - last.before.end).min(CONTEXT_LINES);
            let old = first.before.start - lead..last.before.end + trail;
            let new = first.after.start - lead..last.after.end + trail;
            heading = self.heading(searched..old.start).unwrap_or(heading);
            searched = old.start;
            patch += &format!("@@ -{} +{} @@{heading}\n", span(&old), span(&new));
            let mut next = old.start;
            for change in group {
                self.print(' ', part(before, next..change.before.start), &mut patch);
                self.print('-', part(before, change.before.clone()), &mut patch);
                self.print('+', part(&self.input.after, change.after.clone()), &mut patch);
                next = change.before.end;
            }
            self.print(' ', part(before, next..old.end), &mut patch);
            if patch.len() > limit {
                return None;
            }
        }
        Some(patch)
    }

    /// The last of these lines that looks like the start of a function.
    fn heading(&self, lines: Range<u32>) -> Option<String> {
        let mut lines = part(&self.input.before, lines).iter().rev().map(|&token| self.input.interner[token]);
        let line = lines.find(|line| line.first().is_some_and(|it| it.is_ascii_alphabetic() || b"_$".contains(it)))?;
        let line = line.to_str_lossy();
        Some(format!(" {}", line[..line.floor_char_boundary(MAX_HEADING_BYTES)].trim_ascii_end()))
    }

    fn print(&self, sign: char, lines: &[Token], patch: &mut String) {
        for &token in lines {
            let line = self.input.interner[token];
            patch.push(sign);
            patch.push_str(&line.to_str_lossy());
            if !line.ends_with(b"\n") {
                patch.push_str("\n\\ No newline at end of file\n");
            }
        }
    }
}

fn part(lines: &[Token], range: Range<u32>) -> &[Token] {
    &lines[range.start as usize..range.end as usize]
}

fn span(lines: &Range<u32>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => (lines.start + 1).to_string(),
        count => format!("{},{count}", lines.start + 1),
    }
}
