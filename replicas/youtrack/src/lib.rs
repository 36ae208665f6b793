//! A replica of YouTrack: its REST API with `fields`, its search queries and its commands.

mod catalog;
mod command;
mod entity;
mod fields;
mod import;
mod issue;
mod model;
mod query;
mod routes;
mod seed;
mod tools;
mod view;

use serde_json::{Value, json};
use stagehost_replica_kit::view::{Answer, Query, Section};
use stagehost_replica_kit::{self as kit, Error, Result, Tool, Vendor, records};

use model::User;

pub struct YouTrack;

type Api = kit::Api<YouTrack>;
type Call = kit::Call<YouTrack>;
type Route = kit::Route<YouTrack>;

impl Vendor for YouTrack {
    type User = User;

    const ROUTES: &'static [&'static [Route]] = routes::ALL;
    const TOOLS: &'static [Tool<Self>] = tools::ALL;
    const PREFIXES: &'static [&'static str] = &["/youtrack"];
    const MAX_BODY_BYTES: usize = 1 << 20;
    const SECTIONS: &'static [Section] = &[Section::Tickets];

    fn user(actor: Option<&str>) -> Result<User> {
        let user = actor.map_or_else(User::first_administrator, User::find)?;
        user.ok_or_else(|| Error::new(401, format!("There is no user '{}'.", actor.unwrap_or("owner"))))
    }

    fn error_body(error: &Error) -> Value {
        let kind = match error.status {
            _ if error.code == query::INVALID => query::INVALID,
            401 => "Unauthorized",
            403 => "Forbidden",
            404 => "Not Found",
            429 => "Too Many Requests",
            500.. => "server_error",
            _ => "bad_request",
        };
        json!({ "error": kind, "error_description": error.message })
    }

    fn error_message(body: &Value) -> Option<String> {
        body["error_description"].as_str().or(body["error"].as_str()).map(str::to_owned)
    }

    fn seed(seed: &Value) -> Result<()> {
        seed::plant(seed)
    }

    fn import(tables: &records::Tables) -> Result<()> {
        import::read(tables)
    }

    fn view(api: &Api, query: &Query) -> Result<Answer> {
        view::show(api, query)
    }
}

kit::export!(YouTrack);

/// Whether two names are the same but for letter case.
fn same(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.trim().to_lowercase()
}

fn missing(id: &str) -> Error {
    Error::not_found(format!("Entity with id {id} not found"))
}
