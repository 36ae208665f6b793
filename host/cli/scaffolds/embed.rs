//! The part of the build script that gathers what `connector new` writes: the templates in this folder, and the
//! SDK and WIT from their own sources.

use std::fs;
use std::path::Path;

use crate::{Result, files_under, table, text_of};

const TEMPLATES: &str = "host/cli/scaffolds";
const SDK: &str = "guests/sdk";
/// The lock file gives a new connector the versions that the SDK is tested with. Cargo drops the rest from it.
const RUST_SETTINGS: [&str; 3] = ["Cargo.lock", "rust-toolchain.toml", "rustfmt.toml"];

pub const INPUTS: [&str; 5] = [TEMPLATES, "LICENSE", RUST_SETTINGS[0], RUST_SETTINGS[1], RUST_SETTINGS[2]];

/// Rows of a language, a path in the new project and the file's text.
pub fn scaffolds_table(root: &Path) -> Result<String> {
    let row = |language: &str, path: &str, source: &str| format!("({language:?}, {path:?}, {})", text_of(source));
    let mut rows = Vec::new();
    for (language, wit) in [("rust", "stagehost/wit/"), ("python", "wit/"), ("js", "wit/deps/stagehost/")] {
        let mut folders = vec![(format!("{TEMPLATES}/common"), ""), (format!("{TEMPLATES}/{language}"), "")];
        folders.push(("wit".into(), wit));
        if language == "rust" {
            // As deep as it is here, since it finds the WIT by a relative path.
            folders.push((format!("{SDK}/src"), "stagehost/guests/sdk/src/"));
        }
        for (folder, place) in folders {
            for source in files_under(root, &folder)?.iter().filter(|file| !file.contains("__pycache__")) {
                // Under its real name, a `.gitignore` or `.cargo` would take effect in this repository.
                let path = &source[folder.len() + 1..];
                let path = path.strip_prefix("dot-").map_or_else(|| format!("{place}{path}"), |it| format!(".{it}"));
                rows.push(row(language, &path, source));
            }
        }
    }
    rows.extend(RUST_SETTINGS.map(|file| row("rust", file, file)));
    rows.push(row("rust", "stagehost/LICENSE", "LICENSE"));
    rows.push(format!("(\"rust\", \"stagehost/{SDK}/Cargo.toml\", {:?})", standalone_sdk_manifest(root)?));
    Ok(table(rows.into_iter()))
}

/// The SDK's manifest, with each `KEY.workspace = true` replaced by the workspace's own line for that key.
fn standalone_sdk_manifest(root: &Path) -> Result<String> {
    let workspace = fs::read_to_string(root.join("Cargo.toml"))?;
    let (_, inherited) = workspace.split_once("[workspace.package]").ok_or("Cargo.toml has no [workspace.package]")?;
    let mut manifest = String::new();
    for line in fs::read_to_string(root.join(SDK).join("Cargo.toml"))?.lines() {
        let line = match line.strip_suffix(".workspace = true") {
            Some(key) => inherited
                .lines()
                .find(|line| line.starts_with(&format!("{key} = ")) && !line.ends_with(['[', '{']))
                .ok_or_else(|| format!("the SDK inherits `{key}`, so Cargo.toml must give it on one line"))?,
            None if matches!(line, "[lints]" | "workspace = true") => continue,
            None => line,
        };
        manifest.extend([line, "\n"]);
    }
    Ok(format!("{}\n", manifest.trim_end()))
}
