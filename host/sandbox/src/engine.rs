//! The Wasmtime engine, and the components compiled for it.

use std::borrow::Cow;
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
use crate::foreign::Functions;
use crate::instance::Guest;
use crate::share::Lanes;
use crate::{Compiler, Effects, Listing, Share};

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
    pub(crate) engine: Engine,
    /// WASI's timers need a reactor.
    pub(crate) reactor: tokio::runtime::Handle,
    pub(crate) lanes: Lanes,
    compiler: OnceLock<Compiler>,
    linker: OnceLock<Result<Linker<Guest>, String>>,
    cache: Cache,
    running: Mutex<u32>,
    has_room: Condvar,
}

/// A component's bytes, compiled when they are first needed.
pub struct Component {
    pub digest: Digest,
    wasm: Mutex<Option<Cow<'static, [u8]>>>,
    linked: OnceLock<Result<Linked, String>>,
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

impl Component {
    pub fn new(wasm: Cow<'static, [u8]>) -> Arc<Self> {
        Arc::new(Self { digest: Digest::of(&wasm), wasm: Mutex::new(Some(wasm)), linked: OnceLock::new() })
    }
}

impl Sandbox {
    pub fn new(reactor: tokio::runtime::Handle) -> Result<Arc<Self>, String> {
        let config = config();
        let pooled = Engine::new(config.clone().allocation_strategy(InstanceAllocationStrategy::Pooling(pool())));
        // The pool reserves a terabyte of address space, which some machines refuse.
        let engine = pooled.or_else(|_| Engine::new(&config)).map_err(|error| format!("{error:#}"))?;
        let ticking = engine.weak();
        let tick = move || {
            while let Some(()) = ticking.upgrade().map(|engine| engine.increment_epoch()) {
                std::thread::sleep(TICK);
            }
        };
        std::thread::Builder::new().name("epochs".into()).spawn(tick).map_err(|error| error.to_string())?;
        let cache = Cache::open(&engine);
        Ok(Arc::new(Self {
            engine,
            reactor,
            lanes: Lanes::new(),
            compiler: OnceLock::new(),
            linker: OnceLock::new(),
            cache,
            running: Mutex::new(0),
            has_room: Condvar::new(),
        }))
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

    pub(crate) fn link<'a>(&self, component: &'a Component) -> Result<&'a Linked, String> {
        let linked = component.linked.get_or_init(|| {
            let wasm = component.wasm.lock().take().unwrap_or_default();
            let code = match self.cache.code(&self.engine, &component.digest) {
                Some(code) => code,
                None => self
                    .compile(&wasm, matches!(wasm, Cow::Borrowed(_)))
                    .inspect(|code| self.cache.keep_code(&component.digest, code))?,
            };
            let linker = self.linker.get_or_init(|| linker(&self.engine).map_err(|error| format!("{error:#}")));
            let misfit = |error| format!("it does not fit this host: {error:#}");
            let pre = linker.as_ref()?.instantiate_pre(&code).map_err(misfit)?;
            let has = |ours| code.component_type().exports(&self.engine).any(|(name, _)| name.starts_with(ours));
            let migrate = has(OUR_MIGRATE).then(|| MigratingIndices::new(&pre)).transpose().map_err(misfit)?;
            let exports = match has(OUR_TOOLS) {
                true => Exports::Tools(JobIndices::new(&pre).map_err(misfit)?),
                false => Exports::Functions(Functions::of(&code, &wasm)),
            };
            Ok(Linked { pre, exports, migrate })
        });
        linked.as_ref().map_err(Clone::clone)
    }

    fn compile(&self, wasm: &[u8], is_built_in: bool) -> Result<wasmtime::component::Component, String> {
        if wasmparser::Parser::is_core_wasm(wasm) {
            return Err("it is a core module, not a component (in Rust, build it for wasm32-wasip2)".into());
        }
        match self.compiler.get().filter(|_| !is_built_in) {
            Some(compiler) => compiler.compile(&self.engine, wasm),
            None => wasmtime::component::Component::from_binary(&self.engine, wasm)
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

fn linker(engine: &Engine) -> wasmtime::Result<Linker<Guest>> {
    let mut linker = Linker::new(engine);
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
