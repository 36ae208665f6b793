//! A replica of Jira Cloud. Versions 2 and 3 of its API are the same routes, and differ only in how they write text.

mod catalog;
mod edit;
mod fields;
mod import;
mod jql;
mod model;
mod paging;
mod routes;
mod search;
mod seed;
mod show;
mod site;
mod text;
mod tools;
mod view;

use std::fmt::Display;

use serde_json::{Value, json};
use stagehost_replica_kit::view::{Answer, Query, Section};
use stagehost_replica_kit::{self as kit, Error, Result, Tool, Vendor, records};

use model::User;

pub struct Jira;

type Call = kit::Call<Jira>;
type Route = kit::Route<Jira>;

/// The code of an error that Jira files under a field's name.
const OF_A_FIELD: &str = "field";

impl Vendor for Jira {
    type User = User;

    const ROUTES: &'static [&'static [Route]] = routes::ALL;
    const TOOLS: &'static [Tool<Self>] = tools::ALL;
    const ALIASES: &'static [(&'static str, &'static str)] = &[
        ("/rest/api/2/", "/rest/api/3/"),
        ("/rest/api/latest/", "/rest/api/3/"),
        ("/rest/agile/latest/", "/rest/agile/1.0/"),
    ];
    const MAX_BODY_BYTES: usize = 4 << 20;
    const SECTIONS: &'static [Section] = &[Section::Tickets];

    fn user(actor: Option<&str>) -> Result<User> {
        let user = actor.map_or_else(User::first_administrator, User::find)?.filter(|user| user.is_active);
        let name = actor.unwrap_or("owner");
        user.ok_or_else(|| Error::new(401, format!("Client must be authenticated: there is no active user '{name}'.")))
    }

    fn error_body(error: &Error) -> Value {
        match error.field.as_ref().filter(|_| error.code == OF_A_FIELD) {
            Some(field) => json!({ "errorMessages": [], "errors": { field: error.message } }),
            None => json!({ "errorMessages": [error.message], "errors": {} }),
        }
    }

    fn error_message(body: &Value) -> Option<String> {
        let general = body["errorMessages"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let of_fields = body["errors"].as_object().into_iter().flatten();
        let of_fields = of_fields.filter_map(|(field, message)| Some(format!("{field}: {}", message.as_str()?)));
        let messages: Vec<String> = general.map(str::to_owned).chain(of_fields).collect();
        (!messages.is_empty()).then(|| messages.join(" "))
    }

    fn view(api: &kit::Api<Self>, query: &Query) -> Result<Answer> {
        view::show(api, query)
    }

    fn seed(seed: &Value) -> Result<()> {
        seed::plant(seed)
    }

    fn import(tables: &records::Tables) -> Result<()> {
        import::read(tables)
    }
}

kit::export!(Jira);

/// A refusal that Jira lists in `errorMessages`.
fn bad_request(message: impl Display) -> Error {
    Error::new(400, message)
}

/// A refusal that Jira lists in `errors`.
fn bad_field(field: &str, message: impl Display) -> Error {
    Error::invalid(field, message).with_code(OF_A_FIELD)
}
