//! The admin API, under `/api`. One table makes its routes, their checks and its OpenAPI document.

mod calls;
mod environments;
mod inspection;
mod journal;
mod openapi;
mod request;
mod route;
mod runs;
mod tenants;
mod tokens;
mod waiting;

use std::sync::{Arc, LazyLock};

use axum::extract::{RawPathParams, Request, State};
use axum::routing::{any, on};
use axum::{Extension, Router};
use http::StatusCode;

use crate::auth::Caller;
use crate::http::{Failure, Served};
use route::{Needs, Route};

static TABLE: LazyLock<Vec<(&str, Vec<Route>)>> = LazyLock::new(|| {
    vec![
        ("About", openapi::routes()),
        ("Environments", environments::routes()),
        ("Journal", journal::routes()),
        ("Runs", runs::routes()),
        ("Inspection", inspection::routes()),
        ("Calls", calls::routes()),
        ("Tenants", tenants::routes()),
        ("Tokens and secrets", tokens::routes()),
    ]
});

pub(crate) fn routes() -> Router<Arc<Served>> {
    let mut router = Router::new();
    for route in TABLE.iter().flat_map(|(_, routes)| routes) {
        let serve = move |State(served), Extension(caller), names: RawPathParams, request: Request| {
            let names = names.iter().map(|(name, value)| (name.to_owned(), value.into())).collect();
            request::serve(route, served, caller, names, request)
        };
        let method = route.method.clone().try_into().expect("the table has only the usual methods");
        router = router.route(&route.path, on(method, serve));
    }
    let refuse = |status| {
        move |Extension(caller): Extension<Caller>| async move {
            let unknown = Failure::new(status, "There is no such route. /api/openapi.json lists those that there are.");
            Needs::Admin.check(&caller).err().unwrap_or(unknown)
        }
    };
    let router = router.method_not_allowed_fallback(refuse(StatusCode::METHOD_NOT_ALLOWED));
    let unknown = any(refuse(StatusCode::NOT_FOUND));
    ["/api", "/api/", "/api/{*path}"].into_iter().fold(router, |router, path| router.route(path, unknown.clone()))
}
