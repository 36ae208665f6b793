//! Who is calling.

use serde::{Deserialize, Serialize};

use crate::{Result, host};

/// The caller, as the transport fixed it. No argument can change it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Context {
    /// The actor's name.
    pub actor: String,
    /// The actor's roles.
    #[serde(default)]
    pub roles: Vec<String>,
    /// The name that this component has in the project.
    #[serde(default)]
    pub component: String,
    /// The run, when the call is a slice's job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// The slice, when the call is its job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slice: Option<String>,
}

/// The context of this call.
pub fn get() -> Result<Context> {
    get_as()
}

/// The context as a type of your own, for the keys that only some components are given.
pub fn get_as<T: serde::de::DeserializeOwned>() -> Result<T> {
    Ok(serde_json::from_str(&host::context::get())?)
}
