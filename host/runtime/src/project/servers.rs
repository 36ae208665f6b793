//! The settings of child MCP servers, in both forms.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use stagehost_sandbox::servers::Settings;

const LONGEST_NAME: usize = 64;

/// Settings that have been checked, so that a fault is reported at its line.
#[derive(Deserialize)]
#[serde(try_from = "Settings")]
pub(super) struct Own(pub Settings);

#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Name(pub String);

/// One of mmc-mcp's `externalServers`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Legacy {
    name: Name,
    command: String,
    args: Option<Vec<Value>>,
    env: Option<BTreeMap<String, Value>>,
    expose_to_client: Option<Value>,
}

impl Legacy {
    pub(super) fn into_settings(self) -> (String, Settings) {
        let text = |value: Value| match value {
            Value::String(text) => text,
            Value::Null => String::new(),
            other => other.to_string(),
        };
        let settings = Settings {
            command: Some(self.command),
            args: self.args.into_iter().flatten().map(text).collect(),
            env: self.env.into_iter().flatten().map(|(name, value)| (name, text(value))).collect(),
            expose: self.expose_to_client.is_some_and(|value| text(value).eq_ignore_ascii_case("true")),
            ..Settings::default()
        };
        (self.name.0, settings)
    }
}

impl TryFrom<Settings> for Own {
    type Error = &'static str;

    fn try_from(settings: Settings) -> Result<Self, Self::Error> {
        settings.check().map(|()| Self(settings))
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let is_plain = |letter: char| !letter.is_control() && !"/:".contains(letter);
        match (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(is_plain) {
            true => Ok(Self(name)),
            false => Err(format!("a server's name has 1 to {LONGEST_NAME} bytes, and no / or :")),
        }
    }
}
