//! Requests to the granted hosts: one buffered request, one answer.
//!
//! ```no_run
//! # use stagehost_sdk::http::Request;
//! let token = std::env::var("WEATHER_TOKEN").unwrap_or_default();
//! let response = Request::get("https://api.example.com/today").bearer(&token).send()?;
//! let forecast: serde_json::Value = response.json()?;
//! # Ok::<(), stagehost_sdk::Error>(())
//! ```

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{Error, Result, host};

const MOST_REDIRECTS: usize = 10;
/// Any other header may hold a credential, so a redirect to another origin goes without it.
const HEADERS_FOR_ANY_ORIGIN: [&str; 7] =
    ["accept", "accept-language", "content-encoding", "content-language", "content-type", "range", "user-agent"];

/// A request that has not been sent.
#[derive(Clone)]
#[must_use]
pub struct Request {
    message: host::types::Request,
    follows_redirects: bool,
}

impl Request {
    /// A request with no headers and no body.
    pub fn new(method: &str, url: impl Into<String>) -> Self {
        let (method, url) = (method.to_ascii_uppercase(), url.into());
        let message = host::types::Request { method, url, headers: Vec::new(), body: Vec::new() };
        Self { message, follows_redirects: false }
    }

    /// A `GET` request.
    pub fn get(url: impl Into<String>) -> Self {
        Self::new("GET", url)
    }

    /// A `POST` request.
    pub fn post(url: impl Into<String>) -> Self {
        Self::new("POST", url)
    }

    /// Adds a header. The host swaps a secret's placeholder in it for the secret.
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.message.headers.push((name.into(), value.into()));
        self
    }

    /// Adds `Authorization: Bearer TOKEN`.
    pub fn bearer(self, token: &str) -> Self {
        self.header("authorization", format!("Bearer {token}"))
    }

    /// Sets the body.
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.message.body = body.into();
        self
    }

    /// Sets a JSON body and its content type.
    pub fn json(self, body: &impl Serialize) -> Result<Self> {
        Ok(self.header("content-type", "application/json").body(serde_json::to_vec(body)?))
    }

    /// Makes [`send`](Self::send) follow up to 10 redirects. Each is a new request, which must be granted too.
    ///
    /// A 303, and a 301 or 302 in answer to a `POST`, lead to a `GET` with no body. Others repeat the request.
    /// Once the scheme, host or port changes, only headers that cannot be credentials go along, such as `accept`.
    pub fn follow_redirects(self) -> Self {
        Self { follows_redirects: true, ..self }
    }

    /// Sends it. Any status is an answer; an error means that there was none.
    pub fn send(&self) -> Result<Response> {
        let mut response = self.send_once()?;
        let mut last = Cow::Borrowed(self);
        let mut redirects = 0;
        while let Some(next) = last.redirected_by(&response) {
            redirects += 1;
            let answer = match redirects > MOST_REDIRECTS {
                true => Err(Error::new(format!("There were over {MOST_REDIRECTS} redirects in a row."))),
                false => next.send_once(),
            };
            response = answer.map_err(|mut error| {
                let method = &self.message.method;
                error.message = format!("The server answered the {method} with a redirect. {}", error.message);
                // A request that has become a `GET` has done its work, which a retry would do again.
                error.retryable &= next.message.method == *method;
                error
            })?;
            last = Cow::Owned(next);
        }
        Ok(response)
    }

    fn send_once(&self) -> Result<Response> {
        let host::types::Response { status, headers, body } = host::http::send(&self.message)?;
        Ok(Response { status, headers, body })
    }

    fn redirected_by(&self, response: &Response) -> Option<Self> {
        let becomes_get = match response.status {
            _ if !self.follows_redirects => return None,
            301 | 302 => self.message.method == "POST",
            303 => self.message.method != "HEAD",
            307 | 308 => false,
            _ => return None,
        };
        let mut next = self.clone();
        let message = &mut next.message;
        message.url = resolve(&self.message.url, response.header("location")?)?;
        if becomes_get {
            (message.method, message.body) = ("GET".into(), Vec::new());
            message.headers.retain(|(name, _)| !name.to_ascii_lowercase().starts_with("content-"));
        }
        // By spelling, so that a difference between this and the host's URL parser can only drop a header.
        if !split_origin(&message.url).0.eq_ignore_ascii_case(split_origin(&self.message.url).0) {
            message.headers.retain(|(name, _)| HEADERS_FOR_ANY_ORIGIN.contains(&name.to_ascii_lowercase().as_str()));
        }
        Some(next)
    }
}

/// The URL that a `Location` names. The host works out `.` and `..`, and escapes what needs it.
fn resolve(base: &str, location: &str) -> Option<String> {
    let (origin, rest) = split_origin(base);
    let path = rest.split(['?', '#']).next()?;
    let location = location.trim().split('#').next().filter(|location| !location.is_empty())?;
    Some(if location.split(['/', '?']).next()?.contains(':') {
        location.into()
    } else if location.starts_with("//") {
        format!("{}:{location}", origin.split(':').next()?)
    } else if location.starts_with('/') {
        format!("{origin}{location}")
    } else if location.starts_with('?') {
        format!("{origin}{path}{location}")
    } else {
        format!("{origin}{}/{location}", path.rsplit_once('/').map_or("", |(folder, _)| folder))
    })
}

/// Splits a URL into its scheme, host and port, and the rest: path, query and fragment.
pub fn split_origin(url: &str) -> (&str, &str) {
    let host = url.split_once(':').map_or(url, |(_, rest)| rest.trim_start_matches(['/', '\\']));
    let rest = host.find(['/', '\\', '?', '#']).map_or("", |end| &host[end..]);
    url.split_at(url.len() - rest.len())
}

/// A server's whole answer.
#[derive(Debug, Clone, PartialEq)]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// Names and values.
    pub headers: Vec<(String, String)>,
    /// The body's bytes.
    pub body: Vec<u8>,
}

impl Response {
    /// Whether the status is 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Whether the status says that the same request may succeed later: 408, 429 or 5xx.
    pub fn is_transient(&self) -> bool {
        matches!(self.status, 408 | 429 | 500..600)
    }

    /// The first header of that name, in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// The body as text, with U+FFFD for what is not UTF-8.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    /// The body as JSON.
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        Ok(serde_json::from_slice(&self.body)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_location_is_resolved_against_the_request() {
        for (location, url) in [
            ("http://b/x", "http://b/x"),
            ("//b/x", "https://b/x"),
            ("/x?at=1:2#part", "https://a:1/x?at=1:2"),
            ("?page=2", "https://a:1/p/q?page=2"),
            ("../x?to=http://b", "https://a:1/p/../x?to=http://b"),
        ] {
            assert_eq!(resolve("https://a:1/p/q?r=/s", location).as_deref(), Some(url));
        }
        assert_eq!(resolve("https://a?r=/s", "x").as_deref(), Some("https://a/x"));
        assert_eq!(resolve("https://a/p", " "), None);
    }
}
