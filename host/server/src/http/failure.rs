//! How a request is turned down, on every route.

use std::time::Duration;

use axum::response::{IntoResponse, Response};
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderValue, StatusCode};
use serde_json::{Value, json};
use stagehost_runtime::{Error, StoreError};

#[derive(Debug, Clone)]
pub(crate) struct Failure {
    pub status: StatusCode,
    pub message: String,
    /// For programs. By default it is the status in words.
    pub code: Option<&'static str>,
    pub retry_after: Option<Duration>,
    pub details: Option<Box<Value>>,
}

impl Failure {
    pub(crate) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), code: None, retry_after: None, details: None }
    }

    pub(crate) fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub(crate) fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    pub(crate) fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub(crate) fn unavailable(message: impl Into<String>) -> Self {
        Self { retry_after: Some(Duration::from_secs(1)), ..Self::new(StatusCode::SERVICE_UNAVAILABLE, message) }
    }

    /// The cause goes to the log alone, since it may name the host's files or its database.
    pub(crate) fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!("A request failed: {cause}");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "The server failed. Its log says why.")
    }

    /// As plain text, which Git shows to its user.
    pub(crate) fn into_text(self) -> Response {
        self.with_body(format!("{}\n", self.message).into_response())
    }

    fn with_body(&self, mut response: Response) -> Response {
        *response.status_mut() = self.status;
        if let Some(wait) = self.retry_after {
            let seconds = (wait.as_secs_f64().ceil() as u64).max(1);
            response.headers_mut().insert(RETRY_AFTER, HeaderValue::from(seconds));
        }
        response
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(why) => Self::new(StatusCode::CONFLICT, why.to_string()),
            Error::Setup(why) => Self::bad_request(why),
            Error::Missing(why) => Self::not_found(why),
            Error::OverQuota(over) => Self {
                retry_after: Some(over.retry_after),
                details: Some(json!({ "quota": over.quota }).into()),
                ..Self::new(StatusCode::TOO_MANY_REQUESTS, over.message)
            },
            Error::Store(error) => Self::of_the_store(&error),
        }
    }
}

impl Failure {
    fn of_the_store(error: &StoreError) -> Self {
        if error.is_passing() {
            tracing::warn!("{error}");
        }
        match error {
            StoreError::Unconfirmed(_) => Self::unavailable(
                "The database was lost during a write, which may or may not have been stored. Look, and then try again.",
            ),
            _ if error.is_passing() => Self::unavailable("The database cannot be reached. Try again shortly."),
            StoreError::Gone(_) => Self::not_found("The environment has been deleted."),
            StoreError::Taken(_) | StoreError::InUse(_) => Self::new(StatusCode::CONFLICT, error.to_string()),
            StoreError::Name(_) => Self::bad_request(error.to_string()),
            _ => Self::internal(error),
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let in_words = || self.status.canonical_reason().unwrap_or_default().to_lowercase().replace(' ', "_");
        let mut body = json!({ "error": self.code.map_or_else(in_words, str::to_owned), "message": self.message });
        if let Some(details) = &self.details {
            body["details"] = (**details).clone();
        }
        self.with_body(json(self.status, &body))
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

pub(crate) fn json(status: StatusCode, body: &Value) -> Response {
    (status, [(CONTENT_TYPE, "application/json")], body.to_string()).into_response()
}
