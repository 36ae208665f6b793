//! Write Stagehost connectors and jobs as typed Rust functions.
//!
//! A tool takes a struct and returns anything that serialises. The struct's schema is derived, and its doc comments
//! become the descriptions that an agent reads. [`export!`] turns a list of tools into a component.
//!
//! ```
//! use schemars::JsonSchema;
//! use serde::Deserialize;
//! use stagehost_sdk::{Result, store};
//!
//! #[derive(Deserialize, JsonSchema)]
//! struct Visit {
//!     /// The page that was visited.
//!     page: String,
//! }
//!
//! fn count_visit(Visit { page }: Visit) -> Result<u64> {
//!     let visits = store::get_json(&page)?.unwrap_or(0) + 1;
//!     store::put_json(&page, &visits)?;
//!     Ok(visits)
//! }
//!
//! stagehost_sdk::export! {
//!     connector {
//!         write "count-visit" => count_visit, "Counts a visit to a page and returns the total.";
//!     }
//! }
//! ```
//!
//! Every call runs in a fresh instance, so what must last goes in the [`store`]. Granted variables and secrets'
//! placeholders are read with [`variables::get`]. The crate also compiles natively, for unit tests, where the
//! functions that reach the host panic.

#![warn(missing_docs)]

pub mod calls;
pub mod clock;
pub mod context;
pub mod files;
pub mod git;
pub mod http;
pub mod log;
pub mod mcp;
pub mod programs;
pub mod random;
pub mod store;
pub mod variables;

mod arguments;
mod changes;
mod echo;
mod error;
#[doc(hidden)]
pub mod export;
#[doc(hidden)]
pub mod migrate;
mod schema;

pub use arguments::{Arguments, NoArguments};
pub use echo::{Echoed, Reply};
pub use error::{Error, Result};

/// The raw WIT bindings. A component imports only the functions that it uses, so one world serves every kind.
#[doc(hidden)]
#[allow(unsafe_code)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "job",
        pub_export_macro: true,
        export_macro_name: "export_tools",
    });
}

use bindings::stagehost::component as host;
