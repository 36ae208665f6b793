//! The Wasmtime engine, and the components compiled for it.

use std::cell::Cell;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use stagehost_store::Digest;
use wasmtime::component::{HasSelf, InstancePre, Linker};
use wasmtime::{Config, Enabled, Engine, InstanceAllocationStrategy, PoolingAllocationConfig};

use crate::bindings::migrating::MigratingIndices;
use crate::bindings::{Job, JobIndices};
use crate::cache::Cache;
use crate::component::Wasm;
use crate::foreign::Functions;
use crate::instance::Guest;
use crate::share::Lanes;
use crate::{Compiler, Component, Effects, Listing, Share};

const OUR_TOOLS: &str = "stagehost:component/tools";
const OUR_MIGRATE: &str = "stagehost:component/migrate";
/// How many calls run at once. Others wait their turn.
const CONCURRENT_CALLS: u32 = 64;
/// How deep jobs may call one another, counting the first.
pub(crate) const DEEPEST_CALL: u32 = 4;
/// How often running code is made to look at the clock.
pub(crate) const TICK: Duration = Duration::from_millis(25);

thread_local! {
    /// This thread's calls are made for one that has a turn and waits for them, so they must not wait for a turn.
    pub(crate) static HAS_A_TURN: Cell<bool> = const { Cell::new(false) };
}

pub struct Sandbox {
    /// WASI's timers need a reactor.
    pub(crate) reactor: tokio::runtime::Handle,
    pub(crate) lanes: Lanes,
    compiler: OnceLock<Compiler>,
    /// Made with its engine when a component is first needed, which listing tools does not do.
    linker: OnceLock<Result<Linker<Guest>, String>>,
    cache: Cache,
    running: Mutex<u32>,
    has_room: Condvar,
}

pub(crate) struct Linked {
    pub pre: InstancePre<Guest>,
    pub exports: Exports,
    pub migrate: Option<MigratingIndices>,
}

pub(crate) enum Exports {
    /// Our own `tools` interface.
    Tools(JobIndices),
    Functions(Functions),
}

impl Sandbox {
    pub fn new(reactor: tokio::runtime::Handle) -> Result<Arc<Self>, String> {
        let sandbox = Arc::new(Self {
            reactor,
            lanes: Lanes::new(),
            compiler: OnceLock::new(),
            linker: OnceLock::new(),
            cache: Cache::open(),
            running: Mutex::new(0),
            has_room: Condvar::new(),
        });
        let ticking = Arc::downgrade(&sandbox);
        let tick = move || {
            while let Some(()) = ticking.upgrade().map(|sandbox| sandbox.tick()) {
                std::thread::sleep(TICK);
            }
        };
        std::thread::Builder::new().name("epochs".into()).spawn(tick).map_err(|error| error.to_string())?;
        Ok(sandbox)
    }

    fn tick(&self) {
        if let Some(Ok(linker)) = self.linker.get() {
            linker.engine().increment_epoch();
        }
    }

    fn linker(&self) -> Result<&Linker<Guest>, String> {
        let linker = self.linker.get_or_init(|| linker().map_err(|error| format!("{error:#}")));
        linker.as_ref().map_err(Clone::clone)
    }

    /// From now on only built-ins are compiled in this process.
    pub fn compile_with(&self, compiler: Compiler) {
        self.compiler.get_or_init(|| compiler);
    }

    /// The tools that a component declares, or why it cannot be used.
    pub fn list(self: &Arc<Self>, component: &Arc<Component>) -> Result<Listing, String> {
        if let Some(listing) = self.cache.listing(&component.digest) {
            return Ok(listing);
        }
        let listing = self.ask_for_listing(component)?;
        self.cache.keep_listing(&component.digest, &listing);
        Ok(listing)
    }

    /// Starts the component whatever is cached, and so shows that it runs.
    pub fn ask_for_listing(self: &Arc<Self>, component: &Arc<Component>) -> Result<Listing, String> {
        let text = match &self.link(component)?.exports {
            Exports::Tools(tools) => Effects::list(self, component, tools)?,
            Exports::Functions(functions) => return Ok(functions.listing()),
        };
        let mut listing: Listing =
            serde_json::from_str(&text).map_err(|error| format!("its list of tools is wrong: {error}"))?;
        if listing.version != 1 {
            return Err(format!("its list of tools has version {}, which needs a later Stagehost", listing.version));
        }
        listing.warnings.clear();
        listing.migrates = self.link(component)?.migrate.is_some();
        listing.tools.iter_mut().for_each(|tool| tool.output_schema = None);
        Ok(listing)
    }

    /// Compiles the component, or loads it from the cache, so that its first call need not.
    pub fn prepare(&self, component: &Component) -> Result<(), String> {
        self.link(component).map(drop)
    }

