//! YAML as a tree that remembers its lines and how each scalar was written.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_json::{Number, Value};
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, StrInput};

use super::reader::Reader;
use crate::facts::{clip, quote};
use crate::names;

/// Applies to the text, and again to the tree with its aliases written out.
const LARGEST: usize = 1 << 20;
const BYTES_A_NODE: usize = 16;
const DEEPEST: usize = 32;

const QUOTE_IT: &str = "Check the indentation. Put quotes around a value that holds \": \" or \" #\", \
                        starts with a symbol, or has ${...} inside { } or [ ].";

#[derive(Debug, Clone)]
pub struct Node {
    pub line: usize,
    content: Content,
}

#[derive(Debug, Clone)]
enum Content {
    /// `is_plain` if it had no quotes, and so may be a number, a boolean or null.
    Scalar {
        text: Rc<str>,
        is_plain: bool,
    },
    List(Rc<[Node]>),
    Map(Rc<[Entry]>),
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub key: String,
    pub line: usize,
    pub value: Node,
}

impl Entry {
    pub fn is(&self, key: &str) -> bool {
        names::same(&self.key, key)
    }
}

impl Node {
    pub fn is_null(&self) -> bool {
        matches!(&self.content, Content::Scalar { text, is_plain: true }
            if matches!(&**text, "" | "~" | "null" | "Null" | "NULL"))
    }

    /// Any scalar but null, as it was written.
    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar { text, .. } if !self.is_null() => Some(text),
            _ => None,
        }
    }

    pub fn items(&self) -> Option<&[Node]> {
        if let Content::List(items) = &self.content { Some(items) } else { None }
    }

    pub fn entries(&self) -> Option<&[Entry]> {
        if let Content::Map(entries) = &self.content { Some(entries) } else { None }
    }

    /// The items of a list, or else the node as a list of one.
    pub fn one_or_many(&self) -> &[Node] {
        self.items().unwrap_or(std::slice::from_ref(self))
    }

    pub fn to_json(&self) -> Value {
        match &self.content {
            Content::Scalar { .. } if self.is_null() => Value::Null,
            Content::Scalar { text, is_plain } => match &**text {
                "true" | "True" | "TRUE" if *is_plain => true.into(),
                "false" | "False" | "FALSE" if *is_plain => false.into(),
                text => number(text).filter(|_| *is_plain).map_or_else(|| text.into(), Value::Number),
            },
            Content::List(items) => items.iter().map(Self::to_json).collect(),
            Content::Map(entries) => entries.iter().map(|entry| (entry.key.clone(), entry.value.to_json())).collect(),
        }
    }
}

/// Only what JSON calls a number is one, so `007`, `0x1F` and an id too long for 64 bits stay text.
fn number(text: &str) -> Option<Number> {
    text.parse::<Number>().ok().filter(|number| !number.is_f64() || text.contains(['.', 'e', 'E']))
}

pub fn parse(reader: &mut Reader<'_, '_>, source: &str) -> Option<Node> {
    if source.len() > LARGEST {
        reader.error(
            1,
            format!("The {} is larger than 1 MiB.", reader.subject()),
            "Split it up, or move data to data/.",
        );
        return None;
    }
    let mut builder = Builder { events: Parser::new_from_str(source), reader, anchors: HashMap::new(), size: 0 };
    let empty = Node { line: 1, content: Content::Scalar { text: "".into(), is_plain: true } };
    let root = builder.node(0).ok()?.map_or(empty, |built| built.node);
    match builder.node(0).ok()? {
        None => Some(root),
        Some(second) => {
            builder.fail(second.node.line, "A second YAML document starts here.", "Remove the \"...\".").ok()
        }
    }
}

/// The problem has been reported, and reading cannot go on.
struct Stopped;

/// A node, with what an alias to it adds to the tree.
#[derive(Clone)]
struct Built {
    node: Node,
    size: usize,
    height: usize,
}

struct Builder<'s, 'r, 'f, 'p> {
    events: Parser<'s, StrInput<'s>>,
    reader: &'r mut Reader<'f, 'p>,
    anchors: HashMap<usize, Built>,
    size: usize,
}

