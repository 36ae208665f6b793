//! The service as a tool reaches it: the replica's own routes, or the real thing.

use std::marker::PhantomData;

use serde::Deserialize;
use serde_json::{Map, Value};
use stagehost_sdk::http::Request;

use crate::params::{self, Place};
use crate::{Args, Body, Call, Error, Response, Result, Route, Vendor, git, paths};

/// The actor who has every role.
const OWNER: &str = "owner";

pub struct Api<V: Vendor> {
    pub(crate) context: Context,
    vendor: PhantomData<V>,
}

/// What the host says of a call.
#[derive(Deserialize)]
pub(crate) struct Context {
    actor: String,
    service: Service,
    /// An open slice has unlocked the call, for these arguments.
    #[serde(default)]
    pub guarded: bool,
    /// Only if the call came as an HTTP request.
    pub http: Option<Http>,
}

#[derive(Deserialize)]
struct Service {
    base: String,
    live: Option<Live>,
}

#[derive(Deserialize)]
struct Live {
    url: String,
    secret: Option<String>,
    /// With one, the secret is its password.
    user: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Http {
    pub route: String,
    base: String,
    path: String,
    query: String,
    accept: String,
}

impl<V: Vendor> Api<V> {
    pub(crate) fn new() -> Result<Self> {
        Ok(Self { context: stagehost_sdk::context::get_as()?, vendor: PhantomData })
    }

    /// Calls the route of this name. An answer of 400 or more is an error.
    pub fn call(&self, route: &str, arguments: Value) -> Result<Response> {
        self.call_accepting(route, arguments, "")
    }

    /// As `call`, with an `Accept` header.
    pub fn call_accepting(&self, route: &str, arguments: Value, accept: &str) -> Result<Response> {
        let found = Route::<V>::all().find(|it| it.name == route);
        self.send(found.ok_or_else(|| Error::new(500, format!("There is no route {route}.")))?, arguments, accept)
    }

    /// The body of what `call` answers.
    pub fn value(&self, route: &str, arguments: Value) -> Result<Value> {
        self.call(route, arguments).map(Response::into_value)
    }

    pub(crate) fn send(&self, route: &'static Route<V>, arguments: Value, accept: &str) -> Result<Response> {
        let arguments =
            params::fit(route.params, if let Value::Object(given) = arguments { given } else { Map::new() })?;
        let Some(live) = &self.context.service.live else {
            let mut call = self.begin(route.path, arguments).map_err(settle::<V>)?;
            if !accept.is_empty() {
                accept.clone_into(&mut call.accept);
            }
            return (route.handler)(&call).map_err(settle::<V>);
        };
        let answer = live.request(route, arguments, accept)?.follow_redirects().send()?;
        let is_json = answer.header("content-type").is_some_and(|kind| kind.contains("json") && !kind.contains("raw"));
        let json = is_json.then(|| answer.json().ok()).flatten();
        if !answer.is_success() {
            let text = || answer.text().chars().take(500).collect();
            let message = json.as_ref().and_then(V::error_message).unwrap_or_else(text);
            return Err(Error { is_final: true, ..Error::new(answer.status, message) });
        }
        let body = json.map_or(
            if answer.body.is_empty() && answer.status != 200 { Body::Empty } else { Body::Bytes(answer.body) },
            Body::Json,
        );
        Ok(Response { status: answer.status, headers: answer.headers, body, more: None })
    }

    pub(crate) fn begin(&self, path: &'static str, arguments: Map<String, Value>) -> Result<Call<V>> {
        let Context { actor, service, http, .. } = &self.context;
        Ok(Call {
            user: V::user(Some(actor.as_str()).filter(|actor| *actor != OWNER))?,
            base: http.as_ref().map_or(&service.base, |http| &http.base).clone(),
            accept: http.as_ref().map(|http| http.accept.clone()).unwrap_or_default(),
            args: Args(arguments),
            path,
            sent: http.as_ref().map(|http| (http.path.clone(), http.query.clone())),
        })
    }
}

/// Gives an error the status that a tool sees from the real service.
pub(crate) fn settle<V: Vendor>(error: Error) -> Error {
    Error { status: if error.status == 0 { V::INVALID } else { error.status }, ..error }
}

impl Live {
    fn request<V: Vendor>(&self, route: &Route<V>, mut arguments: Map<String, Value>, accept: &str) -> Result<Request> {
        let path = paths::write(route.path, &mut arguments)?;
        let (mut query, mut body) = (form_urlencoded::Serializer::new(String::new()), Value::Null);
        let usually_in_the_query = matches!(route.method, "GET" | "DELETE");
        for param in params::each(route.params) {
            let Some(value) = arguments.shift_remove(param.name) else { continue };
            match (param.place, value) {
                (Place::WholeBody, value) => body = value,
                (Place::RestOfForm, Value::Object(rest)) => {
                    rest.into_iter().for_each(|(name, value)| body[name] = value)
                }
                (place, value) if place == Place::Body || (place == Place::Usual && !usually_in_the_query) => {
                    body[param.wire_name] = value;
                }
                (_, Value::Array(items)) if items.iter().all(Value::is_number) => {
                    query.extend_pairs(items.iter().map(|item| (format!("{}[]", param.wire_name), item.to_string())));
                }
                (_, value) => drop(query.append_pair(param.wire_name, &paths::as_text(&value))),
            }
        }
        let url = format!("{}{path}?{}", self.url.trim_end_matches('/'), query.finish());
        let mut request = Request::new(route.method, url.trim_end_matches('?'))
            .header("accept", if accept.is_empty() { "application/json, */*" } else { accept });
        if let Some(name) = &self.secret {
            let unset = |_| Error::new(401, format!("The secret {name} is not set. Set it in .env."));
            let secret = std::env::var(name).map_err(unset)?;
            let basic = |user| format!("Basic {}", git::encode_base64(format!("{user}:{secret}").as_bytes()));
            request = request
                .header("authorization", self.user.as_ref().map_or(format!("{}{secret}", V::TOKEN_PREFIX), basic));
        }
        if params::each(route.params).any(|param| param.place == Place::RestOfForm) {
            return Ok(request.header("content-type", "application/x-www-form-urlencoded").body(as_a_form(&body)));
        }
        Ok(if body.is_null() { request } else { request.json(&body)? })
    }
}

/// An array repeats its name.
fn as_a_form(fields: &Value) -> String {
    let mut form = form_urlencoded::Serializer::new(String::new());
    for (name, value) in fields.as_object().into_iter().flatten() {
        let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        form.extend_pairs(values.iter().map(|value| (name, paths::as_text(value))));
    }
    form.finish()
}
