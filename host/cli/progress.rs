//! One line on a terminal's stderr that says what is taking so long. Nothing of it stays on the screen.
//!
//! A command holds a [`Task`] for as long as it works. The crates below know of no terminal: they hold a span with
//! the target [`TARGET`], without entering it, and [`Spans`] shows its name and its fields.

use std::fmt::{Debug, Display};
use std::io::{self, IsTerminal, Read, Write};
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use tokio::io::AsyncWrite;
use tracing::field::Field;
use tracing::span::{Attributes, Id};
use tracing_subscriber::layer::{self, Layer};
use tracing_subscriber::registry::LookupSpan;

use crate::output::one_line;

pub const TARGET: &str = "progress";
/// Work that ends sooner is never shown.
const DELAY: Duration = Duration::from_millis(300);
const FRAME: Duration = Duration::from_millis(200);
const ERASE: &str = "\r\x1b[K";
/// A line that has wrapped cannot be erased.
const WRAP_OFF: &str = "\x1b[?7l";
const WRAP_ON: &str = "\x1b[?7h";

/// Unset while progress is not shown.
static LINE: OnceLock<Mutex<Line>> = OnceLock::new();

/// Work that is shown until this is dropped.
pub struct Task(Arc<Work>);

/// What a task's count is.
pub enum Measure {
    None,
    Bytes,
    ShareOf(u64),
    Items,
}

struct Work {
    text: String,
    measure: Measure,
    done: AtomicU64,
    began: Instant,
}

#[derive(Default)]
struct Line {
    /// The oldest first.
    work: Vec<Arc<Work>>,
    is_drawn: bool,
}

/// Shows progress from now on, if stderr is a terminal that can erase a line.
pub fn start() {
    let can_erase = std::env::var("TERM").map_or(std::env::var_os("WT_SESSION").is_some(), |kind| kind != "dumb");
    if can_erase && io::stderr().is_terminal() && LINE.set(Mutex::default()).is_ok() {
        // Without the thread nothing is drawn, and the work is done all the same.
        drop(std::thread::Builder::new().name("progress".into()).spawn(|| {
            while let Some(()) = line().map(|mut line| line.draw()) {
                std::thread::sleep(FRAME);
            }
        }));
    }
}

pub fn is_shown() -> bool {
    LINE.get().is_some()
}

/// Keeps the line out of the way while `write` prints.
pub fn aside<T>(write: impl FnOnce() -> T) -> T {
    let mut line = line();
    line.iter_mut().for_each(|line| line.erase());
    write()
}

fn line() -> Option<MutexGuard<'static, Line>> {
    Some(LINE.get()?.lock().unwrap_or_else(PoisonError::into_inner))
}

impl Task {
    pub fn begin(text: impl Display) -> Self {
        Self::measured(text, Measure::None)
    }

    pub fn measured(text: impl Display, measure: Measure) -> Self {
        let work = Arc::new(Work { text: text.to_string(), measure, done: AtomicU64::new(0), began: Instant::now() });
        line().iter_mut().for_each(|line| line.work.push(work.clone()));
        Self(work)
    }

    pub fn advance(&self, amount: usize) {
        self.0.done.fetch_add(amount as u64, Ordering::Relaxed);
    }

    /// Advances by each byte that goes through.
    pub fn counting<T>(&self, stream: T) -> Counting<'_, T> {
        Counting { stream, task: self }
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        let Some(mut line) = line() else { return };
        line.work.retain(|work| !Arc::ptr_eq(work, &self.0));
        if line.work.is_empty() {
            line.erase();
        }
    }
}

impl Line {
    fn draw(&mut self) {
        let Some(took) = self.work.first().map(|work| work.began.elapsed()).filter(|took| *took > DELAY) else {
            return;
        };
        let mut parts: Vec<_> = self.work.iter().map(|work| work.describe()).collect();
        parts.dedup();
        let text = format!("{ERASE}{WRAP_OFF}[{} s] {}{WRAP_ON}", took.as_secs(), one_line(&parts.join(" > "), 200));
        self.is_drawn = io::stderr().write_all(text.as_bytes()).is_ok();
    }

    fn erase(&mut self) {
        if std::mem::take(&mut self.is_drawn) {
            drop(io::stderr().write_all(ERASE.as_bytes()));
        }
    }
}

impl Work {
    fn describe(&self) -> String {
        let (text, done) = (&self.text, self.done.load(Ordering::Relaxed));
        match self.measure {
            Measure::Bytes => format!("{text}, {:.1} MiB", done as f64 / f64::from(1 << 20)),
            Measure::ShareOf(total @ 1..) => format!("{text}, {}%", done.min(total) * 100 / total),
            Measure::Items => format!("{text}, {done} done"),
            _ => text.clone(),
        }
    }
}

pub struct Counting<'a, T> {
    stream: T,
    task: &'a Task,
}

impl<T: Read> Read for Counting<'_, T> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.stream.read(bytes).inspect(|count| self.task.advance(*count))
    }
}

impl<T: Write> Write for Counting<'_, T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write(bytes).inspect(|count| self.task.advance(*count))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

/// For a stream in memory, which never waits.
impl<T: Write + Unpin> AsyncWrite for Counting<'_, T> {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Poll::Ready(self.get_mut().write(bytes))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

pub struct Spans;

impl<S: tracing::Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Spans {
    fn on_new_span(&self, new: &Attributes<'_>, id: &Id, context: layer::Context<'_, S>) {
        if let Some(span) = context.span(id).filter(|span| span.metadata().target() == TARGET) {
            let mut text = span.name().to_owned();
            new.record(&mut |_: &Field, value: &dyn Debug| text += &format!(" {value:?}"));
            span.extensions_mut().insert(Task::begin(text));
        }
    }
}
