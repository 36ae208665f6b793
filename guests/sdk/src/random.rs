//! Randomness, which the host draws from a journaled seed for each call.

use crate::{Error, Result};

/// `N` random bytes.
pub fn bytes<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|_| Error::new("The host gave no random bytes."))?;
    Ok(bytes)
}

/// A version 4 UUID, in lower case with hyphens.
pub fn uuid() -> Result<String> {
    Ok(uuid::Builder::from_random_bytes(bytes()?).into_uuid().hyphenated().to_string())
}
