//! A `nextPageToken`: where the last page ended, so that the next begins there whatever has changed since.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use serde::{Deserialize, Serialize};
use stagehost_replica_kit::Result;

use crate::bad_request;

const VERSION: u8 = 1;
/// Seven positions of the longest summary fit.
const LONGEST: usize = 16_384;

#[derive(Serialize, Deserialize)]
pub struct Token(u8, u32, Vec<String>);

impl Token {
    pub fn write(jql: &str, position: Vec<String>) -> Result<String> {
        Ok(BASE64.encode(serde_json::to_vec(&Self(VERSION, fingerprint(jql), position))?))
    }

    /// The position, if the token was given for this query.
    pub fn read(jql: &str, text: &str) -> Result<Vec<String>> {
        let bytes = Some(text).filter(|text| text.len() <= LONGEST).and_then(|text| BASE64.decode(text).ok());
        match bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            Some(Self(VERSION, query, position)) if query == fingerprint(jql) && !position.is_empty() => Ok(position),
            _ => Err(bad_request(
                "The provided nextPageToken is invalid, or belongs to another query. Start without one.",
            )),
        }
    }
}

/// It only has to catch a mistake.
fn fingerprint(jql: &str) -> u32 {
    jql.trim().bytes().fold(0, |sum: u32, byte| sum.wrapping_mul(31).wrapping_add(byte.into()))
}
