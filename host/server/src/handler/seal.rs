//! Keeps a tool's state from being changed while a client holds it between two rounds of a call.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use ring::hmac::{self, HMAC_SHA256, Key};
use ring::rand::SystemRandom;
use stagehost_runtime::hosting::KEY_VARIABLE;

const LIFETIME: Duration = Duration::from_secs(3600);

/// Hosts that share the operator's key take each other's states. Without it, a state ends with its process.
static KEY: LazyLock<Option<Key>> = LazyLock::new(|| match std::env::var(KEY_VARIABLE) {
    Ok(shared) if !shared.trim().is_empty() => {
        let derived = hmac::sign(&Key::new(HMAC_SHA256, shared.trim().as_bytes()), b"request state 1");
        Some(Key::new(HMAC_SHA256, derived.as_ref()))
    }
    _ => Key::generate(HMAC_SHA256, &SystemRandom::new()).ok(),
});

/// `call` is all that must be the same when the state comes back.
pub(super) fn seal(call: &str, state: &str) -> Option<String> {
    seal_at(now(), call, state)
}

fn seal_at(time: u64, call: &str, state: &str) -> Option<String> {
    let signed = format!("{}.{}", time + LIFETIME.as_secs(), BASE64.encode(state));
    let tag = hmac::sign(KEY.as_ref()?, format!("{signed} {call}").as_bytes());
    Some(format!("{signed}.{}", BASE64.encode(tag)))
}

pub(super) fn open(call: &str, sealed: &str) -> Option<String> {
    let (signed, tag) = sealed.rsplit_once('.')?;
    hmac::verify(KEY.as_ref()?, format!("{signed} {call}").as_bytes(), &BASE64.decode(tag).ok()?).ok()?;
    let (_, state) = signed.split_once('.').filter(|(end, _)| end.parse().is_ok_and(|end: u64| now() < end))?;
    String::from_utf8(BASE64.decode(state).ok()?).ok()
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_opens_for_an_hour() {
        let opened = |age: u64| open("call", &seal_at(now() - age, "call", "state").unwrap());
        assert_eq!([opened(3_000), opened(3_600)], [Some("state".to_owned()), None]);
    }
}
