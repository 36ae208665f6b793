//! Changes a collection by splicing its text, so that every byte outside the change stays as its author left it.

use std::ops::Range;

use serde_json::value::RawValue;
use stagehost_sdk::Result;

use crate::record::Record;

pub struct Edited {
    /// The whole collection.
    pub text: String,
    /// The changed or added record.
    pub record: String,
}

/// Replaces the fields that `record`, a slice of `text`, shares with `data`, and adds the others at its end.
pub fn merge(text: &str, record: &Record, data: &Record) -> Result<Edited> {
    let old = record.json.get();
    let layout = Layout::like(Some(record), text);
    let mut merged = String::new();
    let mut copied = 0;
    for (name, value) in &record.fields {
        let place = place_in(old, value.get());
        merged += &old[copied..place.start];
        merged += &data.get(name).map_or_else(|| value.get().into(), |new| layout.value(new));
        copied = place.end;
    }
    for (name, value) in data.fields.iter().filter(|(name, _)| record.get(name).is_none()) {
        merged += &layout.comma();
        merged += &layout.field(name, value)?;
    }
    merged += &old[copied..];
    Ok(Edited { text: splice(text, place_in(text, old), &merged), record: merged })
}

/// Adds `data` after `last`, a slice of `text`, and lays it out in the same way.
pub fn append(text: &str, last: Option<&RawValue>, data: &Record) -> Result<Edited> {
    let model = last.map(Record::parse).transpose()?;
    let layout = Layout::like(model.as_ref(), text);
    let record = layout.record(data)?;
    let newline = layout.newline;
    let text = if let Some(last) = last {
        let Range { start, end } = place_in(text, last.get());
        splice(text, end..end, &[",", trailing_space(&text[..start]), &record].concat())
    } else if let (Some(open), Some(close)) = (text.find('['), text.rfind(']')) {
        splice(text, open + 1..close, &[newline, "  ", &record, newline].concat())
    } else {
        ["[", newline, "  ", &record, newline, "]", newline].concat()
    };
    Ok(Edited { text, record })
}

/// The white space in a record.
struct Layout<'a> {
    after_brace: &'a str,
    after_colon: &'a str,
    before_brace: &'a str,
    newline: &'static str,
}

impl<'a> Layout<'a> {
    fn like(model: Option<&Record<'a>>, text: &str) -> Self {
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let Some((json, (_, first))) = model.and_then(|model| Some((model.json.get(), model.fields.first()?))) else {
            return Self { after_brace: " ", after_colon: " ", before_brace: " ", newline };
        };
        let inside = &json[1..json.len() - 1];
        Self {
            after_brace: &inside[..inside.len() - inside.trim_ascii_start().len()],
            after_colon: trailing_space(&json[..place_in(json, first.get()).start]),
            before_brace: trailing_space(inside),
            newline,
        }
    }

    fn record(&self, data: &Record) -> Result<String> {
        if data.fields.is_empty() {
            return Ok("{}".into());
        }
        let fields = data.fields.iter().map(|(name, value)| self.field(name, value)).collect::<Result<Vec<_>>>()?;
        Ok(["{", self.after_brace, &fields.join(&self.comma()), self.before_brace, "}"].concat())
    }

    fn comma(&self) -> String {
        [",", if self.after_brace.is_empty() { self.after_colon } else { self.after_brace }].concat()
    }

    fn field(&self, name: &str, value: &RawValue) -> Result<String> {
        Ok([&serde_json::to_string(name)?, ":", self.after_colon, &self.value(value)].concat())
    }

    /// A line break in JSON text is never inside a string, so it is safe to respell.
    fn value(&self, value: &RawValue) -> String {
        value.get().lines().collect::<Vec<_>>().join(self.newline)
    }
}

/// Where `part` lies in `whole`, which it must be a slice of.
fn place_in(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

fn trailing_space(text: &str) -> &str {
    &text[text.trim_ascii_end().len()..]
}

fn splice(text: &str, place: Range<usize>, new: &str) -> String {
    [&text[..place.start], new, &text[place.end..]].concat()
}
