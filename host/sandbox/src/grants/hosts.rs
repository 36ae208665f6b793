//! Which URLs a grant covers.

use serde::{Deserialize, Serialize};
use url::Url;

/// A scheme, host and port, as in `https://api.example.com`, or `${NAME}` for the URL in a granted variable.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HostRule(String);

impl HostRule {
    pub(crate) fn covers(&self, url: &Url, variable: impl Fn(&str) -> Option<String>) -> bool {
        let text = self.variable().map_or(Some(self.0.clone()), variable);
        text.and_then(|text| Url::parse(text.trim()).ok()).is_some_and(|rule| rule.origin() == url.origin())
    }

    fn variable(&self) -> Option<&str> {
        self.0.strip_prefix("${")?.strip_suffix('}')
    }
}

impl TryFrom<String> for HostRule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let rule = Self(text);
        let is_an_origin = |url: Url| matches!(url.scheme(), "http" | "https") && url.path() == "/";
        match rule.variable().is_some() || Url::parse(&rule.0).is_ok_and(is_an_origin) {
            true => Ok(rule),
            false => {
                Err(format!("\"{}\" is not a scheme and host. Write one such as \"https://api.example.com\"", rule.0))
            }
        }
    }
}

impl From<HostRule> for String {
    fn from(rule: HostRule) -> Self {
        rule.0
    }
}
