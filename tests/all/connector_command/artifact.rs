use serde_json::{Value, json};

use super::digest;

pub const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
pub const POLICY_TYPE: &str = "application/vnd.wasm.policy.v1+yaml";

/// What a registry holds for one tag, in the CNCF's layout for WebAssembly.
#[derive(Clone)]
pub struct Artifact {
    pub manifest: Value,
    /// Each under its digest: the layers in order, then the config.
    pub blobs: Vec<(String, Vec<u8>)>,
}

impl Artifact {
    pub fn of(layers: &[(&str, &[u8])]) -> Self {
        let digests: Vec<String> = layers.iter().map(|(_, bytes)| digest(bytes)).collect();
        let config = json!({ "architecture": "wasm", "os": "wasip2", "layerDigests": digests }).to_string();
        let config = ("application/vnd.wasm.config.v0+json", config.as_bytes());
        let describe =
            |(kind, bytes): &(&str, &[u8])| json!({ "mediaType": kind, "digest": digest(bytes), "size": bytes.len() });
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": MANIFEST_TYPE,
            "config": describe(&config),
            "layers": layers.iter().map(describe).collect::<Value>(),
        });
        let blobs = layers.iter().chain([&config]).map(|(_, bytes)| (digest(bytes), bytes.to_vec())).collect();
        Self { manifest, blobs }
    }

    pub fn digest(&self) -> String {
        digest(self.manifest.to_string().as_bytes())
    }
}
