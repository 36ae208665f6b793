//! The OpenAPI document, and who the caller is.

use serde_json::{Map, Value, json};

use super::TABLE;
use super::request::Call;
use super::route::{Needs, Nothing, Outcome, Route, Takes, answer};
use crate::auth::Proof;

const FAILURES: [(&str, &str); 7] = [
    ("400", "An argument is wrong."),
    ("401", "The token is missing, wrong, expired or revoked."),
    ("403", "The token is of a lesser kind, or for another tenant or environment."),
    ("404", "What the request names is not there."),
    ("429", "The tenant is over a quota. Retry-After says when to try again."),
    ("503", "The database cannot be reached, or the server is stopping. Retry-After says when to try again."),
    ("default", "Any other failure, such as 409 for a request that the state does not allow."),
];

pub(super) fn routes() -> Vec<Route> {
    let routes = [
        Route::new("GET /openapi.json", "getOpenApi", |_, Nothing {}| answer(document()))
            .about("Describe this API", "This document."),
        Route::new("GET /me", "getCaller", caller)
            .about("Say who the caller is", "`kind`, what it is for, the token's `id` and `expires`, and `isAdmin`."),
    ];
    routes.map(|route| route.needs(Needs::Anyone).unmetered()).into()
}

fn caller(call: &Call, _: Nothing) -> Outcome {
    let mut described =
        if let Proof::Token(token) = &call.caller.proof { json!(token) } else { json!(call.caller.access) };
    described["isAdmin"] = Needs::Admin.check(&call.caller).is_ok().into();
    answer(described)
}

fn document() -> Value {
    let mut paths = json!({});
    for (tag, route) in TABLE.iter().flat_map(|(tag, routes)| routes.iter().map(move |route| (tag, route))) {
        paths[&route.path][route.method.as_str().to_lowercase()] = operation(tag, route);
    }
    let failure = json!({
        "type": "object",
        "required": ["error", "message"],
        "properties": { "error": { "type": "string" }, "message": { "type": "string" }, "details": {} },
    });
    let content = json!({ "application/json": { "schema": { "$ref": "#/components/schemas/Failure" } } });
    let responses: Map<_, _> = FAILURES
        .iter()
        .map(|(status, meaning)| ((*status).to_owned(), json!({ "description": meaning, "content": content })))
        .collect();
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Stagehost admin API", "version": env!("CARGO_PKG_VERSION") },
        "security": [{ "token": [] }],
        "paths": paths,
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            "schemas": { "Failure": failure },
            "responses": responses,
        },
    })
}

fn operation(tag: &str, route: &Route) -> Value {
    let is_in_the_path = |name: &str| route.path.contains(&format!("{{{name}}}"));
    let is_required = |name: &str| route.schema["required"].as_array().is_some_and(|all| all.contains(&name.into()));
    let parameter = |name: &str, schema: &Value| {
        let (place, required) = if is_in_the_path(name) { ("path", true) } else { ("query", is_required(name)) };
        let description = schema["description"].as_str().unwrap_or_default();
        json!({ "name": name, "in": place, "required": required, "description": description, "schema": schema })
    };
    let text = |description| json!({ "type": "string", "description": description });
    let mut parameters = Vec::new();
    if is_in_the_path("tenant") {
        parameters.push(parameter("tenant", &text("The tenant's name.")));
    } else if route.needs != Needs::Operator && tag != "About" {
        parameters
            .push(parameter("tenant", &text("By default the token's own, or for an operator the local project.")));
    }
    parameters.extend(is_in_the_path("env").then(|| parameter("env", &text("The environment's or snapshot's name."))));
    let mut fields = Map::new();
    for (name, schema) in route.schema["properties"].as_object().into_iter().flatten() {
        match route.body {
            Takes::Arguments if !is_in_the_path(name) => drop(fields.insert(name.clone(), schema.clone())),
            Takes::Argument(own) if own == name => {}
            _ => parameters.push(parameter(name, schema)),
        }
    }
    let success = match route.gives_lines {
        true => json!({ "application/x-ndjson": { "schema": { "type": "string" } } }),
        false => json!({ "application/json": { "schema": {} } }),
    };
    let mut responses = json!({ route.status.as_str(): { "description": route.answer, "content": success } });
    for (status, _) in FAILURES {
        responses[status] = json!({ "$ref": format!("#/components/responses/{status}") });
    }
    let mut operation = json!({
        "operationId": route.id,
        "summary": route.summary,
        "tags": [tag],
        "x-token-kinds": route.needs.kinds(),
        "parameters": parameters,
        "responses": responses,
    });
    let required: Vec<_> = fields.keys().filter(|name| is_required(name)).collect();
    let (kind, schema, is_needed) = match route.body {
        Takes::Arguments if !fields.is_empty() => {
            let schema = json!({ "type": "object", "properties": fields, "required": required });
            ("application/json", schema, !required.is_empty())
        }
        Takes::Argument(name) => ("application/json", route.schema["properties"][name].clone(), is_required(name)),
        Takes::File => ("application/octet-stream", json!({ "type": "string", "format": "binary" }), true),
        _ => return operation,
    };
    operation["requestBody"] = json!({ "required": is_needed, "content": { kind: { "schema": schema } } });
    operation
}
