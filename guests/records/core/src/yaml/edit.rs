//! Changes the values of a document, and leaves every other byte as it was.

use std::ops::Range;

use serde_json::{Map, Value};

use super::emit::{self, Writer};
use super::{Entry, Node, Reader, Shape, parse};

type Splices = Vec<(Range<usize>, String)>;

struct Editor<'a> {
    text: &'a str,
    writer: Writer,
    splices: Splices,
}

/// `text`, which is a map, edited so that it reads as `wanted`. `None` if no small edit does that.
///
/// Each attempt is read back before it counts. A comment under a new block would become part of it, and a value that
/// aliases share would change them all, so later attempts quote the text and write the aliases out.
pub(crate) fn edit(text: &str, wanted: &Value, line_break: &str) -> Option<String> {
    let attempt = |text: &str, may_use_blocks| {
        let (old, root) = Reader::new(text).node(0).ok()??;
        let mut editor = Editor { text, writer: Writer { may_use_blocks }, splices: Vec::new() };
        editor.map(&root, old.as_object()?, wanted.as_object()?)?;
        splice(text, editor.splices, line_break).filter(|edited| parse(edited).is_ok_and(|read| read == *wanted))
    };
    let attempts = |text: &str| attempt(text, true).or_else(|| attempt(text, false));
    attempts(text).or_else(|| {
        let mut reader = Reader::new(text);
        reader.node(0).ok()?;
        let aliases = reader.aliases.into_iter().map(|(span, value)| (span, emit::flow(&value)));
        attempts(&splice(text, aliases.collect(), line_break)?)
    })
}

fn splice(text: &str, mut splices: Splices, line_break: &str) -> Option<String> {
    splices.sort_by_key(|(span, _)| (span.start, span.end));
    let (mut edited, mut done) = (String::new(), 0);
    for (span, new) in splices {
        edited += text.get(done..span.start)?;
        edited += &new.replace('\n', line_break);
        done = span.end;
    }
    Some(edited + text.get(done..)?)
}

