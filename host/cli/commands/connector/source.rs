//! Where a component comes from, and the grants that come with it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use oci_client::Reference;
use stagehost_runtime::grants::Grants;
use stagehost_runtime::{decode_text, parse_grants};

use super::{harmless, registry};

pub const MAX_COMPONENT_BYTES: u64 = 128 << 20;
pub const MAX_GRANTS_BYTES: u64 = 1 << 20;

pub enum Source {
    File(PathBuf),
    Registry(Reference),
}

pub struct Package {
    pub wasm: Vec<u8>,
    /// For the pin. A reference ends in its manifest's digest, so that it fetches the same again.
    pub source: String,
    /// The grants that it asks for, or why they cannot be used.
    pub asked: Option<Result<GrantsFile>>,
}

pub struct GrantsFile {
    /// Where it was read. Its ending tells its format.
    pub name: String,
    pub text: String,
    pub grants: Grants,
}

impl Source {
    pub fn parse(text: &str) -> Result<Self> {
        const EXAMPLE: &str = "oci://HOST/REPOSITORY:TAG";
        let reference = match text.split_once("://") {
            Some((scheme, reference)) if scheme.eq_ignore_ascii_case("oci") => reference,
            Some((scheme, path)) if scheme.eq_ignore_ascii_case("file") => return Ok(Self::File(path.into())),
            Some(_) => bail!("{text} is neither a file nor an OCI reference. Download it first, or give {EXAMPLE}."),
            // A mistyped path must not turn into a request to some registry.
            None if starts_with_a_host(text) && !looks_like_a_file(text) => text,
            None => return Ok(Self::File(text.into())),
        };
        if !starts_with_a_host(reference) {
            bail!("{text} names no registry. Give {EXAMPLE}.");
        }
        let reference = reference.parse().map_err(|why| anyhow!("{text} is not valid: {why}. Give {EXAMPLE}."))?;
        Ok(Self::Registry(reference))
    }

    /// What the connector is called unless the user says otherwise.
    pub fn name(&self) -> String {
        match self {
            Self::File(path) => path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            Self::Registry(reference) => reference.repository().rsplit('/').next().unwrap_or_default().to_owned(),
        }
    }

    pub fn fetch(&self, name: &str) -> Result<Package> {
        match self {
            Self::File(path) => {
                let beside = |stem: &str| [format!("{stem}.toml"), format!("{stem}.policy.yaml")];
                let candidates = beside(&self.name()).into_iter().chain(beside(name)).chain(["policy.yaml".into()]);
                let asked = candidates.map(|file| path.with_file_name(file)).find(|file| file.exists());
                Ok(Package {
                    wasm: read(path, MAX_COMPONENT_BYTES)?,
                    source: path.to_string_lossy().into_owned(),
                    asked: asked.map(|file| GrantsFile::read(&file)),
                })
            }
            Self::Registry(reference) => registry::pull(reference),
        }
    }
}

impl GrantsFile {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(path.to_string_lossy().into_owned(), &read(path, MAX_GRANTS_BYTES)?)
    }

    pub fn parse(name: String, bytes: &[u8]) -> Result<Self> {
        let text = decode_text(bytes).map_err(|line| anyhow!("{name}:{line}: the text is not UTF-8"))?;
        let grants = parse_grants(&name, &text).map_err(|problem| {
            anyhow!(harmless(format_args!("{name}:{}: {}. {}", problem.line, problem.message, problem.fix)))
        })?;
        Ok(Self { name, text, grants })
    }

    pub fn is_a_policy(&self) -> bool {
        self.name.ends_with(".yaml")
    }
}

fn starts_with_a_host(text: &str) -> bool {
    let is_a_host = |host: &str| host == "localhost" || host.trim_end_matches(':').contains(['.', ':']);
    !text.starts_with('.') && text.split_once('/').is_some_and(|(host, _)| is_a_host(host))
}

fn looks_like_a_file(text: &str) -> bool {
    text.to_lowercase().ends_with(".wasm") || Path::new(text).exists()
}

fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let unreadable = || format!("{} cannot be read", path.display());
    // Opening a pipe would wait for ever.
    if !path.metadata().with_context(unreadable)?.is_file() {
        bail!("{} is not a file. Name the .wasm file that the build made.", path.display());
    }
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes)).with_context(unreadable)?;
    if bytes.len() as u64 > limit {
        bail!("{} is larger than {} MiB, which is the limit", path.display(), limit >> 20);
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_names_a_registry_is_fetched_from_one() {
        for text in ["oci://r.example/a/b:1", "OCI://localhost/b", "r.example/b", "127.0.0.1:5000/a/b:v1.2"] {
            assert!(matches!(Source::parse(text), Ok(source @ Source::Registry(_)) if source.name() == "b"), "{text}");
        }
        for text in ["b", "b.wasm", "a/b", "a.d/b.WASM", "./a/b", "../b", "/a.d/b", "C:/a/b", "file://r.example/b"] {
            assert!(matches!(Source::parse(text), Ok(source @ Source::File(_)) if source.name() == "b"), "{text}");
        }
        for text in ["oci://b", "oci://a/b:1", "oci://r.example/B", "oci://r.example/b@sha256:1", "https://r.example/b"]
        {
            assert!(Source::parse(text).is_err(), "{text}");
        }
    }
}
