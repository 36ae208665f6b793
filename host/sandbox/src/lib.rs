//! Runs components: a fresh instance for each call, with only what it was granted.
//!
//! A component reaches the world through [`Effects`] alone. They collect what it read and what it wants
//! written, and the caller commits that with the call. A call to a child MCP server is one such effect.

mod cache;
mod compiler;
mod component;
mod effects;
mod engine;
mod folder;
mod foreign;
pub mod grants;
mod imports;
mod instance;
pub mod kept_file;
mod network;
mod progress;
mod scrubber;
mod secrets;
pub mod servers;
mod share;
mod tool;
mod variables;
mod waiting;
mod wasi;

pub use compiler::{Compiler, compile_for_a_host};
pub use component::Component;
pub use effects::{
    Aftermath, CACHE_FOLDER, CallStart, Checkpoint, Effects, Journal, Outside, Recorded, Replicas, STATE_FOLDERS,
    World, outdated_reads,
};
pub use engine::Sandbox;
pub use folder::{Folder, MAX_FILE_BYTES, Reserved, Staged, store_error_in};
pub use network::client_for;
pub use progress::{Progress, ProgressListener, hearing_progress};
pub use scrubber::Scrubber;
pub use share::{OverQuota, Reachable, Share, Terms};
pub use tool::{Binding, Code, Declared, Form, Installed, Kind, Listing, Stop, Tool, ToolEffect, ToolError, Toolbox};
pub use variables::Variables;

mod bindings {
    wasmtime::component::bindgen!({
        path: "../../wit",
        world: "job",
        imports: { default: trappable },
        exports: { default: async },
    });

    pub mod migrating {
        wasmtime::component::bindgen!({ path: "../../wit", world: "migrating", exports: { default: async } });
    }
}
