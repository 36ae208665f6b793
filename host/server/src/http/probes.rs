//! The routes that need no token. None of them tells anything of a tenant.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::response::Response;
use http::StatusCode;
use serde_json::json;

use super::{Failure, Served, json};

/// A database that takes longer counts as lost.
const TIME_LIMIT: Duration = Duration::from_secs(3);

pub(super) async fn health(State(served): State<Arc<Served>>) -> Response {
    match reach_the_database(served).await {
        Ok(()) => json(StatusCode::OK, &json!({ "status": "ok", "version": env!("CARGO_PKG_VERSION") })),
        Err(failure) => json(failure.status, &json!({ "status": "unavailable", "error": failure.message })),
    }
}

/// A server that is stopping does not get this far.
pub(super) async fn readiness(State(served): State<Arc<Served>>) -> Result<Response, Failure> {
    reach_the_database(served).await.map(|()| json(StatusCode::OK, &json!({ "status": "ready" })))
}

pub(super) async fn resource_metadata(State(served): State<Arc<Served>>) -> Result<Response, Failure> {
    let oauth = served.oauth.as_ref().ok_or_else(|| Failure::not_found("This server does not use OAuth."))?;
    Ok(json(StatusCode::OK, &oauth.metadata()))
}

async fn reach_the_database(served: Arc<Served>) -> Result<(), Failure> {
    let look = tokio::task::spawn_blocking(move || served.hosting.needs_tokens());
    let why = match tokio::time::timeout(TIME_LIMIT, look).await {
        Ok(Ok(Ok(_))) => return Ok(()),
        Ok(Ok(Err(error))) => error.to_string(),
        _ => "The database does not answer.".to_owned(),
    };
    tracing::warn!("{why}");
    Err(Failure::unavailable("The database cannot be read. The server's log says why."))
}
