//! The inspector's own files. They hold nothing of any tenant, so they need no token: the admin API has all that.

use axum::Router;
use axum::routing::get;
use http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS};

/// With Trusted Types and no policy, the page cannot turn text into markup even by mistake.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! files {
    ($($kind:literal: $($name:literal)*;)*) => {
        &[$($((concat!("/inspector/", $name), $kind, include_str!(concat!("../inspector/", $name))),)*)*]
    };
}

/// Each with its path and its media type.
const FILES: &[(&str, &str, &str)] = files! {
    "image/svg+xml": "icon.svg";
    "text/css; charset=utf-8": "base.css" "views.css";
    "text/javascript; charset=utf-8": "api.js" "app.js" "call.js" "changes.js" "connectors.js" "diff.js" "dom.js"
        "environments.js" "graph.js" "item.js" "layout.js" "route.js" "run.js" "runs.js" "timeline.js" "work.js";
};

pub(crate) fn routes<State: Clone + Send + Sync + 'static>() -> Router<State> {
    let page = ("/", "text/html; charset=utf-8", include_str!("../inspector/index.html"));
    FILES.iter().copied().chain([page]).fold(Router::new(), |router, (path, kind, text)| {
        let headers = [
            (CONTENT_TYPE, kind),
            (CONTENT_SECURITY_POLICY, POLICY),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (REFERRER_POLICY, "no-referrer"),
            (CACHE_CONTROL, "no-cache"),
        ];
        router.route(path, get(async move || (headers, text)))
    })
}
