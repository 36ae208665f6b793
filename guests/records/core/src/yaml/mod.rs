//! YAML 1.1, read into JSON values, written, and edited in place.

mod edit;
mod emit;
mod plain;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ops::Range;

use granit_parser::{Event, Parser, ScalarStyle, Span, StrInput, StructureStyle};
use serde_json::{Map, Value};

pub(crate) use edit::edit;
pub use emit::emit;

const DEEPEST: usize = 48;
/// What aliases may add to a document, counted as JSON text.
const MOST_ALIASED_BYTES: usize = 1 << 20;

/// Why a text cannot be read.
#[derive(Debug, Clone, PartialEq)]
pub struct Fault {
    pub line: usize,
    pub cause: String,
}

/// Where a value is in its text.
struct Node {
    /// That of a map or list in block style ends with its last value.
    span: Range<usize>,
    shape: Shape,
}

enum Shape {
    Scalar,
    Alias,
    List { items: Vec<Node>, is_flow: bool },
    Map { entries: Vec<Entry>, is_flow: bool },
}

struct Entry {
    key: String,
    key_span: Range<usize>,
    value: Node,
}

struct Reader<'a> {
    text: &'a str,
    events: Parser<'a, StrInput<'a>>,
    /// Each with how deep it nests.
    anchors: BTreeMap<usize, (Value, usize)>,
    aliases: Vec<(Range<usize>, Value)>,
    aliased_bytes: usize,
    /// Where the last map or list that has been read ends.
    end: usize,
}

/// The first document of `text`. Times stay text.
pub fn parse(text: &str) -> Result<Value, Fault> {
    Ok(Reader::new(text.trim_start_matches('\u{feff}')).node(0)?.map(|(value, _)| value).unwrap_or_default())
}

impl Fault {
    pub(crate) fn new(line: usize, cause: impl Into<String>) -> Self {
        Self { line, cause: cause.into() }
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "line {}: {}", self.line, self.cause)
    }
}

impl<'a> Reader<'a> {
    fn new(text: &'a str) -> Self {
        let events = Parser::new_from_str(text);
        Self { text, events, anchors: BTreeMap::new(), aliases: Vec::new(), aliased_bytes: 0, end: 0 }
    }

    /// The next value, or `None` at the end of a collection or of the text.
    fn node(&mut self, depth: usize) -> Result<Option<(Value, Node)>, Fault> {
        let Some((event, span)) = self.next_event()? else { return Ok(None) };
        let (line, mut span) = (span.start.line(), span.byte_range().unwrap_or_default());
        let too_deep = || Fault::new(line, format!("it nests more than {DEEPEST} levels deep"));
        if depth > DEEPEST {
            return Err(too_deep());
        }
        let (value, shape, anchor) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_text = tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                if is_plain && matches!(&*value, "" | "~") && self.text.get(span.clone()) != Some("~") {
                    // A value that was left out is placed at whatever comes next.
                    span.end = span.start;
                }
                let typed = if is_plain && !is_text { plain::typed(&value) } else { None };
                (typed.unwrap_or_else(|| value.into_owned().into()), Shape::Scalar, anchor_id)
            }
            Event::SequenceStart { anchor_id, style, .. } => {
                let (mut values, mut items) = (Vec::new(), Vec::new());
                while let Some((value, item)) = self.node(depth + 1)? {
                    values.push(value);
                    items.push(item);
                }
                let is_flow = style == StructureStyle::Flow;
                span.end = items.last().filter(|_| !is_flow).map_or(self.end, |last| last.span.end);
                (values.into(), Shape::List { items, is_flow }, anchor_id)
            }
            Event::MappingStart { anchor_id, style, .. } => {
                let (values, entries) = self.entries(line, depth + 1)?;
                let is_flow = style == StructureStyle::Flow;
                span.end = entries.last().filter(|_| !is_flow).map_or(self.end, |last| last.value.span.end);
                (values.into(), Shape::Map { entries, is_flow }, anchor_id)
            }
            _ => {
                let anchored = event.alias_id().and_then(|anchor| self.anchors.get(&anchor)).cloned();
                let (value, height) = anchored.ok_or_else(|| Fault::new(line, "an alias is inside its own anchor"))?;
                self.aliased_bytes += value.to_string().len();
                if self.aliased_bytes > MOST_ALIASED_BYTES {
                    return Err(Fault::new(line, "its aliases stand for more than 1 MiB"));
                } else if depth + height > DEEPEST {
                    return Err(too_deep());
                }
                self.aliases.push((span.clone(), value.clone()));
                (value, Shape::Alias, 0)
            }
        };
        if anchor != 0 {
            self.anchors.insert(anchor, (value.clone(), height(&value)));
        }
        Ok(Some((value, Node { span, shape })))
    }

    /// Of a key that is there twice, the last counts.
    fn entries(&mut self, line: usize, depth: usize) -> Result<(Map<String, Value>, Vec<Entry>), Fault> {
        let (mut values, mut entries) = (Map::new(), Vec::new());
        while let Some((key, Node { span: key_span, .. })) = self.node(depth)? {
            let key = match key {
                Value::String(key) => key,
                Value::Array(_) | Value::Object(_) => return Err(Fault::new(line, "a key is a list or a map")),
                _ => self.text.get(key_span.clone()).unwrap_or_default().to_owned(),
            };
            let Some((value, mut node)) = self.node(depth)? else { break };
            if node.span.is_empty() {
                let after = self.text.get(key_span.end..).and_then(|rest| rest.find(':')).map_or(0, |colon| colon + 1);
                node.span = key_span.end + after..key_span.end + after;
            }
            if self.text.get(key_span.clone()) == Some("<<") {
                let maps = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
                for (key, value) in maps.iter().filter_map(Value::as_object).flatten() {
                    values.entry(key).or_insert_with(|| value.clone());
                }
            } else {
                values.insert(key.clone(), value);
            }
            entries.push(Entry { key, key_span, value: node });
        }
        Ok((values, entries))
    }

    fn next_event(&mut self) -> Result<Option<(Event<'a>, Span)>, Fault> {
        for event in self.events.by_ref() {
            match event.map_err(|error| Fault::new(error.marker().line(), format!("bad YAML: {}", error.info())))? {
                (event, span) if event.is_node() => return Ok(Some((event, span))),
                (Event::SequenceEnd { .. } | Event::MappingEnd { .. }, span) => {
                    // That of `]` or `}` may run on over a comment.
                    self.end = (span.start.byte_offset().unwrap_or_default() + 1).min(self.text.len());
                    break;
                }
                _ => {}
            }
        }
        Ok(None)
    }
}

fn height(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(height).max().unwrap_or(0),
        Value::Object(entries) => 1 + entries.values().map(height).max().unwrap_or(0),
        _ => 0,
    }
}
