//! Reads a connection string: `Name=Value` parts between semicolons.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use crate::{Account, Credential, escape};

/// What `UseDevelopmentStorage=true` stands for. Microsoft publishes this key, and every emulator has it.
const EMULATOR: [(&str, &str); 3] = [
    ("AccountName", "devstoreaccount1"),
    ("AccountKey", "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=="),
    ("BlobEndpoint", "http://127.0.0.1:10000/devstoreaccount1"),
];

struct Parts<'a>(Vec<(&'a str, &'a str)>);

impl Account {
    /// The error completes the sentence "The connection string ...".
    pub fn parse(connection_string: &str) -> Result<Self, &'static str> {
        let parts = Parts::of(connection_string)?;
        let endpoint = parts.endpoint()?;
        let host = endpoint.split_once("://").filter(|(scheme, _)| is_one_of(scheme, ["http", "https"]));
        let (_, host) = host.ok_or("has an endpoint that does not start with https:// or http://")?;
        if host.contains(['?', '#', '@']) {
            return Err("has more than a host and a path in its endpoint. A SAS goes in SharedAccessSignature");
        }
        let base_path = host.find('/').map_or("", |start| &host[start..]);
        Ok(Self {
            origin: endpoint[..endpoint.len() - base_path.len()].into(),
            base_path: base_path.trim_end_matches('/').into(),
            credential: parts.credential()?,
        })
    }
}

impl<'a> Parts<'a> {
    fn of(text: &'a str) -> Result<Self, &'static str> {
        let pair = |part: &'a str| part.split_once('=').map(|(name, value)| (name.trim(), value.trim()));
        let parts = text.split(';').filter(|part| !part.trim().is_empty()).map(pair).collect::<Option<_>>();
        let mut parts = Self(parts.ok_or("has a part that is not Name=Value")?);
        if parts.get("UseDevelopmentStorage").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            parts.0.extend(EMULATOR);
        }
        Ok(parts)
    }

    fn get(&self, name: &str) -> Option<&'a str> {
        self.0.iter().find(|(own, value)| own.eq_ignore_ascii_case(name) && !value.is_empty()).map(|part| part.1)
    }

    fn account(&self) -> Result<Option<&'a str>, &'static str> {
        match self.get("AccountName") {
            Some(name) if !name.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
                Err("has an AccountName that is not only letters and digits")
            }
            name => Ok(name),
        }
    }

    fn endpoint(&self) -> Result<String, &'static str> {
        let protocol = self.get("DefaultEndpointsProtocol").unwrap_or("https");
        let suffix = self.get("EndpointSuffix").unwrap_or("core.windows.net");
        let endpoint = match (self.get("BlobEndpoint"), self.account()?) {
            (Some(endpoint), _) => endpoint.into(),
            (None, Some(account)) => format!("{protocol}://{account}.blob.{suffix}"),
            (None, None) => return Err("has neither AccountName nor BlobEndpoint"),
        };
        // With a semicolon missing, the key would be part of the URL, and so of errors and the journal.
        if endpoint.contains(|c: char| c == '=' || c.is_whitespace()) && !endpoint.contains('?') {
            return Err("has an endpoint that runs into the next part. Put a semicolon between them");
        }
        Ok(endpoint)
    }

    fn credential(&self) -> Result<Credential, &'static str> {
        if let Some(query) = self.get("SharedAccessSignature") {
            return signed_query(query).map(Credential::SharedAccessSignature);
        }
        match (self.account()?, self.get("AccountKey")) {
            (Some(account), Some(key)) => {
                let key = BASE64.decode(key).map_err(|_| "has an AccountKey that is not base64")?;
                Ok(Credential::SharedKey { account: account.into(), key })
            }
            (None, Some(_)) => Err("has an AccountKey but no AccountName"),
            (_, None) => Ok(Credential::None),
        }
    }
}

/// A signature is base64, whose `+` a server would read as a space if it has been pasted unescaped.
fn signed_query(query: &str) -> Result<String, &'static str> {
    let query = query.trim_start_matches('?');
    let signature = query.split('&').find_map(|parameter| parameter.strip_prefix("sig="));
    let signature = signature.filter(|it| !it.is_empty()).ok_or("has a SharedAccessSignature without `sig=`")?;
    Ok(if signature.contains('%') { query.into() } else { query.replace(signature, &escape(signature)) })
}

fn is_one_of<const N: usize>(word: &str, words: [&str; N]) -> bool {
    words.iter().any(|known| known.eq_ignore_ascii_case(word))
}