    /// Whether its compiled code is in the cache.
    pub fn has_compiled(&self, component: &Component) -> bool {
        self.linker().is_ok_and(|linker| self.cache.has_code(linker.engine(), &component.digest))
    }

    pub(crate) fn link<'a>(&self, component: &'a Component) -> Result<&'a Linked, String> {
        component.linked(|wasm| self.load(&component.digest, wasm))
    }

    fn load(&self, digest: &Digest, wasm: &mut Wasm) -> Result<Linked, String> {
        let linker = self.linker()?;
        let engine = linker.engine();
        let code = self.cache.code(engine, digest, || self.compile(engine, wasm))?;
        let misfit = |error| format!("it does not fit this host: {error:#}");
        let pre = linker.instantiate_pre(&code).map_err(misfit)?;
        let has = |ours| code.component_type().exports(engine).any(|(name, _)| name.starts_with(ours));
        let migrate = has(OUR_MIGRATE).then(|| MigratingIndices::new(&pre)).transpose().map_err(misfit)?;
        let exports = match has(OUR_TOOLS) {
            true => Exports::Tools(JobIndices::new(&pre).map_err(misfit)?),
            false => Exports::Functions(Functions::of(&code, wasm.bytes()?)),
        };
        Ok(Linked { pre, exports, migrate })
    }

    fn compile(&self, engine: &Engine, wasm: &mut Wasm) -> Result<wasmtime::component::Component, String> {
        let compiler = self.compiler.get().filter(|_| !wasm.is_built_in());
        let wasm = wasm.bytes()?;
        if wasmparser::Parser::is_core_wasm(wasm) {
            return Err("it is a core module, not a component (in Rust, build it for wasm32-wasip2)".into());
        }
        match compiler {
            Some(compiler) => compiler.compile(engine, wasm),
            None => wasmtime::component::Component::from_binary(engine, wasm)
                .map_err(|error| why_it_does_not_compile(&error)),
        }
    }

    /// Waits until there is room in the pool for one more call and all that it may call.
    ///
    /// A tenant takes no more turns than it leaves free, so there is room for a quiet one beside several busy ones.
    pub(crate) fn take_turn<'a>(&'a self, share: Option<&'a Share>) -> Option<Turn<'a>> {
        if HAS_A_TURN.get() {
            return None;
        }
        let its_own = || share.map_or(0, |share| share.running.load(Ordering::Relaxed));
        let mut running = self.running.lock();
        self.has_room.wait_while(&mut running, |running| *running + its_own() >= CONCURRENT_CALLS);
        *running += 1;
        share.map(|share| share.running.fetch_add(1, Ordering::Relaxed));
        Some(Turn(self, share))
    }
}

pub(crate) struct Turn<'a>(&'a Sandbox, Option<&'a Share>);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let Self(sandbox, share) = *self;
        share.map(|share| share.running.fetch_sub(1, Ordering::Relaxed));
        *sandbox.running.lock() -= 1;
        // Of tenants' calls, the one that has waited longest may not be one that can go on.
        if share.is_some() {
            sandbox.has_room.notify_all();
        } else {
            sandbox.has_room.notify_one();
        }
    }
}

pub(crate) fn config() -> Config {
    let mut config = Config::new();
    config.epoch_interruption(true).cranelift_nan_canonicalization(true).relaxed_simd_deterministic(true);
    config.wasm_component_model_map(true).wasm_component_model_fixed_length_lists(true);
    config
}

pub(crate) fn why_it_does_not_compile(error: &wasmtime::Error) -> String {
    let cause = error.root_cause().to_string();
    format!("it is not a whole WebAssembly component: {}", cause.split(" - expected").next().unwrap_or_default())
}

fn linker() -> wasmtime::Result<Linker<Guest>> {
    let pooled = Engine::new(config().allocation_strategy(InstanceAllocationStrategy::Pooling(pool())));
    // The pool reserves a terabyte of address space, which some machines refuse.
    let mut linker = Linker::new(&pooled.or_else(|_| Engine::new(&config()))?);
    crate::wasi::add_to_linker(&mut linker)?;
    Job::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    Ok(linker)
}

fn pool() -> PoolingAllocationConfig {
    let instances = CONCURRENT_CALLS * DEEPEST_CALL;
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(instances).total_memories(instances).total_stacks(instances);
    // A component is several core modules, and one with a language runtime in it is dozens.
    pool.total_core_instances(instances * 64).total_tables(instances * 4).table_elements(100_000);
    pool.max_memories_per_component(DEEPEST_CALL).max_tables_per_component(16).max_tables_per_module(4);
    // Clearing a used slot by hand is far cheaper than having the kernel fault its pages in again.
    pool.linear_memory_keep_resident(2 << 20).table_keep_resident(2 << 20).pagemap_scan(Enabled::Auto);
    pool
}
