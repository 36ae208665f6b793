//! Other components' tools. A job may call those under `[tools] call` in its grants, and a connector those under
//! `[tools] as-caller`.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result, host};

/// Calls a tool, whose writes commit with this call. Its error comes back as it is, `retryable` included.
pub fn call<R: DeserializeOwned>(tool: &str, arguments: &impl Serialize) -> Result<R> {
    match host::calls::call(tool, &serde_json::to_string(arguments)?) {
        Ok(result) => serde_json::from_str(&result)
            .map_err(|error| Error::new(format!("The tool `{tool}` gave an unexpected result: {error}."))),
        Err(error) => Err(serde_json::from_str(&error).unwrap_or_else(|_| Error::new(error))),
    }
}
