//! Paths in a grants file. One that would quietly match nothing is refused, since a `deny` might rest on it.

use serde::de::Error;
use serde::{Deserialize, Deserializer};

pub(super) fn list<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let paths = Vec::<String>::deserialize(deserializer)?;
    match paths.iter().find(|path| path.is_empty() || path.contains('*') || path.split('/').next() == Some("~")) {
        Some(path) => Err(D::Error::custom(format!(
            "\"{path}\" is not a path such as \"data\", \".\" or \"/srv/files\". It may have no * and no ~"
        ))),
        None => Ok(paths),
    }
}
