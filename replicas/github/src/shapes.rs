//! The parts that GitHub's replies are made of.

use serde_json::{Map, Value, json};
use stagehost_replica_kit::{Response, Time, encode};

use crate::Call;

/// What links start with.
#[derive(Clone, Default)]
pub struct Links {
    /// With `/api/v3`, if the client came that way.
    pub api: String,
    pub web: String,
}

impl Links {
    pub fn of(call: &Call) -> Self {
        Self { api: format!("{}{}", call.base, call.prefix()), web: call.base.clone() }
    }
}

/// The fields of both objects.
pub fn join(mut object: Value, more: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (object.as_object_mut(), more) {
        fields.extend(more);
    }
    object
}

/// A field `NAME_url` for each name, with the link to its path under `root`.
pub fn links(root: &str, paths: &[(&str, &str)]) -> Value {
    paths
        .iter()
        .map(|(name, path)| (format!("{name}_url"), format!("{root}{path}").into()))
        .collect::<Map<_, _>>()
        .into()
}

/// A path or a branch as part of a URL, with its slashes kept.
pub fn in_url(path: &str) -> String {
    path.split('/').map(encode).collect::<Vec<_>>().join("/")
}

pub fn time(time: impl Into<Option<Time>>) -> Value {
    time.into().map(Time::to_the_second).into()
}

/// A page in the envelope that GitHub's newer lists have.
pub fn counted(page: Response, name: &str, total: Option<usize>) -> Response {
    page.map(|items| json!({ "total_count": total, name: items }))
}

/// Each user and repository carries dozens of links that are of no use to an agent, and are most of a list's bytes.
pub fn drop_link_templates(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_link_templates),
        Value::Object(fields) => {
            if fields.contains_key("gists_url") || fields.contains_key("forks_url") {
                fields.retain(|name, _| !name.ends_with("_url") || name == "html_url" || name == "clone_url");
            }
            fields.values_mut().for_each(drop_link_templates);
        }
        _ => {}
    }
}
