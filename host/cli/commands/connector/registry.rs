//! Pulls a component, and the policy packed with it, from an OCI registry.

use std::io::{Cursor, ErrorKind};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::{OciDistributionError as Failure, OciErrorCode};
use oci_client::manifest::{ImageIndexEntry, OciDescriptor};
use oci_client::{Client, Reference, RegistryOperation};
use stagehost_server::is_on_this_machine;
use url::Url;

use super::source::{GrantsFile, MAX_COMPONENT_BYTES, MAX_GRANTS_BYTES, Package};
use super::{credentials, harmless};
use crate::progress::{Measure, Task};

/// The CNCF layout's media type, then those of other tools.
const COMPONENT_TYPES: [&str; 4] = [
    "application/wasm",
    "application/vnd.wasm.component.v1",
    "application/vnd.bytecodealliance.wasm.component.layer.v0+wasm",
    "application/vnd.wasm.content.layer.v1+wasm",
];
/// What Wassette takes for a policy.
const POLICY_TYPES: [&str; 4] =
    ["application/vnd.wasm.policy.v1+yaml", "application/vnd.wassette.policy+yaml", "application/x-yaml", "text/yaml"];

const LONGEST_SILENCE: Duration = Duration::from_secs(30);
const LONGEST_PULL: Duration = Duration::from_secs(600);

pub fn pull(reference: &Reference) -> Result<Package> {
    let _task = Task::begin(format_args!("Pulling {reference}"));
    let pulling = async { tokio::time::timeout(LONGEST_PULL, fetch(reference)).await };
    let pulled = tokio::runtime::Handle::current().block_on(pulling);
    let pulled = pulled.unwrap_or_else(|_| Err(anyhow!("it took more than {LONGEST_PULL:?}, which is the limit")));
    pulled.map_err(|error| anyhow!("oci://{reference} cannot be pulled: {}", harmless(format_args!("{error:#}"))))
}

async fn fetch(reference: &Reference) -> Result<Package> {
    let client = client(reference.resolve_registry())?;
    let login = credentials::find(reference.registry())?;
    // Left to itself, the client would hide a failed login and go on without one.
    client.auth(reference, &login, RegistryOperation::Pull).await.map_err(explain)?;
    let (manifest, digest) = client.pull_image_manifest(reference, &login).await.map_err(explain)?;

    let Some(component) = only_layer(&manifest.layers, &COMPONENT_TYPES)? else {
        bail!("it is not a WebAssembly artifact. Push the component as a layer of type {}.", COMPONENT_TYPES[0]);
    };
    let wasm = download(&client, reference, component, MAX_COMPONENT_BYTES).await?;
    let asked = match only_layer(&manifest.layers, &POLICY_TYPES)? {
        Some(policy) => Some(download(&client, reference, policy, MAX_GRANTS_BYTES).await?),
        None => None,
    };
    let tag = reference.tag().map(|tag| format!(":{tag}")).unwrap_or_default();
    Ok(Package {
        wasm,
        source: format!("oci://{}/{}{tag}@{digest}", reference.registry(), reference.repository()),
        asked: asked.map(|bytes| GrantsFile::parse("policy.yaml".into(), &bytes)),
    })
}

fn client(registry: &str) -> Result<Client> {
    #[allow(deprecated, reason = "the other provider adds minutes of C to every cold build")]
    let _already_installed = rustls::crypto::ring::default_provider().install_default();
    let mut config = ClientConfig {
        platform_resolver: Some(Box::new(wasm_entry)),
        connect_timeout: Some(LONGEST_SILENCE),
        read_timeout: Some(LONGEST_SILENCE),
        user_agent: concat!("stagehost/", env!("CARGO_PKG_VERSION")),
        ..ClientConfig::default()
    };
    if is_loopback(registry) {
        config.protocol = ClientProtocol::Http;
        // A password must not go to HTTP_PROXY in clear, and the client turns that off only for a proxy of its own.
        config.http_proxy = Some(format!("http://{registry}"));
        config.no_proxy = Some("*,0.0.0.0/0,::/0".into());
    }
    Ok(Client::try_from(config)?)
}

fn is_loopback(registry: &str) -> bool {
    Url::parse(&format!("http://{registry}")).is_ok_and(|url| is_on_this_machine(&url))
}

fn wasm_entry(entries: &[ImageIndexEntry]) -> Option<String> {
    let is_wasm = |entry: &&ImageIndexEntry| {
        entry.platform.as_ref().is_some_and(|platform| platform.architecture.to_string() == "wasm")
    };
    let entry = entries.iter().find(is_wasm).or_else(|| entries.iter().find(|entry| entry.platform.is_none()));
    entry.map(|entry| entry.digest.clone())
}

fn only_layer<'a>(layers: &'a [OciDescriptor], types: &[&str]) -> Result<Option<&'a OciDescriptor>> {
    let mut found = layers.iter().filter(|layer| types.contains(&&*layer.media_type));
    match (found.next(), found.next()) {
        (Some(layer), Some(_)) => bail!("it has several layers like {}, and there must be one", layer.media_type),
        (layer, _) => Ok(layer),
    }
}

async fn download(client: &Client, reference: &Reference, layer: &OciDescriptor, limit: u64) -> Result<Vec<u8>> {
    let Some(size) = u64::try_from(layer.size).ok().filter(|size| *size <= limit) else {
        bail!("its layer {} has {} bytes, and the limit is {} MiB", layer.media_type, layer.size, limit >> 20);
    };
    // It cannot grow, so a registry cannot send more than it declared.
    let mut bytes = vec![0; usize::try_from(size)?];
    let mut received = Cursor::new(bytes.as_mut_slice());
    let task = Task::measured("downloading", Measure::ShareOf(size));
    // By its digest alone, because a descriptor may name URLs on other hosts.
    client.pull_blob(reference, layer.digest.as_str(), task.counting(&mut received)).await.map_err(explain)?;
    if received.position() != size {
        bail!("its layer {} is shorter than its manifest says", layer.media_type);
    }
    Ok(bytes)
}

fn explain(failure: Failure) -> anyhow::Error {
    use OciErrorCode::{Denied, ManifestUnknown, NameUnknown};
    const DAMAGED: &str = "what the registry sent does not match its digest, so it was damaged or tampered with";
    let says = |code: OciErrorCode| matches!(&failure, Failure::RegistryError { envelope, .. } if envelope.errors.iter().any(|it| it.code == code));
    let is_refused = matches!(failure, Failure::UnauthorizedError { .. } | Failure::AuthenticationFailure(_));
    match &failure {
        _ if is_refused || says(Denied) => anyhow!("the registry refused access. {}", credentials::ADVICE),
        _ if says(ManifestUnknown) || says(NameUnknown) => {
            anyhow!("the registry has no such repository, tag or digest")
        }
        Failure::DigestError(why) => anyhow!("{DAMAGED}. {why}"),
        Failure::IoError(why) if why.kind() == ErrorKind::WriteZero => anyhow!("{DAMAGED}. It is too long"),
        Failure::ImageManifestNotFoundError(_) => anyhow!("it is an index with no entry for the architecture wasm"),
        Failure::RequestError(why) if why.is_timeout() => anyhow!("the registry was silent for {LONGEST_SILENCE:?}"),
        _ => failure.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_only_for_loopback() {
        assert!(["localhost", "LocalHost:5000", "127.0.0.1:5000", "127.8.0.1"].into_iter().all(is_loopback));
        assert!(!["localhost.example", "127.0.0.1.example:80", "192.0.2.1:5000"].into_iter().any(is_loopback));
    }
}
