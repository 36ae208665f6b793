//! The part of a deployment that has tools: built-ins and drop-ins.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;
use stagehost_process::Problem;
use stagehost_process::engine::is_too_deep;
use stagehost_process::spelling::{AnySpelling, is_key};
use stagehost_sandbox::grants::Grants;
use stagehost_sandbox::{Component, Declared, Listing};
use stagehost_store::{Digest, encode};

use super::library::Library;
use super::manifest::{ComponentEntry, ConnectorOrigin, Draft, Manifest};
use super::schemas::portable;
use crate::project::{Connector, DropIn, parse_toml};
use crate::{BuiltIn, Error, Result};

const MAX_TOOLS: usize = 1_000;
const MAX_LISTING_BYTES: usize = 4 << 20;

impl Draft {
    /// The listing of one that lacks a folder which it requires is not read.
    pub(super) fn add_built_ins(
        &mut self,
        connectors: &[(String, Connector)],
        folders: &[String],
        library: &Library,
    ) -> Result<()> {
        for built_in in library.built_ins().iter().filter(|(built_in, _)| !built_in.is_replica) {
            let grants = built_in_grants(built_in.0, connectors)?;
            if grants.files.required.iter().all(|name| folders.contains(name)) {
                self.manifest.components.insert(built_in.0.name.to_owned(), built_in_entry(built_in, grants, library)?);
            }
        }
        Ok(())
    }

    pub(super) fn add_connector(
        &mut self,
        (name, connector): (String, Connector),
        earlier: &Manifest,
        library: &Library,
    ) -> Result<()> {
        match (connector, library.built_in(&name).is_some_and(|(it, _)| !it.is_replica)) {
            (Connector::Grants { file, grants: None }, true) if earlier.components.contains_key(&name) => {
                let kept = self.keep(earlier.components.get(&name).map(|entry| &entry.grants), &file);
                self.manifest.components.entry(name).and_modify(|entry| entry.grants = kept.unwrap_or_default());
            }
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
        match wasm.map(|wasm| library.add_component((&file, &wasm), is_new)).transpose()? {
            Some(Ok((code, mut listing))) => {
                let warn = |warning| Problem::warning(&file, 1, warning, "Change the component's exports.");
                self.problems.extend(listing.warnings.drain(..).map(warn));
                let entry = entry(ConnectorOrigin::DropIn, code.digest.clone(), listing, grants);
                self.compiled.push(code);
                return Ok(Some(ComponentEntry { has_policy_file, ..entry }));
            }
            Some(Err(problem)) => self.problems.push(problem),
            None => {}
        }
        // Permissions are always the current ones, also for code that is kept.
        Ok(self.keep(earlier, &file).map(|kept| ComponentEntry { grants, has_policy_file, ..kept }))
    }
}

pub(super) fn built_in_entry(
    (built_in, code): &(&BuiltIn, Arc<Component>),
    grants: Grants,
    library: &Library,
) -> Result<ComponentEntry> {
    let listing = match built_in.listing {
        Some(listing) => serde_json::from_str(listing).map_err(|error| broken(built_in, error))?,
        None => library.sandbox.list(code).map_err(|why| broken(built_in, why))?,
    };
    Ok(entry(ConnectorOrigin::BuiltIn, code.digest.clone(), listing, grants))
}

/// Its own, and what the project adds to them.
pub(super) fn built_in_grants(built_in: &BuiltIn, connectors: &[(String, Connector)]) -> Result<Grants> {
    let mut grants = parse_toml(built_in.name, built_in.grants).map_err(|problem| broken(built_in, problem))?;
    if let Some((_, Connector::Grants { grants: Some(more), .. })) = connectors.iter().find(|it| it.0 == built_in.name)
    {
        extend(&mut grants, more);
    }
    serde_json::from_value(grants).map(|AnySpelling(grants)| grants).map_err(|error| broken(built_in, error))
}

fn broken(built_in: &BuiltIn, why: impl std::fmt::Display) -> Error {
    Error::Setup(format!("The built-in component {} is broken: {why}", built_in.name))
}

pub(super) fn entry(origin: ConnectorOrigin, code: Digest, listing: Listing, grants: Grants) -> ComponentEntry {
    let tools = listing.tools.into_iter().map(|tool| (String::new(), tool)).collect();
    let Listing { kind, migrates, .. } = listing;
    ComponentEntry { origin, code, kind, grants, has_policy_file: false, migrates, service: None, tools }
}

/// Lists grow, and any other value is replaced.
fn extend(grants: &mut Value, more: &Value) {
    match (grants, more) {
        (Value::Array(items), Value::Array(more)) => items.extend(more.iter().cloned()),
        (Value::Object(keys), Value::Object(more)) => {
            for (written, more) in more {
                let key = keys.keys().find(|key| is_key(written, key)).unwrap_or(written).clone();
                extend(keys.entry(key).or_insert(Value::Null), more);
            }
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