impl<'s> Builder<'s, '_, '_, '_> {
    /// The next node, or `None` at the end of a collection or of the text.
    fn node(&mut self, depth: usize) -> Result<Option<Built>, Stopped> {
        let Some((event, line)) = self.next_event()? else { return Ok(None) };
        let is_tagged_as_text = event.tag().is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
        if event.tag().is_some() && !is_tagged_as_text {
            // Otherwise `when: !paid && due` would lose its first word.
            return self.fail(line, "YAML reads a leading ! as a tag.", "Put the whole value in quotes.");
        }
        let size_before = self.size;
        self.grow(line, BYTES_A_NODE, depth)?;
        let (content, height, anchor) = match event {
            Event::Scalar { value, style, anchor_id, .. } => {
                self.grow(line, value.len(), depth)?;
                let is_plain = matches!(style, ScalarStyle::Plain { .. }) && !is_tagged_as_text;
                (Content::Scalar { text: value.into(), is_plain }, 0, anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => {
                let (items, height) = self.children(depth)?;
                (Content::List(items.into()), height, anchor_id)
            }
            Event::MappingStart { anchor_id, .. } => {
                let (keys_and_values, height) = self.children(depth)?;
                (Content::Map(self.pair_up(&keys_and_values)?.into()), height, anchor_id)
            }
            _ => {
                let Some(built) = event.alias_id().and_then(|anchor| self.anchors.get(&anchor)).cloned() else {
                    return self.fail(line, "This alias is inside the value that it names.", "Write the value out.");
                };
                self.grow(line, built.size, depth + built.height)?;
                (built.node.content, built.height, 0)
            }
        };
        let built = Built { node: Node { line, content }, size: self.size - size_before, height };
        if anchor != 0 {
            self.anchors.insert(anchor, built.clone());
        }
        Ok(Some(built))
    }

    fn next_event(&mut self) -> Result<Option<(Event<'s>, usize)>, Stopped> {
        loop {
            match self.events.next() {
                Some(Ok((event, span))) if event.is_node() => return Ok(Some((event, span.start.line()))),
                None | Some(Ok((Event::SequenceEnd { .. } | Event::MappingEnd { .. }, _))) => return Ok(None),
                Some(Ok(_)) => {}
                Some(Err(error)) => {
                    let message =
                        format!("The {} is not valid YAML: {}.", self.reader.subject(), clip(&error.info(), 200));
                    return self.fail(error.marker().line(), &message, QUOTE_IT);
                }
            }
        }
    }

    fn children(&mut self, depth: usize) -> Result<(Vec<Node>, usize), Stopped> {
        let (mut nodes, mut height) = (Vec::new(), 0);
        while let Some(child) = self.node(depth + 1)? {
            height = height.max(child.height + 1);
            nodes.push(child.node);
        }
        Ok((nodes, height))
    }

    fn pair_up(&mut self, keys_and_values: &[Node]) -> Result<Vec<Entry>, Stopped> {
        let mut seen = HashSet::new();
        let mut entries = Vec::new();
        for [key, value] in keys_and_values.as_chunks().0 {
            let Content::Scalar { text, is_plain } = &key.content else {
                return self.fail(key.line, "A key here is a list or a map, not text.", QUOTE_IT);
            };
            if *is_plain && &**text == "<<" {
                self.reader.error(key.line, "YAML 1.2 has no merge key (<<).", "Write the keys out.");
            } else if seen.insert(text) {
                // The parser places a missing value at whatever comes next.
                let line = if value.is_null() { key.line } else { value.line };
                entries.push(Entry { key: text.to_string(), line: key.line, value: Node { line, ..value.clone() } });
            } else {
                self.reader.error(key.line, format!("The key {} appears twice.", quote(text)), "Keep one of them.");
            }
        }
        Ok(entries)
    }

    fn grow(&mut self, line: usize, bytes: usize, depth: usize) -> Result<(), Stopped> {
        self.size += bytes;
        if depth > DEEPEST {
            return self.fail(
                line,
                &format!("The {} nests more than {DEEPEST} deep.", self.reader.subject()),
                "Flatten it.",
            );
        }
        if self.size > LARGEST {
            let message = format!("With its aliases written out, the {} is over 1 MiB.", self.reader.subject());
            return self.fail(line, &message, "Split it up.");
        }
        Ok(())
    }

    fn fail<T>(&mut self, line: usize, message: &str, fix: &str) -> Result<T, Stopped> {
        self.reader.error(line, message, fix);
        Err(Stopped)
    }
}