impl Editor<'_> {
    /// `None`, with nothing changed, if the map has to be written anew.
    fn map(&mut self, node: &Node, old: &Map<String, Value>, new: &Map<String, Value>) -> Option<()> {
        let Shape::Map { entries, is_flow } = &node.shape else { return None };
        let is_gone = |entry: &&Entry| old.contains_key(&entry.key) && !new.contains_key(&entry.key);
        let last = entries.last().filter(|_| !new.is_empty())?;
        if *is_flow && entries.iter().any(|entry| is_gone(&entry)) {
            return None;
        }
        for entry in entries.iter().filter(is_gone) {
            self.splices.push((self.line_start(entry.key_span.start)..self.next_line(&entry.value), String::new()));
        }
        let mut added = String::new();
        for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
            match entries.iter().rfind(|entry| entry.key == *key).zip(old.get(key)) {
                Some((entry, old)) => self.value(entry, old, value, *is_flow),
                None if *is_flow => added += &format!(", {}", emit::flow_entry(key, value)),
                None => added += &(self.writer.entry(key, value, self.column(last.key_span.start)) + "\n"),
            }
        }
        let end = if *is_flow { last.value.span.end } else { self.next_line(&last.value) };
        self.splices.push((end..end, added));
        Some(())
    }

    fn value(&mut self, entry: &Entry, old: &Value, new: &Value, is_in_flow: bool) {
        let edited = match (old, new) {
            (Value::Object(old), Value::Object(new)) => self.map(&entry.value, old, new),
            (Value::Array(old), Value::Array(new)) => self.list(entry, old, new),
            _ => None,
        };
        if edited.is_none() {
            self.replace(entry, new, is_in_flow);
        }
    }

    /// Keeps the items that are still there, with their comments.
    fn list(&mut self, entry: &Entry, old: &[Value], new: &[Value]) -> Option<()> {
        let Shape::List { items, is_flow: false } = &entry.value.shape else { return None };
        if new.is_empty() || items.iter().any(|item| item.span.is_empty()) {
            return None;
        }
        let (mut at, mut lines) = (self.line_end(entry.key_span.end), Vec::new());
        for item in items {
            let before = self.text.get(at..)?.split_inclusive('\n').take_while(|it| !it.trim_start().starts_with('-'));
            let start = at + before.map(str::len).sum::<usize>();
            at = self.next_line(item);
            lines.push(start..at);
        }
        let indent = self.text[lines.first()?.start..].find('-')?;
        let written = |items: &[Value]| items.iter().map(|it| self.writer.item(it, indent) + "\n").collect::<String>();
        let (mut rest, mut splices) = (new, Vec::new());
        for (value, line) in old.iter().zip(lines) {
            match rest.iter().position(|it| it == value) {
                Some(found) => {
                    splices.push((line.start..line.start, written(&rest[..found])));
                    rest = &rest[found + 1..];
                }
                None => splices.push((line, String::new())),
            }
        }
        splices.push((at..at, written(rest)));
        self.splices.extend(splices);
        Some(())
    }

    fn replace(&mut self, entry: &Entry, new: &Value, is_in_flow: bool) {
        let (node, key) = (&entry.value, &entry.key_span);
        let colon = self.text[key.end..].find(':').map_or(key.end, |colon| key.end + colon + 1);
        let end = self.end_of(node).max(colon);
        let old = &self.text[colon..end];
        let was_flow = match &node.shape {
            Shape::List { items, is_flow } => *is_flow && !items.is_empty(),
            Shape::Map { entries, is_flow } => *is_flow && !entries.is_empty(),
            Shape::Scalar | Shape::Alias => false,
        };
        let gap =
            Some(&old[..old.len() - old.trim_start_matches(' ').len()]).filter(|it| !it.is_empty()).unwrap_or(" ");
        let mut written = match (new, old.trim_start().chars().next()) {
            (Value::String(text), Some('"')) if !text.contains('\n') => format!("{gap}{}", emit::double_quoted(text)),
            (Value::String(text), Some('\'')) if !text.contains('\n') => format!("{gap}{}", emit::quoted(text)),
            _ if is_in_flow || was_flow => format!("{gap}{}", emit::flow(new)),
            _ => self.writer.after_key(new, self.column(key.start)),
        };
        if let Some(on_the_same_line) = written.strip_prefix(' ') {
            written = format!("{gap}{}", on_the_same_line.trim_start_matches(' '));
        }
        if is_in_flow {
            return self.splices.push((colon..end, written));
        }
        // A comment stays on the line of its key, whatever the value grows into.
        let (line_end, first_line) = (self.line_end(end), old.lines().next().unwrap_or_default());
        let header = first_line.trim_start_matches([' ', '|', '>', '+', '-']);
        let comment = match header.starts_with('#') {
            true => &first_line[first_line[..first_line.len() - header.len()].trim_end().len()..],
            false => &self.text[end..line_end],
        };
        written.insert_str(written.find('\n').unwrap_or(written.len()), comment);
        self.splices.push((colon..line_end, written));
    }

    /// The span of a block takes in the blank lines after it.
    fn end_of(&self, node: &Node) -> usize {
        self.text.get(..node.span.end).map_or(node.span.end, |before| before.trim_end_matches([' ', '\r', '\n']).len())
    }

    fn next_line(&self, node: &Node) -> usize {
        let end = self.end_of(node);
        self.text[end..].find('\n').map_or(self.text.len(), |found| end + found + 1)
    }

    fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind('\n').map_or(0, |found| found + 1)
    }

    fn line_end(&self, at: usize) -> usize {
        self.text[at..].find(['\r', '\n']).map_or(self.text.len(), |found| at + found)
    }

    fn column(&self, at: usize) -> usize {
        at - self.line_start(at)
    }
}
