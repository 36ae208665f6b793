//! One instance, from its birth to the end of its one call.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use rand::SeedableRng;
use rand::rngs::ChaCha12Rng;
use stagehost_store::Digest;
use wasmtime::component::ResourceTable;
use wasmtime::{ResourceLimiter, Store, UpdateDeadline};
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtx, WasiCtxView, WasiView};

use crate::bindings::Job;
use crate::{Effects, Installed, Stop, ToolEffect};

const MAX_TABLE_ELEMENTS: usize = 100_000;
const MAX_HANDLES: usize = 10_000;
/// How much of what a crashed component last printed goes into the error.
const LAST_WORDS_BYTES: usize = 400;

/// What the host holds for an instance.
pub(crate) struct Guest {
    pub(crate) component: Arc<Installed>,
    pub(crate) effect: ToolEffect,
    /// Lent to a tool that this one calls, for as long as that runs.
    pub(crate) effects: Option<Box<Effects>>,
    pub(crate) deadline: Instant,
    /// Set by an import that ends the call.
    pub(crate) stop: Option<Stop>,
    memory_used: u64,
    wasi: WasiCtx,
    handles: ResourceTable,
}

/// Runs `work` on a fresh instance of `component`, within its limits and before `deadline`.
pub(crate) fn run<T>(
    effects: Box<Effects>,
    (component, effect): (&Arc<Installed>, ToolEffect),
    deadline: Option<Instant>,
    work: impl AsyncFnOnce(&Job, &mut Store<Guest>) -> wasmtime::Result<T>,
) -> (Result<T, Stop>, Box<Effects>) {
    let (mut effects, limits) = (effects, &component.grants.limits);
    let sandbox = effects.world.sandbox.clone();
    // Compiling is the host's time, not the component's.
    let linked = match sandbox.link(&component.code) {
        Ok(linked) => linked,
        Err(why) => return (Err(Stop::Trap(why)), effects),
    };
    let _turn = deadline.is_none().then(|| sandbox.take_turn());
    let own_deadline = Instant::now() + limits.time.0;
    let deadline = deadline.map_or(own_deadline, |outer| outer.min(own_deadline));
    let printed = MemoryOutputPipe::new(usize::try_from(limits.output.0).unwrap_or(usize::MAX));
    let wasi = wasi_context(&mut effects, component, &printed);
    let mut handles = ResourceTable::new();
    handles.set_max_capacity(MAX_HANDLES);
    let guest = Guest {
        component: component.clone(),
        effect,
        effects: Some(effects),
        deadline,
        stop: None,
        memory_used: 0,
        wasi,
        handles,
    };

    let mut store = Store::new(&sandbox.engine, guest);
    store.limiter(|guest| guest);
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(move |_| {
        Ok(if Instant::now() < deadline { UpdateDeadline::Continue(1) } else { UpdateDeadline::Interrupt })
    });
    let _reactor = sandbox.reactor.enter();
    let outcome = finish_by(deadline, async { work(&linked.instantiate_async(&mut store).await?, &mut store).await });

    let guest = store.into_data();
    let effects = guest.effects.expect("a nested call always hands the effects back");
    let printed = printed.contents();
    let text = |bytes: &[u8]| effects.secrets(component).scrub_text(String::from_utf8_lossy(bytes).trim().to_owned());
    if !printed.is_empty() {
        tracing::debug!("{} printed: {}", component.name, text(&printed));
    }
    let outcome = match (outcome, guest.stop) {
        (_, Some(stop)) => Err(stop),
        (Some(Ok(value)), None) => Ok(value),
        _ if printed.len() as u64 >= limits.output.0 => Err(Stop::Output(limits.output)),
        (Some(Err(error)), None) if Instant::now() < deadline => {
            let said = text(&printed);
            let last_words = &said[said.ceil_char_boundary(said.len().saturating_sub(LAST_WORDS_BYTES))..];
            Err(Stop::Trap(format!("{}. {last_words}", error.root_cause()).trim_end().trim_end_matches('.').to_owned()))
        }
        _ => Err(Stop::Time(limits.time.0)),
    };
    (outcome, effects)
}

/// WASI with the call's clock and seed and the granted variables, and with no file, socket or input.
fn wasi_context(effects: &mut Effects, component: &Installed, printed: &MemoryOutputPipe) -> WasiCtx {
    let stream = effects.next_random_stream();
    let seed = |purpose: &str| Digest::raw(format!("{stream}/{purpose}").as_bytes());
    let map_order = seed("map-order").into_iter().fold(0, |number: u128, byte| number << 8 | u128::from(byte));
    let clock = Fixed(Duration::from_millis(effects.start.clock.unsigned_abs()));
    WasiCtx::builder()
        .envs(&effects.variables(component))
        .stdout(printed.clone())
        .stderr(printed.clone())
        .wall_clock(clock)
        .monotonic_clock(clock)
        .secure_random(ChaCha12Rng::from_seed(seed("secure")))
        .insecure_random(ChaCha12Rng::from_seed(seed("insecure")))
        .insecure_random_seed(map_order)
        .allow_tcp(false)
        .allow_udp(false)
        .allow_ip_name_lookup(false)
        .build()
}

/// Drives `future` on this thread, and drops it if it is still waiting at `deadline`.
///
/// Epochs stop only code that runs, so this is what ends a sleep. It is not tokio's `block_on`, inside which
/// an import could not block on a database driver or call another component.
fn finish_by<T>(deadline: Instant, future: impl Future<Output = T>) -> Option<T> {
    struct Unpark(std::thread::Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let waker = Waker::from(Arc::new(Unpark(std::thread::current())));
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Some(value);
        }
        std::thread::park_timeout(deadline.checked_duration_since(Instant::now())?);
    }
}

#[derive(Clone, Copy)]
struct Fixed(Duration);

impl HostWallClock for Fixed {
    fn resolution(&self) -> Duration {
        Duration::from_millis(1)
    }

    fn now(&self) -> Duration {
        self.0
    }
}

impl HostMonotonicClock for Fixed {
    fn resolution(&self) -> u64 {
        1_000_000
    }

    fn now(&self) -> u64 {
        u64::try_from(self.0.as_nanos()).unwrap_or(u64::MAX)
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.handles }
    }
}

impl Guest {
    /// Ends the call, for a reason that a bare trap would not tell.
    pub(crate) fn halt<T>(&mut self, stop: Stop) -> wasmtime::Result<T> {
        self.stop = Some(stop);
        Err(wasmtime::format_err!("stopped by the host"))
    }
}

impl ResourceLimiter for Guest {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        let limit = self.component.grants.limits.memory;
        self.memory_used = self.memory_used.saturating_add(desired.saturating_sub(current) as u64);
        if self.memory_used > limit.0 { self.halt(Stop::Memory(limit)) } else { Ok(true) }
    }

    fn table_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(desired <= MAX_TABLE_ELEMENTS)
    }
}
