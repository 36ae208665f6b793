//! The commands that a component may run.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::json;

/// In a rule, one argument that is not an option.
const ONE: &str = "*";
/// At the end of a rule, any further arguments.
const REST: &str = "...";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Programs {
    pub run: Vec<CommandRule>,
    /// The programs' variables, as a child server's are written.
    pub env: BTreeMap<String, String>,
}

/// A program and the arguments that it may have.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Vec<String>")]
pub struct CommandRule(Vec<String>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "write a command such as \"cargo test\", or a list of its words")]
enum Written {
    Line(String),
    Words(Vec<String>),
}

impl Programs {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn allow(&self, command: &[String]) -> bool {
        self.run.iter().any(|rule| rule.allows(command))
    }
}

impl CommandRule {
    fn allows(&self, command: &[String]) -> bool {
        let pinned = self.0.strip_suffix(&[REST.to_owned()]).unwrap_or(&self.0);
        let fits = |(rule, word): (&String, &String)| if rule == ONE { !word.starts_with('-') } else { rule == word };
        let has_the_length =
            command.len() == pinned.len() || (pinned.len() < self.0.len() && command.len() > pinned.len());
        has_the_length && pinned.iter().zip(command).all(fits)
    }
}

/// A command as a rule for it is written in TOML.
pub(super) fn written(words: &[String]) -> String {
    let is_plain =
        |word: &String| !word.is_empty() && !word.contains(|it: char| it.is_whitespace() || "\"'".contains(it));
    if words.iter().all(is_plain) { json!(words.join(" ")) } else { json!(words) }.to_string()
}

impl TryFrom<Written> for CommandRule {
    type Error = String;

    fn try_from(rule: Written) -> Result<Self, String> {
        let words = match rule {
            Written::Line(line) if line.contains(['"', '\'']) => {
                return Err(format!("{line} has quotes, and no shell reads them. Write its words as a list"));
            }
            Written::Line(line) => line.split_whitespace().map(str::to_owned).collect(),
            Written::Words(words) => words,
        };
        if words.first().is_none_or(|program| ["", ONE, REST].contains(&program.as_str())) {
            return Err(format!("{} names no program. Begin it with one, as in \"cargo test\"", written(&words)));
        }
        if words.iter().rev().skip(1).any(|word| word == REST) {
            return Err(format!("{} has {REST} before its end. For one argument, write {ONE}", written(&words)));
        }
        Ok(Self(words))
    }
}

impl From<CommandRule> for Vec<String> {
    fn from(rule: CommandRule) -> Self {
        rule.0
    }
}

impl fmt::Display for CommandRule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&written(&self.0))
    }
}
