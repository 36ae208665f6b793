//! What the host calls: the tools, and the operations whose names begin with `$`.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::api::settle;
use crate::exported::Exported;
use crate::git::{Repository, Update};
use crate::requests::Request;
use crate::{Api, Args, Error, Operation, Response, Result, Route, Vendor, params, parse, records, view};

/// Among an [`Operation`]'s arguments, those of its route.
const REQUEST: &str = "$request";
/// The host's limit. At twice that it could not even read the arguments, and would blame the replica.
const DEEPEST: usize = 64;

pub fn list<V: Vendor>() -> String {
    let declare = |name: &str, description: &str, params, only_reads: bool| {
        let effect = if only_reads { "read" } else { "write" };
        json!({ "name": name, "description": description, "inputSchema": params::schema(params), "effect": effect })
    };
    let of_routes = Route::<V>::all().filter_map(|route| {
        let mut tool = declare(route.name, route.description?, route.params, route.only_reads);
        if route.is_for_operators {
            tool["operatorOnly"] = true.into();
        }
        Some(tool)
    });
    let composed = V::TOOLS.iter().map(|tool| declare(tool.name, tool.description, tool.params, tool.only_reads));
    json!({ "version": 1, "kind": "replica", "tools": of_routes.chain(composed).collect::<Vec<_>>() }).to_string()
}

pub fn call<V: Vendor>(name: &str, arguments: &str) -> Result<String, String> {
    let arguments: Value = serde_json::from_str(arguments).map_err(|error| for_a_tool::<V>(error.into()))?;
    let answer = match name {
        "$seed" => V::seed(&arguments).map(|()| Value::Null).map_err(in_plain_words),
        "$import" => import::<V>(&arguments).map(|()| Value::Null).map_err(in_plain_words),
        "$refuse" => Ok(refuse::<V>(&arguments)),
        "$resolve" => resolve::<V>(&arguments).map_err(for_a_client::<V>),
        _ => match (Api::<V>::new().map_err(for_a_tool::<V>)?, name) {
            (api, "$fetch") => fetch(&api, &arguments).map_err(for_a_tool::<V>),
            (api, "$view") => view::show(&api, &arguments).map_err(for_a_tool::<V>),
            (api, "$push") => push(&api, &arguments),
            (api, _) if api.context.http.is_some() => serve(&api, arguments).map_err(for_a_client::<V>),
            (api, _) => call_tool(&api, name, arguments).map(as_a_result::<V>).map_err(for_a_tool::<V>),
        },
    };
    answer.map(|answer| answer.to_string())
}

fn call_tool<V: Vendor>(api: &Api<V>, name: &str, arguments: Value) -> Result<Response> {
    let check = |params| if api.context.guarded { check_exact(params, &arguments) } else { Ok(()) };
    if let Some(route) = Route::<V>::all().find(|route| route.name == name && route.description.is_some()) {
        check(route.params)?;
        return api.send(route, arguments, "");
    }
    let tool = V::TOOLS.iter().find(|tool| tool.name == name);
    let tool = tool.ok_or_else(|| Error::not_found(format!("This replica has no tool {name}.")))?;
    check(tool.params)?;
    (tool.run)(
        api,
        &Args(params::fit(tool.params, if let Value::Object(given) = arguments { given } else { Map::new() })?),
    )
}

fn as_a_result<V: Vendor>(response: Response) -> Value {
    let mut result = response.into_result();
    V::abridge(&mut result["result"]);
    result
}

fn resolve<V: Vendor>(request: &Value) -> Result<Value> {
    let (route, arguments) = parse::<Request>(request)?.resolve::<V>()?;
    let request = Args(arguments);
    let Operation { name, only_reads, arguments } = match V::operation(&request)? {
        Some(mut operation) => {
            operation.arguments.insert(REQUEST.into(), request.0.into());
            operation
        }
        None => Operation { name: route.name, only_reads: route.only_reads, arguments: request.0 },
    };
    let (effect, arguments) = (if only_reads { "read" } else { "write" }, Value::from(arguments));
    if depth(&arguments) > DEEPEST {
        return Err(Error::new(400, format!("The request nests more than {DEEPEST} levels deep. Flatten it.")));
    }
    Ok(json!({ "name": name, "route": route.id(), "effect": effect, "arguments": arguments }))
}

/// How many lists and objects are inside one another.
pub fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// The vendor's response for what the host has refused.
fn refuse<V: Vendor>(refusal: &Value) -> Value {
    let status = refusal["status"].as_u64().and_then(|status| status.try_into().ok()).unwrap_or(400);
    let error = Error::new(status, refusal["message"].as_str().unwrap_or_default());
    Response::json(status, V::error_body(&error)).into_http()
}

