//! The connector's tools. Each is a function from a struct, whose schema is derived, to anything that serialises.

use std::env;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use stagehost_sdk::http::Request;
use stagehost_sdk::{Error, Result, store};

// A tool's effect is `read`, `write`, or `idempotent` if doing it twice is the same as once.
stagehost_sdk::export! {
    connector {
        read "greet" => greet, "Greets someone by name.";
        write "count-visit" => count_visit, "Counts a visit to a page and returns the total.";
        read "get-item" => get_item, "Fetches an item from the example API.";
    }
}

#[derive(Deserialize, JsonSchema)]
struct Person {
    /// Who to greet.
    name: String,
}

fn greet(Person { name }: Person) -> Result<Value> {
    match name.trim() {
        "" => Err(Error::new("The argument `name` is blank. Say who to greet.")),
        name => Ok(json!({ "greeting": format!("Hello, {name}!") })),
    }
}

#[derive(Deserialize, JsonSchema)]
struct Visit {
    /// The page that was visited.
    page: String,
}

/// Each call starts from a fresh instance, so what must last goes in the store.
fn count_visit(Visit { page }: Visit) -> Result<Value> {
    let key = format!("visits/{page}");
    let visits: u64 = store::get_json(&key)?.unwrap_or(0) + 1;
    store::put_json(&key, &visits)?;
    Ok(json!({ "visits": visits }))
}

#[derive(Deserialize, JsonSchema)]
struct Item {
    /// The item's number.
    number: u64,
}

fn get_item(Item { number }: Item) -> Result<Value> {
    let response = Request::get(format!("{}/items/{number}", variable("EXAMPLE_API_URL")?))
        .bearer(&variable("EXAMPLE_API_TOKEN")?)
        .send()?;
    if response.is_success() {
        return response.json();
    }
    let message = format!("The example API answered {}.", response.status);
    Err(if response.is_transient() { Error::retryable(message) } else { Error::new(message) })
}

fn variable(name: &str) -> Result<String> {
    env::var(name).map_err(|_| Error::new(format!("{name} has no value. Grant it, and set it in the project's .env.")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn greets_by_name() {
        assert_eq!(greet(Person { name: " Ada ".into() }), Ok(json!({ "greeting": "Hello, Ada!" })));
    }

    #[test]
    fn a_blank_name_is_refused() {
        assert!(greet(Person { name: " ".into() }).unwrap_err().message.contains("blank"));
    }
}
