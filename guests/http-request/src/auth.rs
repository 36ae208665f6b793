//! Sends secrets by name. This component holds only their placeholders, which the host swaps on the way out.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use schemars::JsonSchema;
use serde::Deserialize;
use stagehost_sdk::http::split_origin;
use stagehost_sdk::{Error, Result};

use crate::fields::{Headers, header_name, header_text};

const PLACEHOLDER_START: &str = "stagehost-secret-";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Auth {
    /// The name of the secret to send as `Authorization: Bearer SECRET`.
    bearer: Option<String>,
    /// A word in place of `Bearer`, such as `Token`.
    scheme: Option<String>,
    /// The name of the secret to send as the password of `user`. Without `user` it is sent as the user's name.
    basic: Option<String>,
    /// The user's name, for `basic`.
    user: Option<String>,
    /// For each header, the name of the secret that is its value.
    headers: Option<BTreeMap<String, String>>,
}

impl Auth {
    pub fn add_to(&self, headers: &mut Headers, url: &str) -> Result<()> {
        let mut added = Vec::from_iter(self.authorization(url)?.map(|value| ("authorization".to_owned(), value)));
        for (header, secret) in self.headers.iter().flatten() {
            let value = placeholder(&format!("auth.headers.{header}"), secret, url)?;
            added.push((header_name("auth.headers", header)?, value));
        }
        for (name, value) in added {
            if headers.iter().any(|(own, _)| *own == name) {
                return Err(Error::new(format!("The header `{name}` is given twice. Keep the one in `auth`.")));
            }
            headers.push((name, value));
        }
        Ok(())
    }

    fn authorization(&self, url: &str) -> Result<Option<String>> {
        match (&self.bearer, &self.scheme, &self.basic, &self.user) {
            (None, None, None, None) => Ok(None),
            (Some(secret), scheme, None, None) => {
                let scheme = header_text("auth.scheme", scheme.as_deref().unwrap_or("Bearer"))?;
                Ok(Some(format!("{scheme} {}", placeholder("auth.bearer", secret, url)?)))
            }
            (None, None, Some(secret), user) => {
                let secret = placeholder("auth.basic", secret, url)?;
                let credentials = match user {
                    Some(user) if user.contains(':') => {
                        return Err(Error::new("The argument `auth.user` cannot hold `:`, which ends a user's name."));
                    }
                    Some(user) => format!("{}:{secret}", header_text("auth.user", user)?),
                    None => format!("{secret}:"),
                };
                Ok(Some(format!("Basic {}", BASE64.encode(credentials))))
            }
            _ => Err(Error::new(
                "The argument `auth` takes `bearer` (with `scheme`) or `basic` (with `user`), not a mix.",
            )),
        }
    }
}

/// Whether the host would swap a secret into this text. A fact must not be able to ask for that.
pub fn holds_a_placeholder(text: &str) -> bool {
    let basic = text.split_once(' ').and_then(|(_, encoded)| BASE64.decode(encoded.trim()).ok()).unwrap_or_default();
    text.contains(PLACEHOLDER_START) || String::from_utf8_lossy(&basic).contains(PLACEHOLDER_START)
}

fn placeholder(argument: &str, name: &str, url: &str) -> Result<String> {
    let name = name.trim();
    // What is not a name is likely the secret itself, so it is not repeated.
    if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return Err(Error::new(format!("The argument `{argument}` must be a secret's name, such as API_TOKEN.")));
    }
    std::env::var(name).map_err(|_| {
        Error::new(format!(
            "The secret {name} is not granted or not set. Set it in .env, and add to connectors/http-request.toml:\n\
             [secrets]\n{name} = {{ hosts = [\"{}\"] }}",
            split_origin(url).0
        ))
    })
}
