//! Reads one repository through GitHub's REST API, and says what its refusals mean.

use std::time::{Duration, UNIX_EPOCH};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::Value;
use stagehost_sdk::http::{Request, Response};
use stagehost_sdk::{Error, Result};

use crate::source::variable;

const TOKEN: &str = "GITHUB_PERSONAL_ACCESS_TOKEN";
const MAX_REDIRECTS: usize = 3;
const LONGEST_EXCERPT: usize = 200;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub struct Repository {
    name: String,
    api: String,
    /// Where it is now, so that a renamed repository costs one redirect and not one for each file.
    url: String,
    token: Option<String>,
    pub has_moved: bool,
}

#[derive(Clone, Deserialize)]
pub struct Tree {
    #[serde(rename = "tree")]
    pub entries: Vec<Entry>,
    /// Whether there are more entries than GitHub lists in one answer.
    pub truncated: bool,
}

#[derive(Clone, Deserialize)]
pub struct Entry {
    pub path: String,
    pub mode: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub sha: String,
    #[serde(default)]
    pub size: u64,
}

impl Repository {
    pub fn new(name: &str) -> Result<Self> {
        let api = variable("GITHUB_API_URL").ok_or_else(|| Error::new("GITHUB_API_URL is blank. Give it a URL."))?;
        let api = api.trim_end_matches('/').to_owned();
        let url = format!("{api}/repos/{name}");
        Ok(Self { name: name.to_owned(), api, url, token: variable(TOKEN), has_moved: false })
    }

    /// `name` is a branch, a tag, `HEAD` for the default branch, or the sha of a commit or a tree.
    pub fn tree(&mut self, name: &str, is_recursive: bool) -> Result<Tree> {
        let query = if is_recursive { "?recursive=1" } else { "" };
        let path = format!("/git/trees/{}{query}", utf8_percent_encode(name, ESCAPED));
        let subject = if name == "HEAD" { "the default branch".to_owned() } else { format!("the branch {name:?}") };
        self.get(&path, "application/vnd.github+json", &subject)?.json().map_err(|error| {
            Error::new(format!("{} did not answer with a list of files. {error} Check GITHUB_API_URL.", self.api))
        })
    }

    /// Asked for raw, since the host could not scrub a committed token out of base64.
    pub fn blob(&mut self, sha: &str) -> Result<Vec<u8>> {
        Ok(self.get(&format!("/git/blobs/{sha}"), "application/vnd.github.raw", &format!("the file {sha}"))?.body)
    }

    fn get(&mut self, path: &str, media_type: &str, subject: &str) -> Result<Response> {
        let mut url = format!("{}{path}", self.url);
        for _ in 0..=MAX_REDIRECTS {
            let mut request = Request::get(url).header("accept", media_type);
            if let Some(token) = &self.token {
                request = request.bearer(token);
            }
            let response = request.send()?;
            url = match (response.status, response.header("location")) {
                (200, _) => return Ok(response),
                // The host refuses a location that is not on the granted API.
                (301 | 302 | 307 | 308, Some(location)) => location.to_owned(),
                _ => return Err(self.explain(&response, subject)),
            };
            if let Some((moved, _)) = url.rsplit_once("/git/").filter(|_| response.status == 301) {
                (self.url, self.has_moved) = (moved.to_owned(), true);
            }
        }
        Err(Error::new(format!("GitHub keeps redirecting the requests for {}. Check GITHUB_API_URL.", self.name)))
    }

    fn explain(&self, response: &Response, subject: &str) -> Error {
        let body: Value = response.json().unwrap_or_default();
        let said: String =
            body["message"].as_str().unwrap_or(&response.text()).trim().chars().take(LONGEST_EXCERPT).collect();
        let cause = format!("GitHub answered {} {said:?} for {subject} of {}.", response.status, self.name);
        let access = match self.token {
            Some(_) => format!("{TOKEN} needs read access to the repository's contents."),
            None => format!("A private repository needs {TOKEN} in .env."),
        };
        if let Some(wait) = rate_limit(response, &said) {
            let higher = self.token.is_none().then(|| format!(", or set {TOKEN} in .env for a higher limit"));
            return Error::retryable(format!(
                "{cause} Its rate limit is used up: wait {wait}{}.",
                higher.unwrap_or_default()
            ));
        }
        let fix = match response.status {
            _ if response.is_transient() => return Error::retryable(format!("{cause} Try again later.")),
            401 if self.token.is_some() => format!("{TOKEN} is wrong or has expired. Replace it."),
            401 | 403 => access,
            404 | 422 => format!("Check `owner`, `repo` and `branch` in the settings. {access}"),
            409 => "Push a first commit to it.".to_owned(),
            _ => "Check GITHUB_API_URL.".to_owned(),
        };
        Error::new(format!("{cause} {fix}"))
    }
}

/// How long to wait, if the refusal is for a rate limit. GitHub gives those as 403 as well as 429.
fn rate_limit(response: &Response, said: &str) -> Option<String> {
    let number = |header| response.header(header).and_then(|value| value.trim().parse::<u32>().ok());
    if !matches!(response.status, 403 | 429) {
        return None;
    }
    if let Some(seconds) = number("retry-after") {
        return Some(format!("{seconds} seconds"));
    }
    if let (Some(0), Some(reset)) = (number("x-ratelimit-remaining"), number("x-ratelimit-reset")) {
        return Some(format!("until {}", humantime::format_rfc3339(UNIX_EPOCH + Duration::from_secs(reset.into()))));
    }
    (response.status == 429 || said.to_lowercase().contains("rate limit")).then(|| "a minute".to_owned())
}
