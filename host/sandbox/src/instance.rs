//! One instance, from its birth to the end of its one call.

use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Instant;

use parking_lot::Mutex;
use wasmtime::component::Instance;
use wasmtime::{ResourceLimiter, Store, UpdateDeadline};
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;

use crate::bindings::stagehost::component::types::Failure;
use crate::effects::{Asker, Setback};
use crate::engine::Linked;
use crate::share::{MemoryClaim, Share, stint};
use crate::waiting::finish_by;
use crate::wasi::Wasi;
use crate::{Effects, Installed, Stop, ToolEffect};

const MAX_TABLE_ELEMENTS: usize = 100_000;
/// How much of what a crashed component last printed goes into the error.
const LAST_WORDS_BYTES: usize = 400;

/// What the host holds for an instance.
pub(crate) struct Guest {
    pub(crate) line: Arc<Line>,
    pub(crate) wasi: Wasi,
    memory_used: u64,
    memory_claim: Option<MemoryClaim>,
}

/// An instance's line to its call's effects. It is shared, since `wasi:http` is served while the instance waits.
pub(crate) struct Line {
    pub(crate) component: Arc<Installed>,
    pub(crate) deadline: Instant,
    effect: ToolEffect,
    /// Lent to a tool that this one calls, for as long as that runs.
    pub(crate) effects: Mutex<Option<Box<Effects>>>,
    /// Set by an import that ends the call.
    stop: Mutex<Option<Stop>>,
}

/// Runs `work` on a fresh instance of `component`, within its limits and before `deadline`.
pub(crate) fn run<T>(
    mut effects: Box<Effects>,
    (component, linked, effect): (&Arc<Installed>, &Linked, ToolEffect),
    deadline: Option<Instant>,
    work: impl AsyncFnOnce(Instance, &mut Store<Guest>) -> wasmtime::Result<T>,
) -> (Result<T, Stop>, Box<Effects>) {
    let (sandbox, limits) = (effects.world.sandbox.clone(), &component.grants.limits);
    let share = effects.world.share.clone().or_else(Share::of_this_thread);
    let _turn = deadline.is_none().then(|| sandbox.take_turn(share.as_deref()));
    let own_deadline = Instant::now() + limits.time.0;
    let _stint = share.as_ref().filter(|_| deadline.is_none()).map(|it| stint::begin(&sandbox, it, own_deadline));
    let deadline = deadline.map_or(own_deadline, |outer| outer.min(own_deadline));
    let printed = MemoryOutputPipe::new(usize::try_from(limits.output.0).unwrap_or(usize::MAX));
    let wasi = Wasi::new(&mut effects, component, &printed);
    let outbox = wasi.outbox.clone();
    let (effects, stop) = (Mutex::new(Some(effects)), Mutex::default());
    let line = Arc::new(Line { component: component.clone(), deadline, effect, effects, stop });

    let memory_claim = share.clone().map(MemoryClaim::on);
    let mut store = Store::new(linked.pre.engine(), Guest { line: line.clone(), wasi, memory_used: 0, memory_claim });
    store.limiter(|guest| guest);
    store.set_epoch_deadline(1);
    // It yields so that its requests are served even if it polls for their answers without ever waiting.
    store.epoch_deadline_callback(move |_| {
        stint::tick(deadline);
        Ok(if Instant::now() < deadline { UpdateDeadline::Yield(1) } else { UpdateDeadline::Interrupt })
    });
    let _reactor = sandbox.reactor.enter();
    let outcome = {
        let mut call = pin!(async { work(linked.pre.instantiate_async(&mut store).await?, &mut store).await });
        let served = std::future::poll_fn(|context| match call.as_mut().poll(context) {
            Poll::Pending => outbox.serve(&line, context).map(Err),
            done => done,
        });
        finish_by(deadline, served)
    };
    store.into_data().wasi.folders.sync();

    let effects = line.effects.lock().take().expect("a nested call always hands the effects back");
    let printed = printed.contents();
    let text = |bytes: &[u8]| effects.secrets(component).scrub_text(String::from_utf8_lossy(bytes).trim().to_owned());
    if !printed.is_empty() {
        tracing::debug!("{} printed: {}", component.name, for_the_log(&text(&printed)));
    }
    let outcome = match (outcome, line.stop.lock().take()) {
        // It may have run out inside a tool that it called, whose own limit is not the one to raise.
        (_, Some(Stop::Time(_))) if Instant::now() >= own_deadline => Err(Stop::Time(limits.time.0)),
        (_, Some(stop)) => Err(stop),
        _ if printed.len() as u64 >= limits.output.0 => Err(Stop::Output(limits.output)),
        (Some(Ok(value)), None) => Ok(value),
        (Some(Err(error)), None) if Instant::now() < deadline => {
            let said = text(&printed);
            let last_words = &said[said.ceil_char_boundary(said.len().saturating_sub(LAST_WORDS_BYTES))..];
            Err(Stop::Trap(format!("{}. {last_words}", error.root_cause()).trim_end().trim_end_matches('.').to_owned()))
        }
        _ => Err(Stop::Time(limits.time.0)),
    };
    (outcome, effects)
}

/// Cut and escaped, so that nobody else's text can forge lines or drive the terminal.
pub(crate) fn for_the_log(text: &str) -> String {
    const LOG_LINE_CHARACTERS: usize = 2_000;
    let mut line = String::new();
    for letter in text.chars().take(LOG_LINE_CHARACTERS) {
        if letter.is_control() { line.extend(letter.escape_debug()) } else { line.push(letter) }
    }
    line
}

impl Line {
    /// Gives a refusal to the component, and ends the call on anything worse.
    pub(crate) fn ask<T>(
        &self,
        effect: impl FnOnce(&mut Effects, Asker<'_>) -> Result<T, Setback>,
    ) -> wasmtime::Result<Result<T, Failure>> {
        if Instant::now() >= self.deadline {
            return self.halt(Stop::Time(self.component.grants.limits.time.0));
        }
        let asker = Asker { component: &self.component, effect: self.effect, deadline: self.deadline };
        let mut effects = self.effects.lock();
        let effects = effects.as_deref_mut().ok_or_else(|| wasmtime::format_err!("the instance was re-entered"))?;
        match effects.check_room().and_then(|()| effect(effects, asker)) {
            Ok(value) => Ok(Ok(value)),
            Err(Setback::Refused(failure)) => Ok(Err(failure)),
            Err(Setback::Fatal(stop)) => self.halt(stop),
        }
    }

    /// Ends the call, for a reason that a bare trap would not tell.
    pub(crate) fn halt<T>(&self, stop: Stop) -> wasmtime::Result<T> {
        self.stop.lock().get_or_insert(stop);
        Err(wasmtime::format_err!("stopped by the host"))
    }
}

impl ResourceLimiter for Guest {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        let limit = self.line.component.grants.limits.memory;
        let more = desired.saturating_sub(current) as u64;
        self.memory_used = self.memory_used.saturating_add(more);
        if self.memory_used > limit.0 {
            return self.line.halt(Stop::Memory(limit));
        }
        match self.memory_claim.as_mut().map(|claim| claim.grow(more)) {
            Some(Err(over)) => self.line.halt(Stop::OverQuota(over)),
            _ => Ok(true),
        }
    }

    fn table_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(desired <= MAX_TABLE_ELEMENTS)
    }
}
