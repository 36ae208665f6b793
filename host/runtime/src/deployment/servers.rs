//! The child servers of a deployment.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use stagehost_process::Problem;
use stagehost_sandbox::grants::{Grants, Limits};
use stagehost_sandbox::servers::{self, Server, Servers};
use stagehost_sandbox::{Code, Declared, Installed, Kind, Listing, Tool, ToolEffect};
use stagehost_store::{Digest, encode};

use super::components::{entry, usable};
use super::manifest::{ConnectorOrigin, Draft, Manifest};
use crate::project::ServerSettings;

/// How long servers whose tools are not known yet may hold up everything else.
pub(crate) const SERVER_PATIENCE: Duration = Duration::from_secs(5);

impl Draft {
    /// Waits only for servers whose settings are new. The others start with their first call.
    pub(super) fn add_servers(
        &mut self,
        servers: &Servers,
        written: &BTreeMap<String, ServerSettings>,
        earlier: &Manifest,
    ) {
        let pairs = || written.iter().filter_map(|(name, written)| Some((servers.get(name)?, written)));
        let is_new = |(server, written): &(&Arc<Server>, &ServerSettings)| {
            earlier.components.get(&key(&server.name)).is_none_or(|before| before.code != digest(written))
        };
        servers::start_all(pairs().filter(is_new).map(|(server, _)| server), SERVER_PATIENCE);
        pairs().for_each(|(server, written)| self.add_server(server, written, earlier));
    }

    /// Adds the servers without starting them. Each has those of `tools` that bear its name and are not taken.
    pub(crate) fn add_stand_ins(&mut self, written: &BTreeMap<String, ServerSettings>, tools: &BTreeSet<&str>) {
        let earlier = self.manifest.clone();
        let is_taken = |name: &str| earlier.components.values().flat_map(|it| &it.tools).any(|(it, _)| it == name);
        for (name, written) in written {
            let own = tools.iter().filter(|tool| tool.starts_with(&format!("{name}_")) && !is_taken(tool));
            let kind = if written.settings.expose { Kind::Connector } else { Kind::Job };
            let tools = own.map(|tool| undeclared(tool)).collect();
            let listing = Listing { version: 1, kind, tools, migrates: false, warnings: Vec::new() };
            let entry = entry(ConnectorOrigin::Server, digest(written), listing, Grants::default());
            self.manifest.components.insert(key(name), entry);
        }
        self.manifest.assign_names(&earlier, &self.slice_tools);
    }

    fn add_server(&mut self, server: &Server, written: &ServerSettings, earlier: &Manifest) {
        let (ServerSettings { file, line, settings }, name) = (written, &server.name);
        let (tools, failure) = server.report();
        let mut warn = |message: String, fix: &str| self.problems.push(Problem::warning(file, *line, message, fix));
        for variable in &server.launch.unset {
            warn(format!("the server {name} is given nothing for {variable}, which is not set"), "Set it in .env.");
        }
        if let Some(why) = failure {
            warn(format!("the server {name} did not start: {why}"), "Check its settings. It will be tried again.");
        }
        let kind = if settings.expose { Kind::Connector } else { Kind::Job };
        let listing = |tools| Listing { version: 1, kind, tools, migrates: false, warnings: Vec::new() };
        let mut check = |tools, what: &str| {
            let unusable = |why| warn(format!("{what} of the server {name} cannot be used: {why}"), "Mend the server.");
            usable(listing(tools)).map_err(unusable).ok()
        };
        // One by one first, so that a faulty tool does not take the others with it.
        let listed = tools.and_then(|mut tools| {
            tools.retain(|tool| check(vec![tool.clone()], "a tool").is_some());
            check(tools, "the tools")
        });
        let before = earlier.components.get(&key(name)).into_iter().flat_map(|before| &before.tools);
        let listing = listed.unwrap_or_else(|| listing(before.map(|(_, tool)| tool.clone()).collect()));
        let grants = Grants { limits: Limits { time: settings.timeout, ..Limits::default() }, ..Grants::default() };
        self.manifest.components.insert(key(name), entry(ConnectorOrigin::Server, digest(written), listing, grants));
    }
}

impl Manifest {
    /// Whether this is a server that has not listed any tools, as when it has never started.
    pub(crate) fn is_unlisted(&self, server: &str) -> bool {
        self.components.get(&key(server)).is_some_and(|entry| entry.tools.is_empty())
    }

    /// Stands in for a tool of such a server, so that a job waits for the server, or fails with the reason why
    /// it does not start. Nothing is known of the tool, so it is taken to write, and is not for agents.
    pub(super) fn unlisted_tool(&self, name: &str) -> Option<Arc<Tool>> {
        let mut servers = name.match_indices('_').map(|(end, _)| &name[..end]);
        let (key, entry) = self.components.get_key_value(&key(servers.rfind(|server| self.is_unlisted(server))?))?;
        let (grants, code) = (entry.grants.clone(), Code::Server(entry.code.clone()));
        let component =
            Installed { name: key.clone(), kind: Kind::Job, grants, has_policy_file: false, code, service: None };
        Some(Arc::new(Tool { name: name.to_owned(), declared: undeclared(name), component: Arc::new(component) }))
    }
}

fn undeclared(name: &str) -> Declared {
    Declared {
        name: name.to_owned(),
        input_schema: json!({ "type": "object" }),
        effect: ToolEffect::Write,
        ..Declared::default()
    }
}

fn key(server: &str) -> String {
    format!("{}{server}", servers::PREFIX)
}

fn digest(written: &ServerSettings) -> Digest {
    Digest::of(&encode(&written.settings))
}
