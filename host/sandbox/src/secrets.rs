//! Keeps secrets in the host. A component holds a placeholder, which is swapped on the way out.

use std::borrow::Cow;
use std::collections::BTreeMap;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;

use crate::grants::Grants;

/// The host's variables: those of the process, and then those of the project's `.env`.
#[derive(Default, Clone, PartialEq)]
pub struct Variables(pub BTreeMap<String, String>);

impl Variables {
    /// A blank variable counts as unset, as in a `.env` that was copied from an example.
    pub fn get(&self, name: &str) -> Option<String> {
        let is_set = |value: &String| !value.trim().is_empty();
        std::env::var(name).ok().filter(is_set).or_else(|| self.0.get(name).cloned().filter(is_set))
    }
}

/// The secrets that one component is granted and that are set.
pub(crate) struct Secrets(Vec<Held>);

struct Held {
    name: String,
    placeholder: String,
    value: String,
}

impl Secrets {
    pub(crate) fn of(grants: &Grants, variables: &Variables) -> Self {
        let held = |name: &String| {
            let value = variables.get(name)?.trim().to_owned();
            Some(Held { name: name.clone(), placeholder: format!("stagehost-secret-{name}-placeholder"), value })
        };
        let mut secrets: Vec<Held> = grants.secrets.keys().filter_map(held).collect();
        // Longest first, so that a secret that holds another is scrubbed whole.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.value.len()));
        Self(secrets)
    }

    /// Each secret's name with its placeholder and its value.
    pub(crate) fn each(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        self.0.iter().map(|secret| (&*secret.name, &*secret.placeholder, &*secret.value))
    }

    /// A header's value with the secrets swapped in, or the name of one that may not go to this host.
    pub(crate) fn reveal(&mut self, header: &str, may_send: &impl Fn(&str) -> bool) -> Result<String, String> {
        if let Some((encoded, credentials)) = basic_credentials(header) {
            let revealed = BASE64.encode(self.reveal(&credentials, may_send)?);
            let swapped = header.replace(encoded, &revealed);
            if revealed != encoded {
                // A server may echo the header as it came, where the secret is not in plain sight.
                self.0.insert(0, Held { name: String::new(), placeholder: encoded.to_owned(), value: revealed });
            }
            return Ok(swapped);
        }
        let mut header = header.to_owned();
        for secret in self.0.iter().filter(|secret| !secret.name.is_empty()) {
            if header.contains(&secret.placeholder) {
                if !may_send(&secret.name) {
                    return Err(secret.name.clone());
                }
                header = header.replace(&secret.placeholder, &secret.value);
            }
        }
        Ok(header)
    }

    /// `bytes` with a placeholder for each secret, be it plain, in a JSON string or in a URL.
    pub(crate) fn scrub<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let mut bytes = Cow::Borrowed(bytes);
        for secret in &self.0 {
            let quoted = serde_json::Value::from(&*secret.value).to_string();
            let in_json = &quoted[1..quoted.len() - 1];
            let in_url: String = url::form_urlencoded::byte_serialize(secret.value.as_bytes()).collect();
            for spelling in [&*secret.value, in_json, &in_json.replace('/', "\\/"), &in_url] {
                if memchr::memmem::find(&bytes, spelling.as_bytes()).is_some() {
                    bytes = Cow::Owned(replace(&bytes, spelling.as_bytes(), secret.placeholder.as_bytes()));
                }
            }
        }
        bytes
    }

    pub(crate) fn scrub_text(&self, text: String) -> String {
        let scrubbed = match self.scrub(text.as_bytes()) {
            Cow::Owned(bytes) => Some(String::from_utf8_lossy(&bytes).into_owned()),
            Cow::Borrowed(_) => None,
        };
        scrubbed.unwrap_or(text)
    }

    /// As `scrub_text`, and inside Basic credentials too.
    pub(crate) fn scrub_header(&self, header: &str) -> String {
        match basic_credentials(header) {
            Some((encoded, credentials)) => header.replace(encoded, &BASE64.encode(self.scrub_text(credentials))),
            None => self.scrub_text(header.to_owned()),
        }
    }
}

/// The credentials of a `Basic` header, as they are encoded and as text.
fn basic_credentials(header: &str) -> Option<(&str, String)> {
    let (scheme, encoded) = header.trim().split_once(' ')?;
    let decoded = BASE64.decode(encoded.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    Some((encoded.trim(), String::from_utf8(decoded).ok()?))
}

fn replace(bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let (mut replaced, mut from) = (Vec::with_capacity(bytes.len()), 0);
    for found in memchr::memmem::find_iter(bytes, old) {
        replaced.extend([&bytes[from..found], new].concat());
        from = found + old.len();
    }
    replaced.extend(&bytes[from..]);
    replaced
}
