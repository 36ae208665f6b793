//! A replica of GitLab: version 4 of its REST API, and tools over it.

#![recursion_limit = "256"]

/// The path of a route that belongs to a project.
macro_rules! in_project {
    ($($part:literal),*) => { concat!("/api/v4/projects/{project}", $($part),*) };
}

/// The path of a route that belongs to a merge request.
macro_rules! in_merge_request {
    ($($part:literal),*) => { in_project!("/merge_requests/{merge_request_iid}" $(, $part)*) };
}

mod ci;
mod import;
mod issues;
mod labels;
mod lists;
mod merge_requests;
mod projects;
mod releases;
mod repository;
mod scope;
mod seed;
mod settings;
mod topics;
mod users;
mod view;

use serde_json::{Value, json};
use stagehost_replica_kit::view::{Answer, Query, Section};
use stagehost_replica_kit::{self as kit, Error, Result, Vendor, git, records};

use crate::scope::{Level, Scope};

pub struct GitLab;

type Call = kit::Call<GitLab>;
type Route = kit::Route<GitLab>;
type Tool = kit::Tool<GitLab>;

impl Vendor for GitLab {
    type User = users::User;

    const ROUTES: &'static [&'static [Route]] = &[
        users::ROUTES,
        projects::ROUTES,
        settings::ROUTES,
        labels::ROUTES,
        issues::ROUTES,
        topics::notes::ROUTES,
        topics::discussions::ROUTES,
        repository::files::ROUTES,
        repository::commits::ROUTES,
        repository::branches::ROUTES,
        repository::protection::ROUTES,
        repository::tags::ROUTES,
        merge_requests::routes::ROUTES,
        merge_requests::changes::ROUTES,
        merge_requests::approvals::ROUTES,
        merge_requests::merging::ROUTES,
        ci::pipelines::ROUTES,
        ci::jobs::ROUTES,
        ci::verdicts::ROUTES,
        releases::ROUTES,
    ];
    const TOOLS: &'static [Tool] = &[issues::SEARCH, repository::files::READ_RAW];
    const MAX_BODY_BYTES: usize = 8 << 20;
    const SECTIONS: &'static [Section] = &[Section::Tickets, Section::Changes, Section::Builds];

    fn user(actor: Option<&str>) -> Result<Self::User> {
        users::acting_as(actor)
    }

    fn error_body(error: &Error) -> Value {
        match (&error.field, error.code) {
            (Some(field), "too_long") => {
                json!({ "message": { field: [error.message.trim_start_matches(field.as_str()).trim()] } })
            }
            // GitLab says `error` for a parameter that does not fit, and `message` for all else.
            (Some(_), _) => json!({ "error": error.message, "message": error.message }),
            (None, _) => json!({ "message": error.message }),
        }
    }

    fn error_message(body: &Value) -> Option<String> {
        ["message", "error_description", "error"].into_iter().find_map(|key| body.get(key)).map(in_words)
    }

    fn view(api: &kit::Api<Self>, query: &Query) -> Result<Answer> {
        view::show(api, query)
    }

    fn seed(seed: &Value) -> Result<()> {
        seed::plant(kit::parse(seed)?)
    }

    fn import(tables: &records::Tables) -> Result<()> {
        import::all(tables)
    }

    fn remote(call: &Call, path: &str, to_push: bool) -> Result<git::Remote> {
        let scope = Scope::at(call, path)?;
        if to_push { scope.need(Level::DEVELOPER, "push code") } else { scope.need_code() }?;
        let head = format!("refs/heads/{}", scope.project.default_branch);
        Ok(git::Remote { repository: scope.project.id.to_string(), head })
    }

    fn push(call: &Call, path: &str, update: &git::Update) -> Result<()> {
        repository::moves::push(&Scope::at(call, path)?, update)
    }
}

kit::export!(GitLab);

/// A message is text, a list of them, or a list for each field.
fn in_words(message: &Value) -> String {
    match message {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(in_words).collect::<Vec<_>>().join("; "),
        Value::Object(fields) => {
            fields.iter().map(|(field, said)| format!("{field} {}", in_words(said))).collect::<Vec<_>>().join("; ")
        }
        other => other.to_string(),
    }
}

fn missing(what: &str) -> Error {
    Error::not_found(format!("404 {what} Not Found"))
}

fn refused(message: impl std::fmt::Display) -> Error {
    Error::new(400, message)
}

/// The fields of both objects.
fn joined(mut object: Value, more: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (object.as_object_mut(), more) {
        fields.extend(more);
    }
    object
}

fn sha256(bytes: impl AsRef<[u8]>) -> String {
    use sha2::Digest;
    sha2::Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
