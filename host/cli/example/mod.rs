//! The projects that `init` starts with and `demo` runs.

use std::io;
use std::path::Path;

use stagehost_runtime::disk;

/// Is there from before the first file until after the last.
const UNFINISHED: &str = ".init-is-unfinished";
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

/// Whether one of these was cut short in `root`. Writing it again finishes it.
pub fn is_unfinished(root: &Path) -> bool {
    root.join(UNFINISHED).exists()
}

fn write_new(root: &Path, files: &[(&'static str, &str)]) -> io::Result<Vec<&'static str>> {
    let mut made = Vec::new();
    for (name, text) in [&[(UNFINISHED, "")], files].concat() {
        match disk::make_file(&root.join(name), text.as_bytes(), 0o666) {
            Err(error)
                if error.kind() == io::ErrorKind::AlreadyExists && root.join(name).symlink_metadata().is_ok() => {}
            outcome => made.extend(outcome.map(|()| (name != UNFINISHED).then_some(name))?),
        }
    }
    std::fs::remove_file(root.join(UNFINISHED)).map(|()| made)
}
