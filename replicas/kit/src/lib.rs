//! What every replica has in common. A replica is a [`Vendor`]: a table of [`Route`]s, and its own rules.
//!
//! A route is written once and serves three callers. An HTTP request is resolved to the route's name and
//! arguments, which the host gates and journals. A tool of the same name takes the same arguments. And with
//! `mode = "live"` that tool sends them to the real service, as the request that the route describes.

pub mod git;
pub mod records;
pub mod view;

mod api;
mod call;
mod error;
mod exported;
#[doc(hidden)]
pub mod operations;
mod paging;
mod params;
mod paths;
mod references;
mod requests;
mod response;
mod routes;
mod tables;
mod time;

use serde_json::Value;

pub use api::Api;
pub use call::{Args, Call};
pub use error::{Error, Result};
pub use paging::{Page, Paged};
pub use params::Param;
pub use paths::encode;
pub use references::closing_references;
pub use response::{Body, Response};
pub use routes::{Operation, Route, Tool};
pub use stagehost_sdk as sdk;
pub use time::Time;

pub trait Vendor: Sized + 'static {
    /// Who calls, as the service knows them.
    type User;

    /// The first whose method and path fit a request serves it.
    const ROUTES: &'static [&'static [Route<Self>]];
    /// The tools that are not simply a route.
    const TOOLS: &'static [Tool<Self>] = &[];
    /// What may stand before a route's path and means nothing, such as `/api/v3`.
    const PREFIXES: &'static [&'static str] = &[];
    /// Other beginnings of a path, each with the one that the routes have. See [`Call::sent_path`].
    const ALIASES: &'static [(&'static str, &'static str)] = &[];
    /// The status of an [`Error::invalid`].
    const INVALID: u16 = 400;
    const MAX_BODY_BYTES: usize;
    /// What stands before the secret in the `Authorization` header of a live request.
    const TOKEN_PREFIX: &'static str = "Bearer ";
    /// What its projects have for the inspector to show.
    const SECTIONS: &'static [view::Section] = &[];

    /// The user with the actor's name, or a 401. With `None` the actor is `owner`, who is an administrator.
    fn user(actor: Option<&str>) -> Result<Self::User>;

    /// For a service that has one route for many operations, as with GraphQL: the one that a request is.
    fn operation(_request: &Args) -> Result<Option<Operation>> {
        Ok(None)
    }

    /// The body that the real service gives with such an error.
    fn error_body(error: &Error) -> Value;

    /// The way back from such a body, for a tool's caller. It may come from the real service.
    fn error_message(body: &Value) -> Option<String>;

    /// Takes out of a tool's result what is of no use to an agent. It may come from the real service.
    fn abridge(_result: &mut Value) {}

    /// Fills the empty store from a template's seed. See [`parse`].
    fn seed(seed: &Value) -> Result<()>;

    /// Fills the empty store from MCPSystem's export. Its repositories are in Git already, each under its id.
    fn import(tables: &records::Tables) -> Result<()>;

    /// Its projects, a page of one of its `SECTIONS`, or one ticket or change.
    fn view(_api: &Api<Self>, _query: &view::Query) -> Result<view::Answer> {
        Ok(view::Answer::default())
    }

    /// The repository at a clone URL's path, as in `acme/product`, if the user may fetch from it or push to it.
    fn remote(_call: &Call<Self>, _path: &str, _to_push: bool) -> Result<git::Remote> {
        Err(Error::not_found("This service has no Git repositories."))
    }

    /// Makes one update of a push, under the service's rules. Its old value has been checked.
    /// If it refuses, it has to do so before it writes anything.
    fn push(_call: &Call<Self>, _path: &str, _update: &git::Update) -> Result<()> {
        Err(Error::not_found("This service has no Git repositories."))
    }
}

/// Reads a seed or part of one, and names the key that is wrong.
pub fn parse<'a, T: serde::Deserialize<'a>>(value: &'a Value) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(|error| Error::invalid(error.path(), &error))
}

/// Makes a component of a [`Vendor`].
#[macro_export]
macro_rules! export {
    ($vendor:ty) => {
        pub struct Component;

        impl $crate::sdk::export::Guest for Component {
            fn list() -> ::std::string::String {
                $crate::operations::list::<$vendor>()
            }

            fn call(
                name: ::std::string::String,
                arguments: ::std::string::String,
            ) -> ::std::result::Result<::std::string::String, ::std::string::String> {
                $crate::operations::call::<$vendor>(&name, &arguments)
            }
        }

        // Native linkers reject the symbols that WIT names turn into.
        #[cfg(target_arch = "wasm32")]
        $crate::sdk::bindings::export_tools!(Component with_types_in $crate::sdk::bindings);
    };
}
