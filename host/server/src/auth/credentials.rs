//! Where clients put their token.

use axum::extract::Request;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName, Uri};
use stagehost_runtime::hosting::TOKEN_PREFIX;

use crate::http::header;

/// Names an actor, while no token is needed.
pub(super) const ACTOR_PREFIX: &str = "actor:";
const VENDORS_HEADERS: [&str; 2] = ["private-token", "job-token"];
const VENDORS_PARAMETERS: [&str; 2] = ["private_token", "access_token"];

/// The only way for MCP and the admin API. A browser repeats a Basic password unasked, and never this.
pub(super) fn bearer(headers: &HeaderMap) -> Option<String> {
    let (scheme, token) = header(headers, AUTHORIZATION).trim().split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().to_owned())
}

/// Any of the vendors' ways. A token in the query is taken out of it, since the query is journaled.
pub(super) fn take_a_vendors(request: &mut Request) -> Option<String> {
    let mut found = take_from_the_query(request.uri_mut());
    let headers = request.headers();
    found.extend(VENDORS_HEADERS.map(|name| header(headers, HeaderName::from_static(name)).to_owned()));
    let authorization = header(headers, AUTHORIZATION).trim();
    match authorization.split_once(' ') {
        Some((scheme, encoded)) if scheme.eq_ignore_ascii_case("basic") => {
            let pair = String::from_utf8(BASE64.decode(encoded.trim()).unwrap_or_default()).unwrap_or_default();
            let (user, password) = pair.split_once(':').unwrap_or((&pair, ""));
            found.extend([password, user, &pair].map(str::to_owned));
        }
        Some((_, token)) => found.push(token.to_owned()),
        None => found.push(authorization.to_owned()),
    }
    let found = || found.iter().map(|token| token.trim()).filter(|token| !token.is_empty());
    // A JWT starts with the encoding of `{"`.
    let of_a_known_form =
        [TOKEN_PREFIX, ACTOR_PREFIX, "eyJ"].iter().find_map(|form| found().find(|it| it.starts_with(form)));
    of_a_known_form.or(found().next()).map(str::to_owned)
}

fn take_from_the_query(uri: &mut Uri) -> Vec<String> {
    let (mut tokens, mut others) = (Vec::new(), Vec::new());
    for pair in uri.query().unwrap_or_default().split('&') {
        match url::form_urlencoded::parse(pair.as_bytes()).next() {
            Some((name, token)) if VENDORS_PARAMETERS.contains(&&*name) => tokens.push(token.into_owned()),
            _ => others.push(pair),
        }
    }
    if !tokens.is_empty() {
        // Parts of a URI that was sound.
        *uri = format!("{}?{}", uri.path(), others.join("&")).parse().unwrap_or_default();
    }
    tokens
}
