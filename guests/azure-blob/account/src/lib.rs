//! An Azure Storage account, as its connection string describes it, and the request that reads one of its blobs.
//!
//! It is apart from the component so that its tests build without `parquet`. No error repeats any part of a
//! connection string, since a slip of the hand can put the key anywhere in it.

mod connection;
#[cfg(test)]
mod tests;

use std::time::SystemTime;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use hmac_sha256::HMAC;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const API_VERSION: &str = "2023-11-03";
const LONGEST_BLOB_PATH: usize = 1_024;
const RESERVED_CONTAINERS: [&str; 3] = ["$root", "$web", "$logs"];
const ALL_BUT_UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub struct Account {
    origin: String,
    /// Empty, or where an emulator has the account's name, as in `/devstoreaccount1`.
    base_path: String,
    credential: Credential,
}

enum Credential {
    SharedKey {
        account: String,
        key: Vec<u8>,
    },
    /// A query string.
    SharedAccessSignature(String),
    /// For public containers.
    None,
}

/// A `GET`, ready to send.
pub struct Download {
    pub url: String,
    pub headers: Vec<(&'static str, String)>,
}

impl Account {
    /// The error names the argument at fault.
    pub fn download(&self, container: &str, blob: &str, now: SystemTime) -> Result<Download, String> {
        let path = format!("{}/{}/{}", self.base_path, container_name(container)?, blob_path(blob)?);
        let mut url = format!("{}{path}", self.origin);
        // In the order in which they are signed.
        let mut headers = vec![("x-ms-date", httpdate::fmt_http_date(now)), ("x-ms-version", API_VERSION.into())];
        match &self.credential {
            Credential::SharedKey { account, key } => {
                let signature = sign(key, &headers, &format!("/{account}{path}"));
                headers.push(("authorization", format!("SharedKey {account}:{signature}")));
            }
            Credential::SharedAccessSignature(query) => url = format!("{url}?{query}"),
            Credential::None => {}
        }
        Ok(Download { url, headers })
    }
}

/// Shared Key signs a line for each of eleven standard headers, none of which this request has.
fn sign(key: &[u8], headers: &[(&str, String)], resource: &str) -> String {
    let headers: String = headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
    BASE64.encode(HMAC::mac(format!("GET\n{}{headers}{resource}", "\n".repeat(11)), key))
}

fn container_name(name: &str) -> Result<String, String> {
    let name = name.trim().to_ascii_lowercase();
    let is_plain = (3..=63).contains(&name.len()) && name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-');
    if is_plain || RESERVED_CONTAINERS.contains(&name.as_str()) {
        return Ok(name);
    }
    Err("The argument `containerName` must be 3 to 63 letters, digits and hyphens. Folders go in `blobPath`.".into())
}

fn blob_path(path: &str) -> Result<String, String> {
    let path = path.trim().trim_start_matches('/');
    if !(1..=LONGEST_BLOB_PATH).contains(&path.chars().count()) {
        return Err(format!("The argument `blobPath` must have 1 to {LONGEST_BLOB_PATH} characters."));
    }
    // However they are escaped, a URL takes these as steps, which could lead into another container.
    if path.split(['/', '\\']).any(|part| matches!(part, "." | "..")) {
        return Err("The argument `blobPath` cannot have `.` or `..` as a part. Give the blob's full name.".into());
    }
    Ok(path.split('/').map(escape).collect::<Vec<_>>().join("/"))
}

fn escape(text: &str) -> String {
    utf8_percent_encode(text, ALL_BUT_UNRESERVED).to_string()
}
