//! The replicas' own HTTP APIs, under `/services/INSTANCE`.

use std::time::Duration;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::Response;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_SECURITY_POLICY, CONTENT_TYPE, HOST, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use serde_json::json;
use stagehost_runtime::{Connection, Error, ServiceRequest, ServiceResponse, on_a_thread};

use crate::git::GitRequest;
use crate::http::{Served, json, options_as, read_up_to_the_limit};

pub(crate) async fn serve(State(served): State<Served>, request: Request) -> Response {
    let refuse = |status, message: String| json(status, &json!({ "message": message }));
    let environment = served.environment.clone();
    let connection = match options_as(named_actor(request.headers()).as_deref(), served) {
        Ok(options) => Connection::new(&environment, &options),
        Err((status, why)) => return refuse(status, why),
    };
    let (parts, body) = request.into_parts();
    let rest = parts.uri.path().trim_start_matches("/services/");
    let (id, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    if let Some(git) = GitRequest::of(&parts, path) {
        return git.serve(connection, id, body).await;
    }
    let body = match read_up_to_the_limit(body).await {
        Ok(body) => body,
        Err(error) => return refuse(StatusCode::BAD_REQUEST, format!("The body cannot be read: {error}")),
    };
    let request = ServiceRequest {
        base: format!("http://{}/services/{id}", header(&parts.headers, HOST)),
        method: parts.method.to_string(),
        path: path.to_owned(),
        query: parts.uri.query().unwrap_or_default().to_owned(),
        accept: header(&parts.headers, ACCEPT).to_owned(),
        content_type: header(&parts.headers, CONTENT_TYPE).to_lowercase(),
        body_bytes: body.as_ref().map_or(u32::MAX as usize, |body| body.len()),
        body: body.and_then(|body| String::from_utf8(body.into()).ok()),
    };
    let answer = on_a_thread(|| connection?.serve_request(id, request)).await;
    if let Some(silence) = answer.as_ref().ok().and_then(|response| response.silence) {
        return hang_up(silence).await;
    }
    match answer.map(to_http) {
        Ok(Ok(response)) => response,
        Ok(Err(error)) => refuse(StatusCode::BAD_GATEWAY, format!("The replica's answer cannot be sent: {error}")),
        Err(Error::Refused(why)) => refuse(StatusCode::NOT_FOUND, why.to_string()),
        Err(error) => refuse(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
    }
}

/// The actor of the token `actor:NAME`, wherever a vendor's clients put their token. Any other says nothing.
fn named_actor(headers: &HeaderMap) -> Option<String> {
    let (scheme, credentials) = header(headers, AUTHORIZATION).split_once(' ').unwrap_or_default();
    let basic = scheme.eq_ignore_ascii_case("basic").then(|| BASE64.decode(credentials.trim()).ok()).flatten();
    let basic = String::from_utf8(basic.unwrap_or_default()).unwrap_or_default();
    let password = basic.split_once(':').map_or("", |(_, password)| password);
    let tokens = [header(headers, HeaderName::from_static("private-token")), credentials, password, &basic];
    tokens.iter().find_map(|token| token.trim().strip_prefix("actor:")).map(str::to_owned)
}

pub(crate) fn header(headers: &HeaderMap, name: HeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn to_http(response: ServiceResponse) -> Result<Response, String> {
    let mut response = response.into_http()?.map(Body::from);
    // A repository's files are its users' text, and a browser must not run them as a page of this origin.
    let headers = response.headers_mut();
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static("default-src 'none'; sandbox"));
    Ok(response)
}

/// A body that fails before its first byte makes the server close the connection.
async fn hang_up(after: Duration) -> Response {
    tokio::time::sleep(after).await;
    let failure = Err::<Vec<u8>, _>(std::io::Error::other("a fault rule"));
    Response::new(Body::from_stream(futures_util::stream::iter([failure])))
}
