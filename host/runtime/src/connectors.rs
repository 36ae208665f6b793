//! What an operator can ask about the connectors of a project.

use serde::Serialize;
use stagehost_sandbox::grants::Grants;
use stagehost_sandbox::{Kind, Listing, servers};

use crate::deployment::ConnectorOrigin;
use crate::project::{CONNECTORS, Pin, read_pin};
use crate::{Host, Result};

#[derive(Debug, Serialize)]
pub struct ConnectorInfo {
    pub name: String,
    pub origin: ConnectorOrigin,
    pub kind: Kind,
    /// Of the code that is serving, as in `sha256:HEX`.
    pub digest: Option<String>,
    pub pin: Option<Pin>,
    /// A child server has none, as it runs outside the sandbox.
    pub grants: Option<Grants>,
    /// A child server's command or URL.
    pub server: Option<String>,
    pub tools: Vec<String>,
}

impl Host {
    pub fn connectors(&self) -> Result<Vec<ConnectorInfo>> {
        let (mut all, folder) = (Vec::new(), self.project_folder());
        for (key, entry) in &self.environment().manifest()?.components {
            let (name, origin) = (
                key.trim_start_matches(servers::PREFIX).trim_start_matches(crate::services::PREFIX).to_owned(),
                entry.origin,
            );
            let is_a_component = origin != ConnectorOrigin::Server;
            let pin = || read_pin(&folder, &format!("{CONNECTORS}/{name}.pin")).ok().flatten();
            all.push(ConnectorInfo {
                origin,
                kind: entry.kind,
                digest: is_a_component.then(|| format!("sha256:{}", entry.code)),
                pin: (origin == ConnectorOrigin::DropIn).then(pin).flatten(),
                grants: is_a_component.then(|| entry.grants.clone()),
                server: self.server_summary(&name).filter(|_| !is_a_component),
                tools: entry.tools.iter().map(|(name, _)| name.clone()).filter(|name| !name.is_empty()).collect(),
                name,
            });
        }
        Ok(all)
    }

    /// Compiles a component into the cache and gives its tools, or says why it could not be dropped in.
    pub fn inspect(&self, wasm: Vec<u8>) -> Result<Listing, String> {
        self.environment().shared.library.inspect(&stagehost_sandbox::Component::new(wasm.into()))
    }
}
