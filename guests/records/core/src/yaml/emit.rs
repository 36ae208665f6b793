//! Writes values so that YAML 1.1 and 1.2 read them alike.

use std::fmt::Write;

use serde_json::Value;

use super::plain;

/// A document in block style, which ends with a line break.
pub fn emit(value: &Value) -> String {
    let writer = Writer { may_use_blocks: true };
    match value {
        Value::Object(entries) if !entries.is_empty() => {
            entries.iter().map(|(key, value)| writer.entry(key, value, 0) + "\n").collect()
        }
        _ => inline(value) + "\n",
    }
}

/// Nothing that it writes ends with a line break.
#[derive(Clone, Copy)]
pub(super) struct Writer {
    /// Whether text of several lines may be a `|` block.
    pub may_use_blocks: bool,
}

impl Writer {
    pub(super) fn entry(self, key: &str, value: &Value, indent: usize) -> String {
        format!("{}{}:{}", " ".repeat(indent), text(key), self.after_key(value, indent))
    }

    /// What follows the colon of a key that has this indentation.
    pub(super) fn after_key(self, value: &Value, indent: usize) -> String {
        let on_its_own_line = |line: String| format!("\n{line}");
        match value {
            Value::Object(entries) if !entries.is_empty() => {
                entries.iter().map(|(key, value)| self.entry(key, value, indent + 2)).map(on_its_own_line).collect()
            }
            Value::Array(items) if !items.is_empty() => {
                items.iter().map(|item| self.item(item, indent)).map(on_its_own_line).collect()
            }
            Value::String(text) if self.may_use_blocks && fits_a_block(text) => {
                let margin = " ".repeat(indent + 2);
                let line = |line: &str| if line.is_empty() { "\n".to_owned() } else { format!("\n{margin}{line}") };
                let header = if text.ends_with('\n') { " |" } else { " |-" };
                header.to_owned() + &text.lines().map(line).collect::<String>()
            }
            _ => format!(" {}", inline(value)),
        }
    }

    pub(super) fn item(self, value: &Value, indent: usize) -> String {
        let written = self.after_key(value, if value.is_array() { indent + 2 } else { indent });
        format!("{}- {}", " ".repeat(indent), written.trim_start())
    }
}

/// On one line, and fit to stand inside `[]` or `{}`.
pub(super) fn flow(value: &Value) -> String {
    match value {
        Value::String(it) if it.contains([',', '[', ']', '{', '}', ':', '?']) => quoted(it),
        other => inline(other),
    }
}

/// On one line.
pub(super) fn inline(value: &Value) -> String {
    match value {
        Value::String(it) => text(it),
        Value::Array(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::Object(entries) => {
            format!("{{{}}}", entries.iter().map(|(key, it)| flow_entry(key, it)).collect::<Vec<_>>().join(", "))
        }
        // YAML 1.1 takes an exponent only after a point, and with a sign.
        Value::Number(number) => match number.to_string().split_once('e') {
            Some((digits, power)) => {
                let point = if digits.contains('.') { "" } else { ".0" };
                format!("{digits}{point}e{}{power}", if power.starts_with(['+', '-']) { "" } else { "+" })
            }
            None => number.to_string(),
        },
        other => other.to_string(),
    }
}

pub(super) fn flow_entry(key: &str, value: &Value) -> String {
    format!("{}: {}", flow(&key.into()), flow(value))
}

fn text(text: &str) -> String {
    let is_plain = !text.starts_with(|letter| "-?:,[]{}#&*!|>'\"%@`".contains(letter))
        && !text.starts_with("...")
        && !text.ends_with(':')
        && !text.contains(": ")
        && !text.contains(" #")
        && text.trim() == text
        && !text.contains(needs_an_escape)
        && !plain::is_ambiguous(text);
    if is_plain { text.to_owned() } else { quoted(text) }
}

pub(super) fn quoted(text: &str) -> String {
    if text.contains(needs_an_escape) { double_quoted(text) } else { format!("'{}'", text.replace('\'', "''")) }
}

pub(super) fn double_quoted(text: &str) -> String {
    let mut written = String::from('"');
    for letter in text.chars() {
        match letter {
            '"' | '\\' => written.extend(['\\', letter]),
            '\n' => written += "\\n",
            '\t' => written += "\\t",
            _ if needs_an_escape(letter) => drop(write!(written, "\\u{:04x}", u32::from(letter))),
            _ => written.push(letter),
        }
    }
    written + "\""
}

fn needs_an_escape(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// A block loses or mistakes white space at either end.
fn fits_a_block(text: &str) -> bool {
    let inner = text.strip_suffix('\n').unwrap_or(text);
    text.contains('\n')
        && !inner.is_empty()
        && inner.trim() == inner
        && !text.contains(|letter| needs_an_escape(letter) && !matches!(letter, '\n' | '\t'))
}
