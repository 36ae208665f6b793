//! Files whose names are nearly ours. Windows and macOS find `Stagehost.toml`, and Linux would silently go without.

use std::path::Path;

use stagehost_process::Problem;

/// A warning if there is no `wanted`, but the same name in another letter case, or with the `.txt` that editors add.
pub(super) fn find(root: &Path, wanted: &str) -> Option<Problem> {
    if root.join(wanted).exists() {
        return None;
    }
    let mut found = Vec::new();
    for part in wanted.split('/') {
        let is_like = |name: &String| name.strip_suffix(".txt").unwrap_or(name).eq_ignore_ascii_case(part);
        let entries = std::fs::read_dir(root.join(found.join("/"))).ok()?.flatten();
        found.push(entries.filter_map(|entry| entry.file_name().into_string().ok()).find(is_like)?);
    }
    let (found, why) = (found.join("/"), format!("it is not read, since its name is not exactly {wanted}"));
    (found != wanted).then(|| Problem::warning(&found, 1, why, format!("Rename it to {wanted}.")))
}
