//! One row of the table of routes.

use std::fs::File;
use std::io::{BufWriter, Seek, Write};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::{Method, StatusCode};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_runtime::hosting::Access;
use stagehost_runtime::{coerce_arguments, on_a_thread};

use super::request::Call;
use crate::auth::Caller;
use crate::http::Failure;
use crate::message::MAX_MESSAGE_BYTES;

pub(super) type Outcome = Result<Answer, Failure>;

pub(super) struct Route {
    pub method: Method,
    pub path: String,
    pub id: &'static str,
    pub summary: &'static str,
    /// What a success holds, in words.
    pub answer: &'static str,
    pub status: StatusCode,
    pub needs: Needs,
    pub body: Takes,
    pub max_bytes: usize,
    /// Whether it counts against the tenant's quotas.
    pub is_metered: bool,
    pub is_a_deployment: bool,
    pub gives_lines: bool,
    /// Of its arguments, wherever in the request they are. `tenant` and `env` are not among them.
    pub schema: Value,
    handler: Box<dyn Fn(Call, Value) -> BoxFuture<'static, Outcome> + Send + Sync>,
}

/// The least that a caller must be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Needs {
    /// An actor reaches only its own environment.
    Anyone,
    /// The tenant's admin, or `owner` on a server that needs no token yet.
    Admin,
    /// The tenant's admin. It guards secrets, which a program without a token must not reach.
    AdminsToken,
    Operator,
}

/// What the body of a request is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Takes {
    Nothing,
    Arguments,
    /// This one argument. The others are in the URL.
    Argument(&'static str),
    File,
}

pub(super) enum Answer {
    Json(Value),
    /// JSON lines, with their length.
    Lines(File, u64),
}

/// The arguments of a route that has none.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Nothing {}

impl Route {
    /// `line` is as in `GET /environments`. The handler may block.
    pub(super) fn new<A>(line: &str, id: &'static str, handler: fn(&Call, A) -> Outcome) -> Self
    where
        A: DeserializeOwned + JsonSchema + Send + 'static,
    {
        Self::waiting(line, id, move |call, arguments| on_a_thread(move || handler(&call, arguments)))
    }

    pub(super) fn waiting<A, F>(
        line: &str,
        id: &'static str,
        handler: impl Fn(Call, A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        F: Future<Output = Outcome> + Send + 'static,
    {
        let (method, path) = line.split_once(' ').expect("a route's line has a method and a path");
        let method: Method = method.parse().expect("a route's method is a word");
        let generator = SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true).into_generator();
        let handler = move |call, arguments: Value| match serde_path_to_error::deserialize(arguments) {
            Ok(arguments) => handler(call, arguments).boxed(),
            Err(error) => {
                std::future::ready(Err(Failure::bad_request(format!("An argument is wrong. {error}.")))).boxed()
            }
        };
        Self {
            body: if [Method::POST, Method::PUT].contains(&method) { Takes::Arguments } else { Takes::Nothing },
            method,
            path: format!("/api{path}"),
            id,
            summary: "",
            answer: "",
            status: StatusCode::OK,
            needs: Needs::Admin,
            max_bytes: MAX_MESSAGE_BYTES,
            is_metered: true,
            is_a_deployment: false,
            gives_lines: false,
            schema: generator.into_root_schema_for::<A>().into(),
            handler: Box::new(handler),
        }
    }

    pub(super) fn about(self, summary: &'static str, answer: &'static str) -> Self {
        Self { summary, answer, ..self }
    }

    pub(super) fn needs(self, needs: Needs) -> Self {
        Self { needs, ..self }
    }

    pub(super) fn takes(self, body: Takes) -> Self {
        Self { body, ..self }
    }

    pub(super) fn up_to(self, max_bytes: usize) -> Self {
        Self { max_bytes, ..self }
    }

    pub(super) fn creates(self) -> Self {
        Self { status: StatusCode::CREATED, ..self }
    }

    pub(super) fn unmetered(self) -> Self {
        Self { is_metered: false, ..self }
    }

    pub(super) fn deploys(self) -> Self {
        Self { is_a_deployment: true, ..self }
    }

    pub(super) fn gives_lines(self) -> Self {
        Self { gives_lines: true, ..self }
    }

    /// Numbers and booleans may come as text, as they must in a URL.
    pub(super) async fn run(&self, call: Call, mut arguments: Value) -> Outcome {
        coerce_arguments(&self.schema, &mut arguments).map_err(Failure::bad_request)?;
        (self.handler)(call, arguments).await
    }
}

impl Needs {
    pub(super) fn check(self, caller: &Caller) -> Result<(), Failure> {
        match (self, &caller.access) {
            (Self::Anyone, _) | (_, Access::Operator) => Ok(()),
            (Self::Admin | Self::AdminsToken, Access::TenantAdmin { .. }) => Ok(()),
            (Self::Admin, _) if caller.is_the_local_owner() => Ok(()),
            (Self::Operator, _) => {
                Err(Failure::forbidden("This needs a token from `stagehost token create --operator`."))
            }
            _ => Err(Failure::forbidden("This needs a token from `stagehost token create --tenant-admin`.")),
        }
    }

    /// The kinds of token that pass.
    pub(super) fn kinds(self) -> &'static [&'static str] {
        match self {
            Self::Anyone => &["actor", "tenant-admin", "operator"],
            Self::Admin | Self::AdminsToken => &["tenant-admin", "operator"],
            Self::Operator => &["operator"],
        }
    }
}

pub(super) fn answer(value: impl Serialize) -> Outcome {
    Ok(Answer::Json(json!(value)))
}

/// Through a file, so that a slow client holds no view of the database, and a failure still gets its status.
pub(super) fn lines(write: impl FnOnce(&mut dyn Write) -> stagehost_runtime::Result<()>) -> Outcome {
    let mut out = BufWriter::new(tempfile::tempfile().map_err(Failure::internal)?);
    write(&mut out)?;
    let mut file = out.into_inner().map_err(Failure::internal)?;
    let length = file.stream_position().and_then(|length| file.rewind().map(|()| length)).map_err(Failure::internal)?;
    Ok(Answer::Lines(file, length))
}
