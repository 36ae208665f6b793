//! The projects that `init` starts with and `demo` runs.

use std::io::{self, Write};
use std::path::Path;

const SKILLS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/example.rs"));
const RECORDS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/records.rs"));
const SETTINGS_AND_DATA: &[(&str, &str)] = &[
    ("stagehost.toml", include_str!("stagehost.toml")),
    ("data/orders.json", include_str!("data/orders.json")),
    ("data/refunds.json", "[]\n"),
];
const SHIPPING_SKILLS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/demo.rs"));
const SHIPPING_SETTINGS: &[(&str, &str)] = &[
    ("stagehost.toml", include_str!("shipping/stagehost.toml")),
    ("company.toml", include_str!("shipping/company.toml")),
];

/// Writes the example into `root`, and returns the files that it made. One that is there already is left alone.
pub fn write(root: &Path) -> io::Result<Vec<&'static str>> {
    write_new(root, &[SETTINGS_AND_DATA, SKILLS].concat())
}

/// Writes the schemas, state machines and settings that a project with records starts with.
pub fn write_records(root: &Path) -> io::Result<()> {
    write_new(root, RECORDS).map(drop)
}

/// Writes ship-a-change, with a template of just the two services that it needs.
pub fn write_shipping(root: &Path) -> io::Result<()> {
    write_new(root, &[SHIPPING_SETTINGS, SHIPPING_SKILLS].concat()).map(drop)
}

fn write_new(root: &Path, files: &[(&'static str, &str)]) -> io::Result<Vec<&'static str>> {
    let mut made = Vec::new();
    for (name, text) in files {
        let path = root.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(root))?;
        match std::fs::File::create_new(path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            file => made.push(file?.write_all(text.as_bytes()).map(|()| *name)?),
        }
    }
    Ok(made)
}
