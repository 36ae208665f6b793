//! The part of a deployment that an environment's services make.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use stagehost_sandbox::grants::Secret;
use stagehost_sandbox::{Binding, Component, Kind};

use super::components::{built_in_entry, built_in_grants};
use super::library::Library;
use super::manifest::{ComponentEntry, Draft};
use crate::project::{CONNECTORS, Connector};
use crate::services::{self, Live, Service};
use crate::{Error, Result};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ServiceEntry {
    pub id: String,
    pub plugin: String,
    /// What its tools have in front.
    pub prefix: String,
    pub is_offered: bool,
    pub live: Option<Live>,
}

impl ServiceEntry {
    pub(super) fn binding(&self) -> Binding {
        let (path, context) = (format!("/services/{}", self.id), json!({ "live": self.live }));
        Binding { prefix: self.prefix.clone(), path, context }
    }
}

impl Draft {
    /// A replica that has been dropped in stands in for the built-in of its name.
    pub(super) fn add_services(
        &mut self,
        services: &[Service],
        connectors: &[(String, Connector)],
        library: &Library,
    ) -> Result<()> {
        for service in services {
            let Service { id, plugin, is_offered, live, .. } = service.clone();
            let dropped_in = self.manifest.components.get(&plugin).filter(|entry| entry.kind == Kind::Replica).cloned();
            let built_in = library.built_in(&plugin).filter(|(it, _)| it.is_replica);
            let mut entry = match (dropped_in, built_in) {
                (Some(entry), _) => entry,
                (None, Some(built_in)) => built_in_entry(built_in, built_in_grants(built_in.0, connectors)?, library)?,
                (None, None) => {
                    self.report_missing(service, library)?;
                    continue;
                }
            };
            // Tools are named for their vendor, and those of its further services for the service.
            let mut of_the_vendor = services.iter().filter(|other| other.plugin == plugin);
            let first = services.iter().find(|other| other.id == plugin).or(of_the_vendor.next());
            let prefix = format!("{}_", if first.is_some_and(|first| first.id == id) { &plugin } else { &id });
            // The vendor's hosts lead to one of its replicas, chosen in the same way.
            let replicas = services.iter().filter(|other| other.plugin == plugin && other.live.is_none());
            if replicas.min_by_key(|other| other.id != plugin).is_none_or(|chosen| chosen.id != id) {
                entry.grants.http.serves.clear();
            }
            entry
                .tools
                .iter_mut()
                .for_each(|(name, tool)| (*name, tool.name) = (String::new(), format!("{prefix}{}", tool.name)));
            if let Some(live) = &live {
                entry.grants.http.allow.extend(live.origin());
                let secret = Secret { hosts: Vec::from_iter(live.origin()), expose: false };
                entry.grants.secrets.extend(live.secret.clone().map(|name| (name, secret)));
            }
            let key = format!("{}{id}", services::PREFIX);
            let service = Some(ServiceEntry { id, plugin, prefix, is_offered, live });
            self.manifest.components.insert(key, ComponentEntry { service, ..entry });
        }
        Ok(())
    }

    /// The built-in replicas that would have to be compiled in order to seed `services`.
    pub(crate) fn uncompiled_replicas(&self, services: &[Service], library: &Library) -> Vec<Arc<Component>> {
        let to_seed = services.iter().filter(|service| service.seed.is_some());
        let built_ins = to_seed.filter_map(|service| library.built_in(&service.plugin)).map(|(_, code)| code);
        let is_used = |code: &Component| self.manifest.components.values().any(|entry| entry.code == code.digest);
        built_ins.filter(|code| is_used(code) && !library.sandbox.has_compiled(code)).cloned().collect()
    }

    fn report_missing(&mut self, service: &Service, library: &Library) -> Result<()> {
        let replicas = library.built_ins().iter().filter(|(it, _)| it.is_replica).map(|(it, _)| it.name);
        let file = format!("{CONNECTORS}/{}.", service.plugin);
        let why_it_is_missing = self.problems.iter().find(|problem| problem.file.starts_with(&file));
        let warning = service.missing(replicas, self.has_new_services);
        let warning = warning.map_err(|error| why_it_is_missing.map_or(error, |it| Error::Setup(it.to_string())))?;
        // One that was never there is mentioned when the environment is made, and not by every command after that.
        self.problems.extend((self.has_new_services || service.seed.is_none()).then_some(warning));
        Ok(())
    }
}
