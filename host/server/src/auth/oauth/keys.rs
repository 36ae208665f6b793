//! The issuer's public keys: found through its metadata, kept for a while, and fetched again when it rotates them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header};
use parking_lot::Mutex;
use serde_json::{Value, json};
use url::Url;

use crate::client::{client_for, is_on_this_machine};
use crate::http::Failure;

/// How long a key that the issuer has withdrawn goes on working.
const FRESH_FOR: Duration = Duration::from_secs(300);
/// How long the last keys serve while the issuer cannot be reached.
const USABLE_FOR: Duration = Duration::from_secs(3600);
/// Anyone can send a JWT with an unknown key, so that must not make a request to the issuer each time.
const LEAST_PAUSE: Duration = Duration::from_secs(2);
const TIME_LIMIT: Duration = Duration::from_secs(5);
const MAX_DOCUMENT_BYTES: usize = 1 << 20;
const MOST_KEYS: usize = 100;

pub(super) struct Keys {
    issuer: String,
    /// Where they are, if the issuer's metadata is not to be asked.
    fixed_url: Option<Url>,
    known: Mutex<Option<(Instant, Vec<Key>)>>,
    /// When the issuer was last asked. It is held while it is.
    last_try: tokio::sync::Mutex<Option<Instant>>,
}

struct Key {
    id: Option<String>,
    algorithm: Option<Value>,
    key: DecodingKey,
}

impl Keys {
    pub(super) fn new(issuer: &str, fixed_url: Option<&str>) -> Result<Arc<Self>> {
        secure_url(issuer).context("--oauth-issuer")?;
        let fixed_url = fixed_url.map(secure_url).transpose().context("--oauth-jwks-url")?;
        let (known, last_try) = (Mutex::default(), tokio::sync::Mutex::default());
        Ok(Arc::new(Self { issuer: issuer.to_owned(), fixed_url, known, last_try }))
    }

    /// Those that may have signed a JWT with this header.
    pub(super) async fn fitting(self: &Arc<Self>, header: &Header) -> Result<Vec<DecodingKey>, Failure> {
        if let Some(keys) = self.look(header).filter(|keys| !keys.is_empty()) {
            return Ok(keys);
        }
        // A task of its own, so that a client which leaves does not undo it.
        tokio::spawn(self.clone().refresh()).await.map_err(Failure::internal)?;
        let unreachable =
            || Failure::unavailable("The keys of the token's issuer cannot be fetched. Try again shortly.");
        self.look(header).ok_or_else(unreachable)
    }

    /// Never ends. It drops withdrawn keys, and finds a wrong setting before the first client does.
    pub(super) async fn follow(self: Arc<Self>) {
        loop {
            self.clone().refresh().await;
            tokio::time::sleep(FRESH_FOR).await;
        }
    }

    fn look(&self, header: &Header) -> Option<Vec<DecodingKey>> {
        let known = self.known.lock();
        let (_, keys) = known.as_ref().filter(|(fetched, _)| fetched.elapsed() < USABLE_FOR)?;
        let fits = |it: &&Key| {
            (header.kid.is_none() || it.id == header.kid)
                && it.key.family().algorithms().contains(&header.alg)
                && it.algorithm.as_ref().is_none_or(|algorithm| *algorithm == json!(header.alg))
        };
        Some(keys.iter().filter(fits).map(|it| it.key.clone()).collect())
    }

    async fn refresh(self: Arc<Self>) {
        let mut last_try = self.last_try.lock().await;
        if last_try.is_some_and(|time| time.elapsed() < LEAST_PAUSE) {
            return;
        }
        match self.fetch().await {
            Ok(keys) => *self.known.lock() = Some((Instant::now(), keys)),
            Err(error) => tracing::warn!("The keys of {} cannot be fetched: {error:#}", self.issuer),
        }
        *last_try = Some(Instant::now());
    }

    async fn fetch(&self) -> Result<Vec<Key>> {
        let url = match &self.fixed_url {
            Some(url) => url.clone(),
            None => self.discover().await?,
        };
        let set = document(&url).await?.with_context(|| format!("{url} has no JSON"))?;
        let keys = set["keys"].as_array().with_context(|| format!("{url} is no key set"))?;
        Ok(keys.iter().filter_map(Key::read).take(MOST_KEYS).collect())
    }

    /// By RFC 8414, and then by OpenID Connect.
    async fn discover(&self) -> Result<Url> {
        let issuer = Url::parse(&self.issuer)?;
        let path = issuer.path().trim_end_matches('/');
        let mut places = vec![
            format!("/.well-known/oauth-authorization-server{path}"),
            format!("/.well-known/openid-configuration{path}"),
            format!("{path}/.well-known/openid-configuration"),
        ];
        places.dedup();
        for place in places {
            let Some(metadata) = document(&issuer.join(&place)?).await? else { continue };
            let Some(keys) = metadata["jwks_uri"].as_str() else { continue };
            let named = &metadata["issuer"];
            ensure!(
                *named == self.issuer,
                "its metadata names the issuer {named}. Give exactly that as --oauth-issuer"
            );
            return secure_url(keys);
        }
        bail!("it has no metadata with a jwks_uri. Name its keys with --oauth-jwks-url")
    }
}

impl Key {
    /// `None` for one that is not a public key for signatures. It spoils no other of its set.
    fn read(written: &Value) -> Option<Self> {
        let jwk: Jwk = serde_json::from_value(written.clone()).ok()?;
        let key = DecodingKey::from_jwk(&jwk).ok().filter(|key| key.family() != AlgorithmFamily::Hmac)?;
        let is_for_signatures = written.get("use").is_none_or(|purpose| purpose == "sig");
        is_for_signatures.then(|| Self { id: jwk.common.key_id, algorithm: written.get("alg").cloned(), key })
    }
}

/// Whoever can change the keys on their way can be anyone.
fn secure_url(typed: &str) -> Result<Url> {
    let is_secure = |url: &Url| url.scheme() == "https" || (url.scheme() == "http" && is_on_this_machine(url));
    Url::parse(typed)
        .ok()
        .filter(is_secure)
        .with_context(|| format!("{typed} is not an https URL, nor one on loopback"))
}

/// `None` if the server answers with anything but JSON.
async fn document(url: &Url) -> Result<Option<Value>> {
    let (mut response, mut bytes) = (client_for(url)?.get(url.clone()).timeout(TIME_LIMIT).send().await?, Vec::new());
    while let Some(chunk) = response.chunk().await? {
        bytes.extend_from_slice(&chunk);
        ensure!(bytes.len() <= MAX_DOCUMENT_BYTES, "{url} is larger than {} MiB", MAX_DOCUMENT_BYTES >> 20);
    }
    Ok(serde_json::from_slice(&bytes).ok().filter(|_| response.status().is_success()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_serve_for_an_hour_after_they_were_fetched() {
        let keys = Keys::new("https://issuer.example", None).unwrap();
        let serve = |age: u64| {
            *keys.known.lock() = Some((Instant::now() - Duration::from_secs(age), Vec::new()));
            keys.look(&Header::default()).is_some()
        };
        assert_eq!([serve(3_000), serve(3_600)], [true, false]);
    }
}
