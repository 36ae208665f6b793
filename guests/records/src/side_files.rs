//! Files that are not records: notes that tools keep in JSON, and what they make of records.

use records_core::{Error, Records, Result};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use stagehost_sdk::files;

const VERSION: u64 = 1;

/// A file's text without a byte order mark, and with plain line ends.
pub fn read_text(path: &str) -> Result<Option<String>> {
    Ok(records_core::read_text(path)?.map(|text| text.trim_start_matches('\u{feff}').replace("\r\n", "\n")))
}

/// The object in a JSON file, which is an empty one if there is no file.
pub fn read_json(path: &str) -> Result<Value> {
    let Some(text) = read_text(path)?.filter(|text| !text.trim().is_empty()) else { return Ok(json!({})) };
    let unusable = |why: String| Error::new(format!("{path} cannot be used: {why}. Mend or delete it."));
    match serde_json::from_str::<Value>(&text).map_err(|error| unusable(error.to_string()))? {
        value if value["version"].as_u64() > Some(VERSION) => Err(unusable("a later Stagehost wrote it".into())),
        value if value.is_object() => Ok(value),
        _ => Err(unusable("it is not a JSON object".into())),
    }
}

/// As [`read_json`], with an object under `key`.
pub fn read_table(path: &str, key: &str) -> Result<Value> {
    let mut file = read_json(path)?;
    match &file[key] {
        Value::Null => file[key] = json!({}),
        Value::Object(_) => {}
        _ => return Err(Error::new(format!("{path} cannot be used: `{key}` is not an object. Mend or delete it."))),
    }
    Ok(file)
}

pub fn write_json(records: &mut Records, path: &str, mut object: Value) -> Result<()> {
    if object["version"].is_null() {
        object["version"] = VERSION.into();
    }
    records.write_file(path, format!("{object:#}\n").as_bytes())
}

/// A caller's path in its plain form, if it stays in the project.
pub fn inside(argument: &str, path: &str) -> Result<String> {
    let parts: Vec<_> = path.trim().split('/').filter(|part| !["", "."].contains(part)).collect();
    let is_odd = path.contains(|it: char| it.is_control() || "\\:".contains(it));
    if is_odd || path.trim().starts_with('/') || parts.is_empty() || parts.contains(&"..") {
        return Err(Error::new(format!("`{argument}` must be a path inside the project's root, without `..`: {path}")));
    }
    Ok(parts.join("/"))
}

/// Where a tool may put what it makes. Among the records, a file could stand in for one that a gate protects.
pub fn output_path(argument: &str, path: &str, endings: &[&str]) -> Result<String> {
    let path = inside(argument, path)?;
    let lower = path.to_lowercase();
    if lower.split('/').next().is_some_and(|folder| folder.trim_end_matches(['.', ' ']) == "context") {
        return Err(Error::new(format!(
            "`{argument}` is under context/, which is for records. Choose another folder."
        )));
    }
    if !endings.iter().any(|ending| lower.ends_with(ending)) {
        return Err(Error::new(format!("`{argument}` must end in {}: {path}", endings.join(" or "))));
    }
    Ok(path)
}

/// The paths of the files under `folder`, from there, in order.
pub fn files_under(folder: &str) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for entry in files::entries(folder)? {
        match entry.is_folder() {
            true => {
                let inner = files_under(&format!("{folder}/{}", entry.name))?;
                paths.extend(inner.iter().map(|path| format!("{}/{path}", entry.name)));
            }
            false => paths.push(entry.name),
        }
    }
    Ok(paths)
}

pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
