//! Gathers the components in `connectors/`, each with its grants.

use std::path::Path;

use stagehost_process::Problem;
use stagehost_sandbox::grants::Grants;

use super::files_under;
use super::text::{read_bytes, read_toml};

pub(crate) const CONNECTORS: &str = "connectors";
const MAX_COMPONENT_BYTES: u64 = 128 << 20;

pub(crate) struct DropIn {
    /// From the project.
    pub file: String,
    pub wasm: Vec<u8>,
    pub grants: Grants,
}

pub(super) fn read(root: &Path, problems: &mut Vec<Problem>) -> Vec<(String, Option<DropIn>)> {
    let folder = root.join(CONNECTORS);
    let is_a_component = |path: &Path| {
        path.parent() == Some(&folder) && path.extension().is_some_and(|it| it.eq_ignore_ascii_case("wasm"))
    };
    let read_one = |path: std::path::PathBuf| {
        let name = path.file_stem()?.to_string_lossy().into_owned();
        let file = format!("{CONNECTORS}/{}", path.file_name()?.to_string_lossy());
        let grants = read_toml(root, &format!("{CONNECTORS}/{name}.toml"));
        match grants.and_then(|grants| Ok((read_bytes(root, &file, MAX_COMPONENT_BYTES)?, grants))) {
            Ok((wasm, grants)) => Some((name, Some(DropIn { file, wasm: wasm?, grants }))),
            Err(problem) => {
                problems.push(problem);
                Some((name, None))
            }
        }
    };
    files_under(&folder).filter(|path| is_a_component(path)).filter_map(read_one).collect()
}
