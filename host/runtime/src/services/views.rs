//! What a replica shows of itself to a person, in words that are no vendor's.

use serde_json::Value;
use stagehost_sandbox::ToolEffect;

use super::tool_of;
use crate::{Environment, Error, Result};

impl Environment {
    /// The replica's answer to `$view`. It is not journaled, so that looking changes nothing.
    pub fn view_service(&self, id: &str, query: &Value) -> Result<Value> {
        let deployment = self.deployment(&*self.store.read()?)?;
        let tool = tool_of(deployment.replica(id)?, "view", "$view", ToolEffect::Read);
        match self.ask(&deployment, &tool, query)?.0 {
            Ok(mut answer) => Ok(answer["result"].take()),
            Err(error) if error.body["error"]["status"] == 404 => Err(Error::Missing(error.message)),
            Err(error) => crate::refuse(error.message),
        }
    }
}
