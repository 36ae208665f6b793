//! An OAuth issuer on loopback.

use std::sync::{Arc, Mutex};
use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING as P256, EcdsaKeyPair, Ed25519KeyPair, KeyPair};
use serde_json::{Value, json};

use crate::support::{Answer, Mock};

pub const AUDIENCE: &str = "https://hub.example/mcp";

pub struct Issuer {
    pub mock: Mock,
    /// Its key set. With null it answers 500.
    pub published: Arc<Mutex<Value>>,
}

pub enum Key {
    Ecdsa(EcdsaKeyPair),
    Edwards(Ed25519KeyPair),
}

impl Issuer {
    /// It has its metadata only where OpenID Connect puts it, which is tried last.
    pub fn start(keys: Value) -> Self {
        let published = Arc::new(Mutex::new(keys));
        let keys = published.clone();
        let mock = Mock::start(move |request| {
            let origin = format!("http://{}", request.header("host").unwrap());
            match (&*request.path, keys.lock().unwrap().clone()) {
                (_, Value::Null) => Answer::text(500, "Down"),
                ("/realm/.well-known/openid-configuration", _) => Answer::json(
                    200,
                    json!({ "issuer": format!("{origin}/realm"), "jwks_uri": format!("{origin}/keys") }),
                ),
                ("/keys", keys) => Answer::json(200, json!({ "keys": keys })),
                _ => Answer::text(404, "No"),
            }
        });
        Self { mock, published }
    }

    pub fn url(&self) -> String {
        self.mock.url("/realm")
    }

    pub fn flags(&self) -> String {
        format!("--public-url https://hub.example --oauth-issuer {}", self.url())
    }

    /// Sound claims, with these changed. One that is null is left out.
    pub fn claims(&self, changes: Value) -> Value {
        let mut claims = json!({ "iss": self.url(), "aud": AUDIENCE, "sub": "Ada", "exp": now() + 600 });
        let fields = claims.as_object_mut().unwrap();
        fields.extend(changes.as_object().unwrap().clone());
        fields.retain(|_, value| !value.is_null());
        claims
    }
}

impl Key {
    pub fn ecdsa() -> Self {
        let random = SystemRandom::new();
        let document = EcdsaKeyPair::generate_pkcs8(&P256, &random).unwrap();
        Self::Ecdsa(EcdsaKeyPair::from_pkcs8(&P256, document.as_ref(), &random).unwrap())
    }

    pub fn edwards() -> Self {
        Self::Edwards(Ed25519KeyPair::from_seed_unchecked(&[7; 32]).unwrap())
    }

    pub fn public(&self, id: &str) -> Value {
        match self {
            Self::Ecdsa(pair) => {
                let (x, y) = pair.public_key().as_ref()[1..].split_at(32);
                json!({ "kid": id, "kty": "EC", "crv": "P-256", "x": BASE64.encode(x), "y": BASE64.encode(y) })
            }
            Self::Edwards(pair) => {
                json!({ "kid": id, "kty": "OKP", "crv": "Ed25519", "x": BASE64.encode(pair.public_key()) })
            }
        }
    }

    pub fn sign(&self, id: &str, claims: &Value) -> String {
        match self {
            Self::Ecdsa(pair) => jwt(&json!({ "alg": "ES256", "kid": id }), claims, |text| {
                pair.sign(&SystemRandom::new(), text).unwrap().as_ref().to_vec()
            }),
            Self::Edwards(pair) => {
                jwt(&json!({ "alg": "EdDSA", "kid": id }), claims, |text| pair.sign(text).as_ref().to_vec())
            }
        }
    }
}

pub fn jwt(header: &Value, claims: &Value, sign: impl Fn(&[u8]) -> Vec<u8>) -> String {
    let text = [header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
    format!("{text}.{}", BASE64.encode(sign(text.as_bytes())))
}

pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs()
}
