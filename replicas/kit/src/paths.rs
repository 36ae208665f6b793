//! Path templates. `{name}` is one segment, and `{name*}` is one or more, as for a branch or a file.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Map, Value};

use crate::{Error, Result};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// `text` as one segment of a URL's path, or as a value in its query.
pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// The values that `path` has for the template's names, decoded, if it fits.
pub(crate) fn read(template: &'static str, path: &[&str]) -> Option<Vec<(&'static str, String)>> {
    let Some(template) = template.strip_prefix('/').filter(|rest| !rest.is_empty()) else {
        return path.is_empty().then(Vec::new);
    };
    let (first, rest) = template.split_at(template.find('/').unwrap_or(template.len()));
    let Some((name, is_long)) = variable(first) else {
        return path.split_first().filter(|(segment, _)| **segment == first).and_then(|(_, path)| read(rest, path));
    };
    (1..=if is_long { path.len() } else { path.len().min(1) }).rev().find_map(|length| {
        let mut values = read(rest, &path[length..])?;
        values.push((name, percent_decode_str(&path[..length].join("/")).decode_utf8().ok()?.into_owned()));
        Some(values)
    })
}

/// The path that has these arguments in it. They are taken out of `arguments`.
pub(crate) fn write(template: &str, arguments: &mut Map<String, Value>) -> Result<String> {
    let mut path = String::new();
    for part in template.split('/').skip(1) {
        let Some((name, is_long)) = variable(part) else {
            path += &format!("/{part}");
            continue;
        };
        let value = as_text(&arguments.shift_remove(name).unwrap_or_default());
        for segment in value.split(|letter| is_long && letter == '/') {
            // A server would read any of these as another route.
            if matches!(segment, "" | "." | "..") {
                return Err(Error::invalid(name, format!("{name} may not be blank, or have a part that is . or ..")));
            }
            path += &format!("/{}", encode(segment));
        }
    }
    Ok(path)
}

/// As a path or a query has it.
pub(crate) fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(as_text).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

fn variable(part: &str) -> Option<(&str, bool)> {
    let name = part.strip_prefix('{')?.strip_suffix('}')?;
    Some(name.strip_suffix('*').map_or((name, false), |name| (name, true)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn any_text_comes_back_from_a_path_as_it_went_in() {
        const TEMPLATE: &str = "/repos/{repo}/branches/{branch*}/protection";
        let (mut random, mut written) = (fastrand::Rng::with_seed(1), 0);
        let parts = ["a", "ü", "/", "%", "%2F", "?", "#", " ", ".", "+", "protection"];
        for _ in 0..2_000 {
            let [repo, branch] =
                [(); 2].map(|()| (0..random.usize(..5)).map(|_| random.choice(parts).unwrap()).collect::<String>());
            let mut arguments = json!({ "repo": repo, "branch": branch }).as_object().cloned().unwrap();
            let Ok(path) = write(TEMPLATE, &mut arguments) else { continue };
            let segments: Vec<_> = path.split('/').skip(1).collect();
            assert_eq!(read(TEMPLATE, &segments), Some(vec![("branch", branch), ("repo", repo)]), "{path}");
            written += 1;
        }
        assert!(written > 500, "{written}");
    }
}
