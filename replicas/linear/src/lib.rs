//! A replica of Linear: one GraphQL endpoint over generic records, and tools that are queries to it.

mod changes;
mod entity;
mod graph;
mod import;
mod seed;
mod tools;
mod view;

use serde_json::{Value, json};
use stagehost_replica_kit::view::{Answer, Query, Section};
use stagehost_replica_kit::{self as kit, Args, Error, Operation, Param, Result, Route, Tool, Vendor, records};

use entity::{Entity, Kind};

pub struct Linear;

type Api = kit::Api<Linear>;
type Call = kit::Call<Linear>;

const REQUEST: &[Param] = &[
    Param::text("query").required().at_most(100_000),
    Param::object("variables"),
    Param::text("operationName"),
    // What clients put here is advice to a server, which may ignore it.
    Param::object("extensions"),
];

impl Vendor for Linear {
    type User = Entity;

    const ROUTES: &'static [&'static [Route<Self>]] =
        &[&[Route::post("graphql", "/graphql", &[REQUEST], graph::serve)]];
    const TOOLS: &'static [Tool<Self>] = tools::ALL;
    // An API key is sent bare.
    const TOKEN_PREFIX: &'static str = "";
    const MAX_BODY_BYTES: usize = 1 << 20;
    const SECTIONS: &'static [Section] = &[Section::Tickets];

    fn user(actor: Option<&str>) -> Result<Entity> {
        let user = match actor {
            Some(name) => Entity::find(Kind::User, name)?,
            None => Entity::first(Entity::all(Kind::User), |user| user.get("admin") == true)?,
        };
        let unknown = || format!("Authentication required: there is no active user '{}'.", actor.unwrap_or("owner"));
        user.filter(|user| user.get("active") == true).ok_or_else(|| Error::new(401, unknown()))
    }

    fn operation(request: &Args) -> Result<Option<Operation>> {
        graph::operation(request).map(Some)
    }

    fn error_body(error: &Error) -> Value {
        let (kind, code) = match error.status {
            401 => ("authentication error", "AUTHENTICATION_ERROR"),
            403 => ("forbidden", "FORBIDDEN"),
            429 => ("ratelimited", "RATELIMITED"),
            500.. => ("internal error", "INTERNAL_SERVER_ERROR"),
            graph::FAILED_IN_A_FIELD => ("invalid input", "INPUT_ERROR"),
            _ => ("graphql error", "GRAPHQL_VALIDATION_FAILED"),
        };
        let more = json!({ "type": kind, "code": code, "userError": error.status < 500, "userPresentableMessage": error.message });
        let mut body = json!({ "errors": [{ "message": error.message, "extensions": more }] });
        if error.status == graph::FAILED_IN_A_FIELD {
            body["data"] = Value::Null;
        }
        body
    }

    fn error_message(body: &Value) -> Option<String> {
        body["errors"][0]["message"].as_str().map(str::to_owned)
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

kit::export!(Linear);

fn refusal(message: impl std::fmt::Display) -> Error {
    Error::new(400, message)
}
