use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::host::types::Failure;

/// What a tool, or a request to the host, comes to.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a tool failed. The host drops the call's writes and shows this to the caller.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Error {
    /// The cause and, where there is one, the fix.
    pub message: String,
    /// Whether the same call may succeed later.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub retryable: bool,
    /// What an agent is shown in place of `{"success": false, "error": message}`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<Box<Value>>,
    #[serde(skip)]
    code: Option<String>,
}

impl Error {
    /// A failure that trying again will not mend.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), retryable: false, body: None, code: None }
    }

    /// A failure that may pass, such as an outage.
    pub fn retryable(message: impl Into<String>) -> Self {
        Self { retryable: true, ..Self::new(message) }
    }

    /// Sets what an agent is shown.
    #[must_use]
    pub fn with_body(self, body: Value) -> Self {
        Self { body: Some(Box::new(body)), ..self }
    }

    /// If the host is the source: `denied`, `invalid`, `too-large`, `unavailable` or `failed`.
    pub fn code(&self) -> Option<&str> {
        self.code.as_deref()
    }
}

impl From<Failure> for Error {
    fn from(Failure { code, message }: Failure) -> Self {
        Self { message, retryable: code == "unavailable", body: None, code: Some(code) }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::new(format!("Unusable JSON: {error}."))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unavailable_host_is_worth_retrying() {
        for (code, retryable) in [("unavailable", true), ("denied", false), ("failed", false)] {
            let error = Error::from(Failure { code: code.into(), message: "no".into() });
            assert_eq!((error.code(), error.retryable), (Some(code), retryable));
        }
    }
}
