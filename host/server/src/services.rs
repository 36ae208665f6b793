//! The replicas' own HTTP APIs, under `/services/INSTANCE`.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::Response;
use http::header::{ACCEPT, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderValue, StatusCode};
use stagehost_runtime::{Error, ServiceRequest, ServiceResponse, on_a_thread};

use crate::auth::Caller;
use crate::git::GitRequest;
use crate::http::{Failure, Served, bodies, header};

pub(crate) async fn serve(
    State(served): State<Arc<Served>>,
    Extension(caller): Extension<Caller>,
    request: Request,
) -> Result<Response, Failure> {
    let (parts, body) = request.into_parts();
    let rest = parts.uri.path().trim_start_matches("/services/");
    let (id, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    if let Some(git) = GitRequest::of(&parts, path) {
        return Ok(match on_a_thread(|| served.connect(&caller.acting_as(None)?, true)).await {
            Ok(connection) => git.serve(connection, id, body).await,
            Err(failure) => failure.into_text(),
        });
    }
    let acting = caller.acting_as(None)?;
    let body = bodies::read_up_to_the_limit(body).await?;
    let request = ServiceRequest {
        base: format!("{}/services/{id}", served.origins.known_to(&parts.headers)),
        method: parts.method.to_string(),
        path: path.to_owned(),
        query: parts.uri.query().unwrap_or_default().to_owned(),
        accept: header(&parts.headers, ACCEPT).to_owned(),
        content_type: header(&parts.headers, CONTENT_TYPE).to_lowercase(),
        body_bytes: body.as_ref().map_or(u32::MAX as usize, |body| body.len()),
        body: body.and_then(|body| String::from_utf8(body.into()).ok()),
    };
    let explain = |error| match error {
        Error::Refused(why) => Failure::not_found(why.to_string()),
        Error::Setup(why) => Failure::new(StatusCode::INTERNAL_SERVER_ERROR, why),
        other => other.into(),
    };
    let answer = on_a_thread(|| served.connect(&acting, true)?.serve_request(id, request).map_err(explain)).await?;
    if let Some(silence) = answer.silence {
        return Ok(hang_up(silence).await);
    }
    let unsendable = |why| Failure::new(StatusCode::BAD_GATEWAY, format!("The replica's answer cannot be sent: {why}"));
    to_http(answer).map_err(unsendable)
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
