//! Puts values into a URL so that none of them can change where it leads.

use serde_json::Value;
use stagehost_sdk::http::split_origin;
use stagehost_sdk::{Error, Result};

use crate::fields::{self, Fields};

pub fn build(template: &str, path_params: Option<&Fields>, query: Option<&Fields>) -> Result<String> {
    let template = template.trim().split('#').next().unwrap_or_default();
    let scheme = template.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
    if !matches!(scheme.as_deref(), Some("http" | "https")) || template.contains(char::is_control) {
        return Err(Error::new("The argument `url` must be one line that starts with https:// or http://."));
    }
    let (origin, rest) = split_origin(template);
    let (path, own_query) = rest.split_once('?').unwrap_or((rest, ""));
    let path = fill(path, path_params.unwrap_or(&Fields::new()))?;
    let added = query.map(|query| fields::url_encoded("query", query)).transpose()?.unwrap_or_default();
    Ok(match (own_query, added.as_str()) {
        ("", "") => format!("{origin}{path}"),
        (query, "") | ("", query) => format!("{origin}{path}?{query}"),
        _ => format!("{origin}{path}?{own_query}&{added}"),
    })
}

pub fn without_query(url: &str) -> &str {
    url.split_once('?').map_or(url, |(start, _)| start)
}

fn fill(path: &str, values: &Fields) -> Result<String> {
    if let Some(name) = values.keys().find(|name| !path.contains(&format!("{{{name}}}"))) {
        return Err(Error::new(format!(
            "The argument `pathParams.{name}` has no `{{{name}}}` in the URL's path. For the query, use `query`."
        )));
    }
    let (mut filled, mut rest) = (String::new(), path);
    while let Some((before, after)) = rest.split_once('{')
        && let Some((name, after)) = after.split_once('}')
    {
        filled = filled + before + &segment(name, values.get(name).unwrap_or(&Value::Null))?;
        rest = after;
    }
    Ok(filled + rest)
}

fn segment(name: &str, value: &Value) -> Result<String> {
    let text = fields::text_of("pathParams", name, value)?.unwrap_or_default();
    // Escaping cannot hide these three: `/orders/{id}` would become `/orders/` or `/`.
    match text.trim() {
        "" => Err(Error::new(format!("The URL has `{{{name}}}`, so the argument `pathParams.{name}` needs a value."))),
        "." | ".." => Err(Error::new(format!("The argument `pathParams.{name}` cannot be `.` or `..`."))),
        _ => Ok(fields::escape(&text)),
    }
}
