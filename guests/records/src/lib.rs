//! The record tools, a module for each of processkit's servers.

mod actors;
mod artifacts;
mod bindings;
mod common;
mod decisions;
mod discussions;
mod events;
mod gates;
mod ids;
mod index;
mod links;
mod notes;
mod roles;
mod scopes;
mod workitems;

use records_core::Server;

const SERVERS: &[Server] = &[
    actors::SERVER,
    artifacts::SERVER,
    bindings::SERVER,
    decisions::SERVER,
    discussions::SERVER,
    events::SERVER,
    gates::SERVER,
    ids::SERVER,
    index::SERVER,
    notes::SERVER,
    roles::SERVER,
    scopes::SERVER,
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
