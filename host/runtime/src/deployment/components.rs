//! The part of a deployment that has tools: built-ins, drop-ins and child servers.

use std::collections::BTreeSet;

use serde_json::Value;
use stagehost_process::Problem;
use stagehost_process::engine::is_too_deep;
use stagehost_sandbox::grants::{Grants, Limits};
use stagehost_sandbox::servers::{self, Server};
use stagehost_sandbox::{Declared, Kind, Listing};
use stagehost_store::{Digest, encode};

use super::library::Library;
use super::manifest::{ComponentEntry, ConnectorOrigin, Draft, Manifest};
use super::schemas::portable;
use crate::project::{Connector, DropIn, ServerSettings, parse_toml};
use crate::{Error, Result};

const MAX_TOOLS: usize = 1_000;
const MAX_LISTING_BYTES: usize = 4 << 20;

impl Draft {
    pub(super) fn add_built_ins(&mut self, connectors: &[(String, Connector)], library: &Library) -> Result<()> {
        for (built_in, code) in library.built_ins() {
            let broken =
                |why: String| Error::Setup(format!("The built-in component {} is broken: {why}", built_in.name));
            let listing = match built_in.listing {
                Some(listing) => serde_json::from_str(listing).map_err(|error| broken(error.to_string()))?,
                None => library.sandbox.list(code).map_err(broken)?,
            };
            let mut grants = parse_toml(built_in.name, built_in.grants).map_err(|it| broken(it.to_string()))?;
            if let Some((_, Connector::Grants { grants: Some(more), .. })) =
                connectors.iter().find(|(name, _)| name == built_in.name)
            {
                extend(&mut grants, more);
            }
            let grants = serde_json::from_value(grants).map_err(|error| broken(error.to_string()))?;
            let entry = entry(ConnectorOrigin::BuiltIn, code.digest.clone(), listing, grants);
            self.manifest.components.insert(built_in.name.to_owned(), entry);
        }
        Ok(())
    }

    pub(super) fn add_connector(
        &mut self,
        (name, connector): (String, Connector),
        earlier: &Manifest,
        library: &Library,
    ) -> Result<()> {
        match (connector, self.manifest.components.contains_key(&name)) {
            (Connector::Grants { .. }, true) => {}
            (Connector::Grants { file, .. }, false) => {
                let fix = "Put the component beside it, or name it after a built-in from `stagehost connector list`.";
                self.problems.push(Problem::warning(&file, 1, format!("there is no {name}.wasm for it"), fix));
            }
            (Connector::DropIn(DropIn { file, .. }), true) => {
                let message = format!("\"{name}\" is the name of a built-in component");
                self.problems.push(Problem::error(&file, 1, message, "Rename the file."));
            }
            (Connector::DropIn(drop_in), false) => {
                let earlier = earlier.components.get(&name).filter(|it| it.origin == ConnectorOrigin::DropIn);
                let entry = self.load_drop_in(drop_in, earlier, library)?;
                self.manifest.components.extend(entry.map(|entry| (name, entry)));
            }
        }
        Ok(())
    }

    fn load_drop_in(
        &mut self,
        DropIn { file, wasm, grants, has_policy_file }: DropIn,
        earlier: Option<&ComponentEntry>,
        library: &Library,
    ) -> Result<Option<ComponentEntry>> {
        let Some(grants) = grants else { return Ok(self.keep(earlier, &file)) };
        let is_new = |digest: &Digest| earlier.is_none_or(|earlier| earlier.code != *digest);
        match wasm.map(|wasm| library.add_component(wasm, is_new)).transpose()? {
            Some(Ok((code, mut listing))) => {
                let warn = |warning| Problem::warning(&file, 1, warning, "Change the component's exports.");
                self.problems.extend(listing.warnings.drain(..).map(warn));
                let entry = entry(ConnectorOrigin::DropIn, code.digest.clone(), listing, grants);
                self.compiled.push(code);
                return Ok(Some(ComponentEntry { has_policy_file, ..entry }));
            }
            Some(Err(why)) => {
                self.problems.push(Problem::error(&file, 1, why, "Copy the file again, or build it again."));
            }
            None => {}
        }
        // Permissions are always the current ones, also for code that is kept.
        Ok(self.keep(earlier, &file).map(|kept| ComponentEntry { grants, has_policy_file, ..kept }))
    }

