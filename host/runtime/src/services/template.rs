//! Templates: the services that an environment starts with, and their seeds.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use stagehost_process::Problem;
use stagehost_process::names::did_you_mean;
use toml::Spanned;

use super::{Live, Seed, Service};
use crate::project::{line_at, parse_toml, read_text};

macro_rules! built_in {
    ($($id:literal),*) => { &[$(($id, include_str!(concat!("../../../../replicas/templates/", $id, ".toml")))),*] };
}

pub(crate) const BUILT_IN: &[(&str, &str)] = built_in!(
    "aabench_gitlab_jira",
    "bitbucket_default",
    "github_default",
    "gitlab_default",
    "jira_default",
    "linear_default",
    "software_company_default",
    "youtrack_default"
);

pub(crate) const MAX_SERVICES: usize = 64;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(alias = "environment")]
    template: Option<Heading>,
    services: Vec<Spanned<Entry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Heading {
    #[serde(rename = "id")]
    _id: Option<Id>,
    #[serde(rename = "name")]
    _name: Option<String>,
    #[serde(rename = "version")]
    _version: Option<String>,
    /// Each begins with the plugin whose tools it offers, as `github_rest_v3` does. With none, all are offered.
    #[serde(default)]
    mcp_surfaces: Vec<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    instance_id: Id,
    plugin: Id,
    #[serde(rename = "version")]
    _version: Option<String>,
    #[serde(default)]
    mode: Mode,
    seed: Option<toml::Table>,
    url: Option<String>,
    secret: Option<String>,
    user: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Mode {
    #[default]
    Replica,
    Live,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Id(String);

/// The services of a built-in template, or of a file whose path starts at `folder`.
pub(crate) fn read(folder: &Path, id_or_file: &str) -> Result<Vec<Service>, Problem> {
    let built_in = BUILT_IN.iter().find(|(id, _)| id.eq_ignore_ascii_case(&id_or_file.trim().replace('-', "_")));
    let text = built_in.map_or_else(|| read_text(folder, id_or_file), |(_, text)| Ok(Some((*text).to_owned())))?;
    let Some(text) = text else {
        let ids = BUILT_IN.iter().map(|(id, _)| *id);
        let fix = format!(
            "Name a file, or one of {}.{}",
            Vec::from_iter(ids.clone()).join(", "),
            did_you_mean(id_or_file, ids)
        );
        return Err(Problem::error(id_or_file, 1, "there is no such template", fix));
    };
    parse(id_or_file, &text)
}

/// A warning if the template that the settings name has a service that `default`, made earlier, lacks.
pub(crate) fn unapplied(root: &Path, named: &str, services: &[Service]) -> Option<Problem> {
    let lacking = read(root, named).ok()?.into_iter().find(|wanted| services.iter().all(|it| it.id != wanted.id))?;
    let message = format!("the environment default was made before its template had the service {}", lacking.id);
    Some(Problem::warning(
        named,
        1,
        message,
        "To start it anew and lose its state, run `stagehost env delete default`.",
    ))
}

pub(crate) fn parse(file: &str, text: &str) -> Result<Vec<Service>, Problem> {
    let fix = "Correct that line; docs/environments.md has the keys.";
    let File { template, services: entries } =
        parse_toml(file, text).map_err(|problem| Problem { fix: fix.into(), ..problem })?;
    let wrong =
        |position: usize, message: String| Problem::error(file, line_at(text.as_bytes(), position), message, fix);
    if !(1..=MAX_SERVICES).contains(&entries.len()) {
        return Err(wrong(0, format!("a template has 1 to {MAX_SERVICES} [[services]]")));
    }
    let surfaces = template.map(|heading| heading.mcp_surfaces).unwrap_or_default();
    let (mut services, whole) = (Vec::<Service>::new(), Arc::<str>::from(text));
    for entry in entries {
        let (position, Entry { instance_id: Id(id), plugin: Id(plugin), mode, seed, url, secret, user, .. }) =
            (entry.span().start, entry.into_inner());
        if services.iter().any(|earlier| earlier.id == id) {
            return Err(wrong(position, format!("another service has the instance_id \"{id}\"")));
        }
        let origin = format!("{file}:{}", line_at(text.as_bytes(), position));
        let (seed, live) = match (mode, seed, url) {
            (Mode::Replica, Some(seed), None) if secret.is_none() && user.is_none() => {
                let (input, text) = (to_json(seed.into()), Some(whole.clone()));
                (Some(Seed { operation: "$seed".into(), input, origin, text }), None)
            }
            (Mode::Live, None, Some(url)) => {
                (None, Some(Live::new(url, secret, user).map_err(|why| wrong(position, why))?))
            }
            _ => return Err(wrong(position, "a service has either a seed, or mode = \"live\" and a url".into())),
        };
        let is_offered = surfaces.is_empty() || surfaces.iter().any(|surface| is_of(surface.get_ref(), &plugin));
        services.push(Service { id, plugin, is_offered, live, seed });
    }
    match surfaces.iter().find(|surface| !services.iter().any(|service| is_of(surface.get_ref(), &service.plugin))) {
        Some(stray) => Err(wrong(stray.span().start, format!("no service has the surface \"{}\"", stray.get_ref()))),
        None => Ok(services),
    }
}

/// A date becomes text, as it would be if it had been quoted.
fn to_json(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(value) => value.into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(to_json).collect(),
        toml::Value::Table(keys) => keys.into_iter().map(|(key, value)| (key, to_json(value))).collect(),
    }
}

/// Whether a surface, such as `github_rest_v3`, is a plugin's.
pub(crate) fn is_of(surface: &str, plugin: &str) -> bool {
    surface.strip_prefix(plugin).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
}

pub(crate) fn checked_id(id: String) -> Result<String, String> {
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || "_-".contains(letter);
    match id.len() <= 63 && id.starts_with(|first: char| first.is_ascii_lowercase()) && id.chars().all(is_plain) {
        true => Ok(id),
        false => Err(format!("\"{id}\" is not an id: a lower-case letter, and up to 62 more, digits, _ or -")),
    }
}

impl TryFrom<String> for Id {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        checked_id(id).map(Self)
    }
}
