//! Compiles other people's components in a process of its own, whose time and memory are bounded.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use parking_lot::FairMutex;
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::engine::{config, why_it_does_not_compile};
use crate::grants::{Size, Time};

const MAX_CODE_BYTES: u64 = 1 << 30;
/// What the process writes first: whether code follows, or the reason why there is none.
const CODE: u8 = 0;
const REASON: u8 = 1;

/// A program that calls [`compile_for_a_host`] with its last two arguments, which are added to these.
pub struct Compiler {
    pub program: PathBuf,
    pub arguments: &'static [&'static str],
    pub memory: Size,
    pub time: Time,
}

impl Compiler {
    #[allow(unsafe_code)]
    pub(crate) fn compile(&self, engine: &Engine, wasm: &[u8]) -> Result<Component, String> {
        static ONE_AT_A_TIME: FairMutex<()> = FairMutex::new(());
        let _turn = ONE_AT_A_TIME.lock();
        let output = self.run(wasm).map_err(|error| format!("its compiler cannot be started: {error}"))?;
        match output.as_ref().and_then(|output| output.split_first()) {
            // SAFETY: this is the whole output of our own compiler, which has run to its end.
            Some((&CODE, code)) => {
                unsafe { Component::deserialize(engine, code) }.map_err(|error| format!("{error:#}"))
            }
            Some((_, reason)) => Err(String::from_utf8_lossy(reason).into_owned()),
            None => Err(format!(
                "it cannot be compiled within this host's limits of {} and {} of memory",
                String::from(self.time),
                self.memory
            )),
        }
    }

    /// `None` if it has been stopped.
    fn run(&self, wasm: &[u8]) -> io::Result<Option<Vec<u8>>> {
        let mut command = Command::new(&self.program);
        command.args(self.arguments).args([self.memory.0, self.time.0.as_secs() + 1].map(|limit| limit.to_string()));
        command.env_clear().envs(std::env::var_os("SYSTEMROOT").map(|folder| ("SYSTEMROOT", folder)));
        // One thread, so that it leaves the other cores alone and its CPU time is its time.
        command.env("RAYON_NUM_THREADS", "1").env("TOKIO_WORKER_THREADS", "1");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (mut input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let (sender, receiver) = mpsc::channel();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let mut bytes = Vec::new();
                let sent = input.write_all(wasm);
                drop(input);
                drop(
                    sender.send(sent.and_then(|()| output.take(MAX_CODE_BYTES).read_to_end(&mut bytes)).map(|_| bytes)),
                );
            });
            let whole = receiver.recv_timeout(self.time.0).ok().and_then(Result::ok);
            let whole = whole.filter(|bytes| (bytes.len() as u64) < MAX_CODE_BYTES);
            if whole.is_none() {
                child.kill()?;
            }
            let has_ended_well = child.wait()?.success();
            Ok(whole.filter(|_| has_ended_well))
        })
    }
}

/// Reads a component from stdin, and answers the [`Compiler`] that has started this process.
pub fn compile_for_a_host(memory: Size, time: Duration) -> io::Result<()> {
    confine(memory, time)?;
    let mut wasm = Vec::new();
    io::stdin().read_to_end(&mut wasm)?;
    let (mark, bytes) = match Engine::new(&config()).and_then(|engine| engine.precompile_component(&wasm)) {
        Ok(code) => (CODE, code),
        Err(error) => (REASON, why_it_does_not_compile(&error).into_bytes()),
    };
    let mut output = io::stdout();
    output.write_all(&[mark]).and_then(|()| output.write_all(&bytes)).and_then(|()| output.flush())
}

/// The limit on time is for when the host has died, and so cannot end this process.
#[cfg(unix)]
fn confine(memory: Size, time: Duration) -> io::Result<()> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    for (resource, wanted) in [(Resource::Data, memory.0), (Resource::Cpu, time.as_secs()), (Resource::Core, 0)] {
        let limit = Some(getrlimit(resource).maximum.map_or(wanted, |most| most.min(wanted)));
        setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
    }
    Ok(())
}

#[cfg(not(unix))]
fn confine(_: Size, _: Duration) -> io::Result<()> {
    Ok(())
}
