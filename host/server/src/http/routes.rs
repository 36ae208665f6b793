//! Which routes the server has, and what a request passes on its way to one.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Extension, Router};
use stagehost_runtime::hosting::Access;

use super::connections::ReachedAt;
use super::{Failure, Served, mcp, probes};
use crate::auth::{self, Caller, METADATA_PATH};
use crate::{api, services, telemetry};

pub(super) fn routes(served: &Arc<Served>) -> Router {
    let guarded = Router::new()
        .route("/mcp", any(mcp::serve))
        .route("/mcp/", any(mcp::serve))
        .route("/services/{*path}", any(services::serve))
        .route("/metrics", get(metrics))
        .merge(api::routes())
        .layer(middleware::from_fn_with_state(served.clone(), auth::authenticate));
    let unknown = async || Failure::not_found("Nothing is here. MCP is at /mcp, as streamable HTTP.");
    guarded
        .route("/health", get(probes::health))
        .route("/ready", get(probes::readiness))
        .route(METADATA_PATH, get(probes::resource_metadata))
        .route(&format!("{METADATA_PATH}/mcp"), get(probes::resource_metadata))
        .merge(crate::inspector::routes().method_not_allowed_fallback(unknown))
        .fallback(unknown)
        .layer(middleware::from_fn_with_state(served.clone(), admit))
        .layer(middleware::from_fn(telemetry::layer))
        .with_state(served.clone())
}

/// They are of all tenants together.
async fn metrics(Extension(caller): Extension<Caller>) -> Result<Response, Failure> {
    match caller.access == Access::Operator || caller.is_the_local_owner() {
        true => Ok(telemetry::metrics().await),
        false => Err(Failure::forbidden("Metrics need a token from `stagehost token create --operator`.")),
    }
}

/// Keeps out what a web page could send, and new work once the server is stopping.
async fn admit(State(served): State<Arc<Served>>, request: Request, next: Next) -> Response {
    let here = request.extensions().get::<ReachedAt>().map(|it| it.0);
    match served.origins.check(request.headers(), here) {
        Err(failure) => failure.into_response(),
        Ok(()) if *served.stopping.borrow() && request.uri().path() != "/health" => {
            Failure::unavailable("This server is stopping. Try again, and another will answer.").into_response()
        }
        Ok(()) => next.run(request).await,
    }
}
