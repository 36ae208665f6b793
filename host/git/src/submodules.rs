//! The settings in `.gitmodules` by which a submodule would attack whoever clones it.
//!
//! A line that is no setting passes, as it does in Git: real histories have such files with conflict markers in them.

use gix_object::bstr::ByteSlice;

use crate::{Result, invalid};

const WEB_SCHEMES: [&str; 4] = ["http", "https", "ftp", "ftps"];

pub(crate) fn check(content: &[u8]) -> Result<()> {
    if content.contains(&0) {
        return Err(invalid!(".gitmodules may not hold a NUL."));
    }
    let text = content.to_str_lossy().replace("\r\n", "\n").replace("\\\n", "");
    match text.trim_start_matches('\u{feff}').lines().find(|line| !is_safe(&unquoted(line))) {
        Some(line) => Err(invalid!(".gitmodules has a line that Git refuses as unsafe: {:?}.", line.trim())),
        None => Ok(()),
    }
}

/// Without its quotes, escapes and comment.
fn unquoted(line: &str) -> String {
    let (mut letters, mut plain, mut is_quoted) = (line.chars(), String::new(), false);
    while let Some(letter) = letters.next() {
        match letter {
            '"' => is_quoted = !is_quoted,
            '#' | ';' if !is_quoted => break,
            '\\' => plain.extend(letters.next().map(|escaped| if escaped == 'n' { '\n' } else { escaped })),
            _ => plain.push(letter),
        }
    }
    plain.to_ascii_lowercase()
}

/// A setting may follow a section's header on the same line.
fn is_safe(line: &str) -> bool {
    line.split_inclusive(']').all(has_a_safe_name)
        && line.match_indices('=').all(|(place, _)| {
            let key = line[..place].trim_end().rsplit([']', ' ', '\t', '\r']).next().unwrap_or_default();
            let value = line[place + 1..].trim_matches([' ', '\t', '\r']);
            match key {
                "url" => is_a_safe_url(value),
                "path" => !value.starts_with('-'),
                "update" => !value.starts_with('!'),
                _ => true,
            }
        })
}

fn has_a_safe_name(header: &str) -> bool {
    let name = header.trim_start().strip_prefix("[submodule").and_then(|rest| rest.get(1..)?.strip_suffix(']'));
    name.is_none_or(|name| !name.is_empty() && !name.trim_start().split(['/', '\\']).any(|part| part == ".."))
}

fn is_a_safe_url(url: &str) -> bool {
    if url.starts_with('-') || url.contains('\n') || url.contains("%0a") {
        return false;
    }
    let helped = url.split_once("::").filter(|(helper, _)| WEB_SCHEMES.contains(helper)).map(|(_, rest)| rest);
    match helped.unwrap_or(url).split_once("://") {
        Some((scheme, rest)) if helped.is_some() || WEB_SCHEMES.contains(&scheme) => is_a_web_address(rest),
        _ if helped.is_some() => false,
        // Once it has climbed out of its repository's URL, it must not go on with another host.
        _ => {
            let rest = url.replace('\\', "/");
            let mut parts = rest.split_inclusive('/').skip_while(|part| ["./", "../"].contains(part));
            !(rest.starts_with('.') && parts.next().is_some_and(|part| part.starts_with([':', '/'])))
        }
    }
}

/// `address` is what follows `://`.
fn is_a_web_address(address: &str) -> bool {
    let (authority, path) = address.split_at(address.find(['/', '?', '#']).unwrap_or(address.len()));
    let place = authority.split_once('@').map_or(authority, |(_, place)| place);
    let (host, port) = place.rsplit_once(':').filter(|_| !place.ends_with(']')).unwrap_or((place, ""));
    let is_an_escape = |rest: &str| rest.get(..2).is_some_and(|hex| hex.bytes().all(|byte| byte.is_ascii_hexdigit()));
    !host.is_empty()
        && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_[:]".contains(&byte))
        && (port.is_empty() || (!port.starts_with('+') && port.parse().is_ok_and(|port: u16| port > 0)))
        && address.split('%').skip(1).all(is_an_escape)
        && !path.replace("%2e", ".").split(['/', '?', '#']).any(|part| part == "..")
}