/// Refuses an argument that would be read as something other than what a guard has seen.
fn check_exact(params: params::Params, given: &Value) -> Result<()> {
    let given = given.as_object().cloned().unwrap_or_default();
    let fitted = params::fit(params, given.clone())?;
    match given.iter().find(|(name, value)| !value.is_null() && fitted.get(*name) != Some(value)) {
        None => Ok(()),
        Some((name, _)) => {
            let exact = fitted.get(name).map_or("leave it out".to_owned(), |value| format!("write it as {value}"));
            Err(Error::invalid(name, format!("This call is gated, so {name} has to be exact: {exact}.")))
        }
    }
}

fn serve<V: Vendor>(api: &Api<V>, mut arguments: Value) -> Result<Value> {
    let arguments = arguments.get_mut(REQUEST).map(Value::take).unwrap_or(arguments);
    let id = api.context.http.as_ref().and_then(|http| http.route.split_once(' '));
    let route = Route::<V>::all().find(|route| id == Some((route.method, route.path)));
    api.send(route.ok_or_else(|| Error::not_found("Not Found"))?, arguments, "").map(Response::into_http)
}

fn import<V: Vendor>(service: &Value) -> Result<()> {
    #[derive(Deserialize)]
    struct Service {
        relational: records::Tables,
        git: Option<Exported>,
    }
    let Service { relational, git } = parse(service)?;
    git.unwrap_or_default().import()?;
    V::import(&relational)
}

fn fetch<V: Vendor>(api: &Api<V>, asked: &Value) -> Result<Value> {
    let (call, path) = (api.begin("", Map::new())?, asked["path"].as_str().unwrap_or_default());
    Ok(json!({ "result": V::remote(&call, path, asked["push"] == true)? }))
}

/// A push of which nothing is accepted is an error, so that its objects are not kept.
fn push<V: Vendor>(api: &Api<V>, asked: &Value) -> Result<Value, String> {
    #[derive(Deserialize)]
    struct Push {
        path: String,
        updates: Vec<Update>,
        atomic: bool,
    }
    let Push { path, updates, atomic } = parse(asked).map_err(for_a_tool::<V>)?;
    let call = api.begin("", Map::new()).map_err(for_a_tool::<V>)?;
    let repository = Repository::named(V::remote(&call, &path, true).map_err(for_a_tool::<V>)?.repository);
    let apply = |update: &Update| match repository.find_ref(&update.name)?.map(|now| now.target) == update.old {
        true => V::push(&call, &path, update),
        false => Err(Error::conflict("the ref has moved since it was read: fetch first")),
    };
    let mut refused = Map::new();
    for update in &updates {
        match apply(update) {
            Err(error) if error.status >= 500 => return Err(for_a_tool::<V>(error)),
            outcome => refused.extend(outcome.err().map(|error| (update.name.clone(), error.message.into()))),
        }
    }
    let Some(message) = refused.values().next().filter(|_| atomic || refused.len() == updates.len()).cloned() else {
        return Ok(json!({ "result": { "refused": refused } }));
    };
    for update in updates {
        refused.entry(update.name).or_insert("another ref of this atomic push was refused".into());
    }
    let error = json!({ "type": "forbidden", "status": 403, "message": message });
    Err(json!({ "message": message, "body": { "error": error, "result": { "refused": refused } } }).to_string())
}

fn for_a_tool<V: Vendor>(error: Error) -> String {
    let error = settle::<V>(error);
    // By way of the vendor's body, so that the replica and the real service give the same words.
    let in_its_words = (!error.is_final && !error.breaks_schema).then(|| V::error_message(&V::error_body(&error)));
    let message = in_its_words.flatten().unwrap_or_else(|| error.message.clone());
    let body = match error.breaks_schema {
        true => json!({ "type": "invalid_arguments", "message": message }),
        false => json!({ "type": error.kind(), "status": error.status, "message": message }),
    };
    let retryable = matches!(error.status, 408 | 429 | 502..=504);
    json!({ "message": message, "retryable": retryable, "body": { "error": body } }).to_string()
}

fn for_a_client<V: Vendor>(error: Error) -> String {
    let error = settle::<V>(error);
    let mut body = Response::json(error.status, V::error_body(&error)).into_http();
    body["error"] = error.message.as_str().into();
    json!({ "message": error.message, "body": body }).to_string()
}

fn in_plain_words(error: Error) -> String {
    json!({ "message": error.message, "body": { "field": error.field } }).to_string()
}
