//! The login for a registry: from variables, or else from where `docker login` keeps it.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use oci_client::secrets::RegistryAuth;
use serde::Deserialize;
use stagehost_runtime::decode_text;

const USERNAME: &str = "STAGEHOST_REGISTRY_USERNAME";
const PASSWORD: &str = "STAGEHOST_REGISTRY_PASSWORD";

pub const ADVICE: &str = "Check the name, and set STAGEHOST_REGISTRY_USERNAME and STAGEHOST_REGISTRY_PASSWORD. \
    A login under `auths` in Docker's config.json works too, but not one in a credential helper.";

#[derive(Default, Deserialize)]
#[serde(default)]
struct DockerConfig {
    auths: BTreeMap<String, Login>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Login {
    /// `USERNAME:PASSWORD` in base64.
    auth: String,
    username: String,
    password: String,
}

pub fn find(registry: &str) -> Result<RegistryAuth> {
    match (variable(USERNAME), variable(PASSWORD)) {
        (Some(username), Some(password)) => return Ok(RegistryAuth::Basic(username, password)),
        (None, None) => {}
        _ => bail!("only one of {USERNAME} and {PASSWORD} is set. Set both, or neither."),
    }
    let folder = variable("DOCKER_CONFIG").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".docker")));
    let Some(file) = folder.map(|folder| folder.join("config.json")).filter(|file| file.is_file()) else {
        return Ok(RegistryAuth::Anonymous);
    };
    let login = std::fs::read(&file).map_err(Into::into).and_then(|bytes| from_docker(&bytes, registry));
    login.with_context(|| format!("{} cannot be used", file.display()))
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn from_docker(bytes: &[u8], registry: &str) -> Result<RegistryAuth> {
    let text = decode_text(bytes).map_err(|line| anyhow!("line {line} is not UTF-8"))?;
    let text = if text.trim().is_empty() { "{}" } else { &text };
    // The parser's own message could quote a password.
    let config: DockerConfig = serde_json::from_str(text).map_err(|error| anyhow!("line {} is wrong", error.line()))?;
    let Some((_, login)) = config.auths.into_iter().find(|(key, _)| host_of(key).eq_ignore_ascii_case(registry)) else {
        return Ok(RegistryAuth::Anonymous);
    };
    if login.auth.is_empty() {
        let is_kept_elsewhere = login.username.is_empty();
        return Ok(if is_kept_elsewhere {
            RegistryAuth::Anonymous
        } else {
            RegistryAuth::Basic(login.username, login.password)
        });
    }
    let decoded = BASE64.decode(login.auth.trim()).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    let parts = decoded.as_deref().and_then(|decoded| decoded.split_once(':'));
    let (username, password) = parts.with_context(|| format!("its `auth` for {registry} is damaged. Log in again."))?;
    Ok(RegistryAuth::Basic(username.into(), password.into()))
}

/// A key may be a URL, and Docker Hub's is.
fn host_of(key: &str) -> &str {
    let host = key.split_once("://").map_or(key, |(_, rest)| rest).split('/').next().unwrap_or_default();
    if host == "index.docker.io" { "docker.io" } else { host }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_goes_only_to_its_own_registry() {
        let config = br#"{"credsStore": "desktop", "auths": {
            "https://index.docker.io/v1/": {"auth": "YWRhOnA6dw=="},
            "r.example:5000": {"username": "bob", "password": "pw"},
            "helped.example": {}
        }}"#;
        let login = |registry| from_docker(config, registry).unwrap();
        assert_eq!(login("docker.io"), RegistryAuth::Basic("ada".into(), "p:w".into()));
        assert_eq!(login("r.example:5000"), RegistryAuth::Basic("bob".into(), "pw".into()));
        for registry in ["r.example", "r.example.org:5000", "helped.example"] {
            assert_eq!(login(registry), RegistryAuth::Anonymous);
        }
    }

    #[test]
    fn an_error_quotes_nothing_from_the_file() {
        let error = from_docker(br#"{"auths": {"r.example": "hunter2"}}"#, "r.example").unwrap_err();
        assert_eq!(error.to_string(), "line 1 is wrong");
    }
}
