//! The operator's key, under which secrets are stored.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hkdf::{HKDF_SHA256, Salt};
use ring::rand::{SecureRandom, SystemRandom};
use serde::{Deserialize, Serialize};
use stagehost_store::disk;

use crate::project::{STATE, make_state_folder};
use crate::{Error, Result};

pub const KEY_VARIABLE: &str = "STAGEHOST_SECRET_KEY";
const SHORTEST_KEY: usize = 32;

pub(super) struct Key {
    key: LessSafeKey,
    /// Where it came from, for errors.
    source: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Sealed {
    nonce: String,
    ciphertext: String,
}

impl Key {
    /// That of the variable, or else that of the file in the host's folder.
    pub(super) fn find(root: &Path) -> Result<Option<Self>> {
        if let Some(text) = std::env::var(KEY_VARIABLE).ok().filter(|text| !text.trim().is_empty()) {
            return Self::of(&text, KEY_VARIABLE.to_owned()).map(Some);
        }
        match std::fs::read_to_string(file(root)) {
            Ok(text) => Self::of(&text, file(root).display().to_string()).map(Some),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Error::Setup(format!("{} cannot be read: {error}.", file(root).display()))),
        }
    }

    pub(super) fn require(root: &Path) -> Result<Self> {
        Self::find(root)?.ok_or_else(|| {
            Error::Setup(format!(
                "Secrets are stored, but their key is missing. Set {KEY_VARIABLE} to it, or put {} back.",
                file(root).display()
            ))
        })
    }

    /// Makes the file, which only its owner can read, and gives its path.
    pub(super) fn make(root: &Path) -> Result<PathBuf> {
        let text = BASE64.encode(random::<SHORTEST_KEY>()?) + "\n";
        match disk::make_file(&file(&make_state_folder(root)?), text.as_bytes(), 0o600) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                Err(Error::Setup(format!("{} cannot be made: {error}. Set {KEY_VARIABLE}.", file(root).display())))
            }
            _ => Ok(file(root)),
        }
    }

    fn of(text: &str, source: String) -> Result<Self> {
        if text.trim().len() < SHORTEST_KEY {
            return Err(Error::Setup(format!(
                "The key in {source} has fewer than {SHORTEST_KEY} characters. Make one with `openssl rand -base64 32`."
            )));
        }
        let material = Salt::new(HKDF_SHA256, b"stagehost").extract(text.trim().as_bytes());
        let key = material.expand(&[b"secrets"], &CHACHA20_POLY1305).expect("one key is within what HKDF can give");
        Ok(Self { key: LessSafeKey::new(UnboundKey::from(key)), source })
    }

    /// It opens only at the same `place`, so a stored value cannot be moved to another tenant or name.
    pub(super) fn seal(&self, place: &str, value: &str) -> Result<Sealed> {
        let (nonce, mut bytes) = (random::<NONCE_LEN>()?, value.as_bytes().to_vec());
        let sealed =
            self.key.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(place), &mut bytes);
        sealed.expect("a secret is far shorter than the cipher's limit");
        Ok(Sealed { nonce: BASE64.encode(nonce), ciphertext: BASE64.encode(bytes) })
    }

    pub(super) fn open(&self, place: &str, sealed: &Sealed) -> Result<String> {
        let open = || {
            let nonce = Nonce::try_assume_unique_for_key(&BASE64.decode(&sealed.nonce).ok()?).ok()?;
            let mut bytes = BASE64.decode(&sealed.ciphertext).ok()?;
            String::from_utf8(self.key.open_in_place(nonce, Aad::from(place), &mut bytes).ok()?.to_vec()).ok()
        };
        open().ok_or_else(|| {
            Error::Setup(format!(
                "The key in {} does not open the stored secrets. Give every host the key that they were set with, in \
                 {KEY_VARIABLE}. If that is lost, remove all secrets and set them again.",
                self.source
            ))
        })
    }
}

fn file(root: &Path) -> PathBuf {
    root.join(STATE).join("secret.key")
}

fn random<const BYTES: usize>() -> Result<[u8; BYTES]> {
    let mut bytes = [0; BYTES];
    SystemRandom::new().fill(&mut bytes).map_err(|_| Error::Setup("The system gives no random bytes.".into()))?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::Key;

    #[test]
    fn a_value_opens_only_under_its_key_and_at_its_place() {
        let [key, other] = ["a", "b"].map(|letter| Key::of(&letter.repeat(32), "a test".into()).unwrap());
        let sealed = key.seal("secrets/one/TOKEN", "välue").unwrap();
        assert_eq!(key.open("secrets/one/TOKEN", &sealed).unwrap(), "välue");
        assert!(other.open("secrets/one/TOKEN", &sealed).is_err());
        assert!(key.open("secrets/two/TOKEN", &sealed).is_err() && key.open("secrets/one/OTHER", &sealed).is_err());
    }
}