    /// Waits for the server only if its tools are not known yet. It starts with its first call otherwise.
    pub(super) fn add_server(&mut self, server: &Server, written: &ServerSettings, earlier: &Manifest) {
        let (ServerSettings { file, line, settings }, name) = (written, &server.name);
        let (key, code) = (format!("{}{name}", servers::PREFIX), Digest::of(&encode(settings)));
        let before = earlier.components.get(&key);
        if before.is_none_or(|before| before.code != code) && server.report() == (None, None) {
            drop(server.start());
        }
        let (tools, failure) = server.report();
        let mut warn = |message: String, fix: &str| self.problems.push(Problem::warning(file, *line, message, fix));
        for variable in &server.launch.unset {
            warn(format!("the server {name} is given nothing for {variable}, which is not set"), "Set it in .env.");
        }
        if let Some(why) = failure {
            warn(format!("the server {name} did not start: {why}"), "Check its settings. It will be tried again.");
        }
        let kind = if settings.expose { Kind::Connector } else { Kind::Job };
        let listing = |tools| Listing { version: 1, kind, tools, warnings: Vec::new() };
        let listed = tools.map(listing).map(usable).transpose().unwrap_or_else(|why| {
            warn(format!("the tools of the server {name} cannot be used: {why}"), "Mend the server.");
            None
        });
        let known = || before.map(|before| listing(before.tools.iter().map(|(_, tool)| tool.clone()).collect()));
        let listing = listed.or_else(known).unwrap_or_else(|| listing(Vec::new()));
        let grants = Grants { limits: Limits { time: settings.timeout, ..Limits::default() }, ..Grants::default() };
        self.manifest.components.insert(key, entry(ConnectorOrigin::Server, code, listing, grants));
    }
}

fn entry(origin: ConnectorOrigin, code: Digest, listing: Listing, grants: Grants) -> ComponentEntry {
    let tools = listing.tools.into_iter().map(|tool| (String::new(), tool)).collect();
    ComponentEntry { origin, code, kind: listing.kind, grants, has_policy_file: false, tools }
}

/// Lists grow, and any other value is replaced.
fn extend(grants: &mut Value, more: &Value) {
    match (grants, more) {
        (Value::Array(items), Value::Array(more)) => items.extend(more.iter().cloned()),
        (Value::Object(keys), Value::Object(more)) => {
            more.iter().for_each(|(key, more)| extend(keys.entry(key).or_insert(Value::Null), more));
        }
        (value, more) => *value = more.clone(),
    }
}

/// Someone else's listing, in a form that clients accept.
pub(super) fn usable(mut listing: Listing) -> Result<Listing, String> {
    if listing.tools.len() > MAX_TOOLS || encode(&listing).len() > MAX_LISTING_BYTES {
        return Err(format!("it has over {MAX_TOOLS} tools, or they take over {} MiB", MAX_LISTING_BYTES >> 20));
    }
    let mut names = BTreeSet::new();
    for Declared { name, input_schema, output_schema, .. } in &mut listing.tools {
        if !names.insert(name.clone()) {
            return Err(format!("it has two tools called \"{name}\""));
        }
        let is_of_an_object = input_schema.is_object() && input_schema.get("type").is_none_or(|kind| kind == "object");
        if !is_of_an_object || [&*input_schema].into_iter().chain(&*output_schema).any(is_too_deep) {
            return Err(format!("the inputSchema of \"{name}\" is not that of an object, or nests too deeply"));
        }
        *input_schema = portable(input_schema);
    }
    Ok(listing)
}
