//! Keeps secrets in the host. A component holds a placeholder, which is swapped on the way out.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;

/// The secrets that one component is granted and that are set.
pub(crate) struct Secrets(Vec<Held>);

struct Held {
    /// Empty for a part or another spelling of a secret, which is only ever scrubbed.
    name: String,
    placeholder: String,
    value: String,
}

impl Secrets {
    pub(crate) fn named(values: &BTreeMap<String, String>) -> Self {
        let mut secrets = Vec::new();
        for (name, value) in values {
            let (placeholder, value) = (format!("stagehost-secret-{name}-placeholder"), value.trim().to_owned());
            let part =
                |value| Held { name: String::new(), placeholder: format!("stagehost-secret-{name}-part"), value };
            let parts: Vec<_> = secret_parts(&value).map(part).collect();
            secrets.push(Held { name: name.clone(), placeholder, value });
            secrets.extend(parts);
        }
        Self(secrets)
    }

    /// Each secret's name with its placeholder and its value.
    pub(crate) fn each(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        let named = self.0.iter().filter(|secret| !secret.name.is_empty());
        named.map(|secret| (&*secret.name, &*secret.placeholder, &*secret.value))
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
        // All are found before any is replaced, since a short secret can be a word of a placeholder.
        let mut found = Vec::new();
        for Held { placeholder, value, .. } in &self.0 {
            for spelling in BTreeSet::from_iter(spellings(value)).iter().chain([placeholder]) {
                let starts = memchr::memmem::find_iter(bytes, spelling);
                found.extend(starts.map(|start| (start, Reverse(start + spelling.len()), placeholder)));
            }
        }
        if found.is_empty() {
            return Cow::Borrowed(bytes);
        }
        found.sort_by_key(|&(start, end, _)| (start, end));
        let (mut scrubbed, mut from) = (Vec::with_capacity(bytes.len()), 0);
        for (start, Reverse(end), placeholder) in found {
            if end > from {
                scrubbed.extend(&bytes[from..start.max(from)]);
                scrubbed.extend(placeholder.as_bytes());
                from = end;
            }
        }
        scrubbed.extend(&bytes[from..]);
        Cow::Owned(scrubbed)
    }

    pub(crate) fn scrub_text(&self, text: String) -> String {
        let scrubbed = match self.scrub(text.as_bytes()) {
            Cow::Owned(bytes) => Some(String::from_utf8_lossy(&bytes).into_owned()),
            Cow::Borrowed(_) => None,
        };
        scrubbed.unwrap_or(text)
    }

    pub(crate) fn scrub_value(&self, value: Value) -> Value {
        match value {
            _ if self.0.is_empty() => value,
            Value::String(text) => self.scrub_text(text).into(),
            Value::Number(number) if self.0.iter().any(|secret| secret.value == number.to_string()) => {
                self.scrub_text(number.to_string()).into()
            }
            Value::Array(items) => items.into_iter().map(|item| self.scrub_value(item)).collect(),
            Value::Object(fields) => {
                fields.into_iter().map(|(name, field)| (self.scrub_text(name), self.scrub_value(field))).collect()
            }
            other => other,
        }
    }

    /// As `scrub_text`, and inside Basic credentials too.
    pub(crate) fn scrub_header(&self, header: &str) -> String {
        match basic_credentials(header) {
            Some((encoded, credentials)) => header.replace(encoded, &BASE64.encode(self.scrub_text(credentials))),
            None => self.scrub_text(header.to_owned()),
        }
    }
}

/// Whether a variable's or a header's name suggests that it holds a secret.
pub(crate) fn sounds_secret(name: &str) -> bool {
    const ENDINGS: [&str; 14] = [
        "key",
        "keys",
        "token",
        "secret",
        "password",
        "passwd",
        "pass",
        "pwd",
        "credential",
        "credentials",
        "auth",
        "authorization",
        "signature",
        "cookie",
    ];
    let name = name.to_lowercase();
    let is_telling =
        |word: &str| ENDINGS.iter().any(|end| word.ends_with(end)) || matches!(word, "sig" | "pat" | "dsn");
    name.split(['_', '-', '.']).any(is_telling) || name.contains("connection_string") || name.contains("database_ur")
}

/// The keys, signatures and passwords inside a connection string, a URL or a header, which may be used or echoed
/// apart from the whole.
pub(crate) fn secret_parts(value: &str) -> impl Iterator<Item = String> {
    const SHORTEST_PART: usize = 8;
    let pairs = value.split(';').chain(value.split([';', '&', '?'])).filter_map(|part| part.split_once('='));
    // In `SharedAccessSignature=sig=...`, the first parameter follows the name directly.
    let pairs = pairs.flat_map(|(name, value)| [Some((name, value)), value.split_once('=')]).flatten();
    let is_a_secret = |name: &str| !name.contains('/') && sounds_secret(name.trim());
    let named = pairs.filter(move |(name, _)| is_a_secret(name)).map(|(_, part)| part);
    let authority = value.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    let password = authority.and_then(|it| Some(it.rsplit_once('@')?.0.split_once(':')?.1));
    let token = ["Bearer ", "Basic ", "Token "].into_iter().find_map(|scheme| Some(value.split_once(scheme)?.1));
    let parts = named.chain(password).chain(token).map(str::trim).filter(|part| part.len() >= SHORTEST_PART);
    parts.flat_map(|part| [part.to_owned(), percent_decode_str(part).decode_utf8_lossy().into_owned()])
}

/// A value as common libraries write it in a JSON string and in a URL.
pub(crate) fn spellings(value: &str) -> Vec<String> {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    if value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)) {
        return [value.to_owned()].into();
    }
    let quoted = Value::from(value).to_string();
    let in_json = &quoted[1..quoted.len() - 1];
    let escaping = |letters: &str| {
        let escape = |text: String, letter| text.replace(letter, &format!("\\u{:04x}", u32::from(letter)));
        letters.chars().fold(in_json.to_owned(), escape)
    };
    let in_url = utf8_percent_encode(value, RESERVED).to_string();
    let in_form = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
    let json = [in_json.to_owned(), in_json.replace('/', "\\/"), escaping("<>&"), escaping("<>&='")];
    json.into_iter().chain([value.to_owned(), in_url.replace("%2F", "/"), in_url, in_form]).collect()
}

/// The credentials of a `Basic` header, as they are encoded and as text.
fn basic_credentials(header: &str) -> Option<(&str, String)> {
    let (scheme, encoded) = header.trim().split_once(' ')?;
    let decoded = BASE64.decode(encoded.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    Some((encoded.trim(), String::from_utf8(decoded).ok()?))
}
