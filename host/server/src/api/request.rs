//! What every route of the API has done for it: the checks of the caller, and the gathering of its arguments.

use std::fs::File;
use std::io::{Read, Seek};
use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use http::header::{CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderMap, StatusCode};
use serde_json::{Map, Value};
use stagehost_runtime::hosting::{Access, Hosting, Permit};
use stagehost_runtime::{Environment, Environments, Host, OWNER, decode_text, on_a_thread};

use super::route::{Answer, Route, Takes};
use crate::auth::{Caller, Proof};
use crate::http::{Failure, Served, bodies, json};

const CHUNK_BYTES: u64 = 64 << 10;

type Arguments = Map<String, Value>;

/// A request that its caller may make.
pub(super) struct Call {
    pub served: Arc<Served>,
    pub caller: Caller,
    pub headers: HeaderMap,
    /// The one that it names, or else the caller's own.
    pub tenant: Option<String>,
    /// The environment or snapshot in its path, or empty.
    pub env: String,
    pub upload: Option<File>,
    pub permit: Option<Permit>,
}

/// `arguments` has those in the path.
pub(super) async fn serve(
    route: &'static Route,
    served: Arc<Served>,
    caller: Caller,
    mut arguments: Arguments,
    request: Request,
) -> Result<Response, Failure> {
    route.needs.check(&caller)?;
    let (parts, body) = request.into_parts();
    let env = arguments.shift_remove("env").and_then(|name| Some(name.as_str()?.trim().to_lowercase()));
    let query = url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
    add(&mut arguments, query.map(|(name, value)| (name.into_owned(), value.into())))?;
    // Before the body is read, and again after, since that may name a tenant too.
    let in_the_url = tenant_within_reach(&caller, &arguments, env.as_deref())?;
    let _turn = in_the_url.filter(|_| route.is_a_deployment).map(|name| served.deployments.enter(&name)).transpose()?;
    let permit = match route.is_metered && caller.access != Access::Operator {
        true => Some(on_a_thread(|| served.hosting.admit(caller.access.tenant())).await?),
        false => None,
    };
    let upload = read_body(route, body, &mut arguments).await?;
    let tenant = tenant_within_reach(&caller, &arguments, env.as_deref())?;
    arguments.shift_remove("tenant");
    let call = Call { served, caller, headers: parts.headers, tenant, env: env.unwrap_or_default(), upload, permit };
    let response = match route.run(call, arguments.into()).await? {
        Answer::Json(value) => json(route.status, &value),
        Answer::Lines(file, length) => {
            ([(CONTENT_TYPE, "application/x-ndjson")], [(CONTENT_LENGTH, length)], stream(file)).into_response()
        }
    };
    Ok(([(CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff")], response).into_response())
}

/// It is judged by the names alone, so the answer is the same whether or not there is such a tenant.
fn tenant_within_reach(caller: &Caller, arguments: &Arguments, env: Option<&str>) -> Result<Option<String>, Failure> {
    let named = match arguments.get("tenant") {
        None | Some(Value::Null) => caller.access.tenant().map(str::to_owned),
        Some(Value::String(name)) => Some(name.trim().to_lowercase()),
        Some(_) => return Err(Failure::bad_request("Argument \"tenant\" is the name of a tenant.")),
    };
    match &caller.access {
        Access::Operator => Ok(named),
        own if own.tenant() != named.as_deref() => Err(Failure::forbidden("This token is not for that tenant.")),
        Access::Actor { environment, .. }
            if env.is_some_and(|it| it != environment) && !caller.is_the_local_owner() =>
        {
            Err(Failure::forbidden("This token is not for that environment."))
        }
        _ => Ok(named),
    }
}

async fn read_body(route: &Route, body: Body, arguments: &mut Arguments) -> Result<Option<File>, Failure> {
    let too_large = || {
        let why = format!("The body is larger than {} MiB, which is the limit.", route.max_bytes >> 20);
        Failure::new(StatusCode::PAYLOAD_TOO_LARGE, why)
    };
    if route.body == Takes::File {
        let mut file = tempfile::tempfile().map_err(Failure::internal)?;
        bodies::copy(body, route.max_bytes, &mut file).await?.then_some(()).ok_or_else(too_large)?;
        return file.rewind().map(|()| Some(file)).map_err(Failure::internal);
    }
    let mut bytes = Vec::new();
    bodies::copy(body, route.max_bytes, &mut bytes).await?.then_some(()).ok_or_else(too_large)?;
    let text =
        decode_text(&bytes).map_err(|line| Failure::bad_request(format!("Line {line} of the body is not UTF-8.")))?;
    if text.trim().is_empty() {
        return Ok(None);
    }
    let fields: Value =
        serde_json::from_str(&text).map_err(|error| Failure::bad_request(format!("The body is not JSON: {error}.")))?;
    match (route.body, fields) {
        (Takes::Argument(name), whole @ Value::Object(_)) => add(arguments, [(name.to_owned(), whole)])?,
        (_, Value::Object(fields)) => add(arguments, fields)?,
        _ => return Err(Failure::bad_request("The body must be a JSON object.")),
    }
    Ok(None)
}

fn add(arguments: &mut Arguments, more: impl IntoIterator<Item = (String, Value)>) -> Result<(), Failure> {
    for (name, value) in more {
        if arguments.insert(name.clone(), value.clone()).is_some_and(|earlier| earlier != value) {
            return Err(Failure::bad_request(format!("Argument {name:?} has two values. Give one.")));
        }
    }
    Ok(())
}

fn stream(file: File) -> Body {
    let next = move || {
        let mut chunk = Vec::new();
        let length = (&file).take(CHUNK_BYTES).read_to_end(&mut chunk);
        length.map(|length| (length > 0).then_some(chunk)).transpose()
    };
    Body::from_stream(futures_util::stream::iter(std::iter::from_fn(next)))
}

impl Call {
    pub(super) fn hosting(&self) -> &Arc<Hosting> {
        &self.served.hosting
    }

    /// For a change to tokens, secrets or releases, which counts against the caller's tenant. An operator has none.
    pub(super) fn hosting_to_change(&self) -> Result<&Arc<Hosting>, Failure> {
        self.caller.access.tenant().map_or(Ok(()), |tenant| self.hosting().admit_change(tenant))?;
        Ok(self.hosting())
    }

    pub(super) fn environments(&self) -> Result<Environments, Failure> {
        Ok(self.hosting().environments(self.tenant.as_deref())?)
    }

    pub(super) fn host(&self) -> Result<Arc<Host>, Failure> {
        Ok(self.hosting().host(self.tenant.as_deref(), &self.env)?)
    }

    pub(super) fn environment(&self) -> Result<Arc<Environment>, Failure> {
        Ok(self.hosting().environment(self.tenant.as_deref(), &self.env)?)
    }

    /// For a route that has `{tenant}` in its path.
    pub(super) fn named_tenant(&self) -> &str {
        self.tenant.as_deref().unwrap_or_default()
    }

    /// Who the journal says has operated on an environment.
    pub(super) fn operator(&self) -> String {
        if let Proof::Token(token) = &self.caller.proof { format!("token:{}", token.id) } else { OWNER.to_owned() }
    }
}
