//! The record tools, a module for each of processkit's servers.

mod actors;
mod archives;
mod artifacts;
mod bindings;
mod common;
mod decisions;
mod discussions;
mod evals;
mod events;
mod gates;
mod ids;
mod index;
mod links;
mod migrations;
mod models;
mod notes;
mod projections;
mod roles;
mod scopes;
mod side_files;
mod skills;
mod tarball;
mod team;
mod values;
mod workitems;

use records_core::Server;

const SERVERS: &[Server] = &[
    actors::SERVER,
    archives::SERVER,
    artifacts::SERVER,
    bindings::SERVER,
    decisions::SERVER,
    discussions::SERVER,
    evals::SERVER,
    events::SERVER,
    gates::SERVER,
    ids::SERVER,
    index::SERVER,
    migrations::SERVER,
    models::SERVER,
    notes::SERVER,
    projections::AGENT_CARD,
    projections::SECURITY,
    roles::SERVER,
    scopes::SERVER,
    skills::contract::SERVER,
    skills::finder::SERVER,
    skills::router::SERVER,
    team::SERVER,
    workitems::SERVER,
];

pub struct Component;

impl stagehost_sdk::export::Guest for Component {
    fn list() -> String {
        records_core::list(SERVERS)
    }

    fn call(name: String, arguments: String) -> Result<String, String> {
        records_core::call(SERVERS, &name, &arguments)
    }
}

#[cfg(target_arch = "wasm32")]
stagehost_sdk::bindings::export_tools!(Component with_types_in stagehost_sdk::bindings);
