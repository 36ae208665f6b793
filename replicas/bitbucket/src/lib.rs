//! A replica of Bitbucket Cloud: version 2.0 of its REST API, for one workspace.

/// The path of a route that belongs to a repository.
macro_rules! in_repository {
    ($($part:literal),*) => { concat!("/2.0/repositories/{workspace}/{repo_slug}", $($part),*) };
}

mod code;
mod comments;
mod filter;
mod import;
mod issues;
mod lists;
mod people;
mod pipelines;
mod pulls;
mod repositories;
mod seed;
mod statuses;
mod tools;
mod view;

use serde_json::{Value, json};
use stagehost_replica_kit::view::{Answer, Query, Section};
use stagehost_replica_kit::{self as kit, Error, Result, Tool, Vendor, git, records};

use people::{Level, User};
use repositories::Scope;

pub struct Bitbucket;

type Api = kit::Api<Bitbucket>;
type Call = kit::Call<Bitbucket>;
type Route = kit::Route<Bitbucket>;

impl Vendor for Bitbucket {
    type User = User;

    const ROUTES: &'static [&'static [Route]] = &[
        people::ROUTES,
        repositories::ROUTES,
        issues::ROUTES,
        comments::ROUTES,
        pulls::routes::ROUTES,
        pulls::merging::ROUTES,
        pipelines::ROUTES,
        statuses::ROUTES,
        code::restrictions::ROUTES,
        code::refs::ROUTES,
        code::commits::ROUTES,
        code::diffs::ROUTES,
        code::files::ROUTES,
    ];
    const TOOLS: &'static [Tool<Self>] = tools::ALL;
    const MAX_BODY_BYTES: usize = 8 << 20;
    const SECTIONS: &'static [Section] = &[Section::Tickets, Section::Changes, Section::Builds];

    fn user(actor: Option<&str>) -> Result<User> {
        let user = actor.map_or_else(User::first_administrator, User::find)?;
        user.ok_or_else(|| Error::new(401, format!("There is no user '{}'.", actor.unwrap_or("owner"))))
    }

    fn error_body(error: &Error) -> Value {
        let mut body = json!({ "type": "error", "error": { "message": error.message } });
        if let Some(field) = &error.field {
            body["error"]["fields"] = json!({ field: [error.message] });
        }
        body
    }

    fn error_message(body: &Value) -> Option<String> {
        body["error"]["message"].as_str().map(str::to_owned)
    }

    fn abridge(result: &mut Value) {
        match result {
            Value::Array(items) => items.iter_mut().for_each(Self::abridge),
            Value::Object(fields) => {
                if let Some(Value::Object(links)) = fields.get_mut("links") {
                    links.retain(|name, _| name == "html" || name == "clone");
                }
                fields.retain(|name, value| name != "links" || *value != json!({}));
                fields.values_mut().for_each(Self::abridge);
            }
            _ => {}
        }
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

    fn remote(call: &Call, path: &str, to_push: bool) -> Result<git::Remote> {
        let scope = Scope::at(call, path)?;
        scope.need(if to_push { Level::Write } else { Level::Read }, "push")?;
        Ok(git::Remote { repository: scope.repo.id.to_string(), head: format!("refs/heads/{}", scope.repo.main) })
    }

    fn push(call: &Call, path: &str, update: &git::Update) -> Result<()> {
        code::refs::push(&Scope::at(call, path)?, update)
    }
}

kit::export!(Bitbucket);

fn refusal(message: impl std::fmt::Display) -> Error {
    Error::new(400, message)
}

/// Text as Bitbucket holds it. It is not rendered here.
fn rendered(raw: &str) -> Value {
    json!({ "type": "rendered", "raw": raw, "markup": "markdown" })
}

fn links<'a>(all: impl IntoIterator<Item = (&'a str, String)>) -> Value {
    all.into_iter().map(|(name, href)| (name, json!({ "href": href }))).collect()
}
