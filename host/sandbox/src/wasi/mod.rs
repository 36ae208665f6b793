//! Standard WASI, joined to the same grants and effects as the host's own imports.

mod clocks;
mod config;
mod filesystem;
mod http;
mod metering;

use std::sync::Arc;

use rand::SeedableRng;
use rand::rngs::ChaCha12Rng;
use stagehost_store::Digest;
use wasmtime::component::{Linker, ResourceTable};
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use crate::instance::Guest;
use crate::{Effects, Installed};

/// The version that wasmtime-wasi links, whose functions some of ours replace. Any 0.2 guest is served by it.
const VERSION: &str = "0.2.12";
const MAX_HANDLES: usize = 10_000;

pub(crate) struct Wasi {
    pub(crate) outbox: http::Outbox,
    pub(crate) folders: filesystem::Folders,
    context: WasiCtx,
    http: WasiHttpCtx,
    handles: ResourceTable,
    clock: clocks::Clock,
    variables: Vec<(String, String)>,
    written: Arc<metering::Meter>,
}

impl Wasi {
    /// With the call's clock and seed and the granted variables, and with no socket or input.
    pub(crate) fn new(effects: &mut Effects, component: &Installed, printed: &MemoryOutputPipe) -> Self {
        let stream = effects.next_random_stream();
        let seed = |purpose: &str| Digest::raw(format!("{stream}/{purpose}").as_bytes());
        let map_order = seed("map-order").into_iter().fold(0, |number: u128, byte| number << 8 | u128::from(byte));
        let (clock, variables) = (clocks::Clock::at(effects.start.clock), effects.variables(component));
        let context = WasiCtx::builder()
            .envs(&variables)
            .stdout(printed.clone())
            .stderr(printed.clone())
            .wall_clock(clock.clone())
            .monotonic_clock(clock.clone())
            .secure_random(ChaCha12Rng::from_seed(seed("secure")))
            .insecure_random(ChaCha12Rng::from_seed(seed("insecure")))
            .insecure_random_seed(map_order)
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .build();
        let mut handles = ResourceTable::new();
        handles.set_max_capacity(MAX_HANDLES);
        let (outbox, folders, written) = Default::default();
        Self { outbox, folders, context, http: WasiHttpCtx::new(), handles, clock, variables, written }
    }
}

pub(crate) fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(linker)?;
    config::add_to_linker(linker)?;
    linker.allow_shadowing(true);
    clocks::add_to_linker(&mut linker.instance(&format!("wasi:clocks/monotonic-clock@{VERSION}"))?)?;
    filesystem::add_preopens(&mut linker.instance(&format!("wasi:filesystem/preopens@{VERSION}"))?)?;
    let mut descriptors = linker.instance(&format!("wasi:filesystem/types@{VERSION}"))?;
    filesystem::add_guards(&mut descriptors)?;
    metering::add_to_linker(&mut descriptors)
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi.context, table: &mut self.wasi.handles }
    }
}

impl WasiHttpView for Guest {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { ctx: &mut self.wasi.http, table: &mut self.wasi.handles, hooks: &mut self.wasi.outbox }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Under any other version our guards would be added beside wasmtime-wasi's functions, not in their place.
    #[test]
    fn the_version_is_the_one_that_wasmtime_links() {
        let mut linker = Linker::<Guest>::new(&wasmtime::Engine::default());
        wasmtime_wasi::p2::add_to_linker_async(&mut linker).unwrap();
        let clash = filesystem::add_guards(&mut linker.instance(&format!("wasi:filesystem/types@{VERSION}")).unwrap());
        assert!(clash.unwrap_err().to_string().contains("defined twice"));
    }
}
