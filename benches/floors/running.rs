//! Child processes, and what Linux says that they hold. Elsewhere nothing is known of that.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::http::Connection;
use crate::report::{Weighed, Work, time};

/// Dropping it kills the process.
pub struct Running(pub Child);

/// A server that has said where it listens, as `stagehost serve --http` does.
pub struct Listening {
    pub process: Running,
    pub address: SocketAddr,
}

#[derive(Clone, Copy)]
pub struct Pid(u32);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(command.spawn().unwrap_or_else(|error| panic!("cannot start {:?}: {error}", command.get_program())))
    }

    pub fn pid(&self) -> Pid {
        Pid(self.0.id())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Listening {
    /// What else it writes to stderr is passed on.
    pub fn start(command: &mut Command) -> Self {
        let mut process = Running::start(command.stdin(Stdio::null()).stderr(Stdio::piped()));
        let mut lines = BufReader::new(process.0.stderr.take().unwrap()).lines().map_while(Result::ok);
        let address = lines.find_map(|line| match line.split_once("Serving MCP at http://") {
            Some((_, url)) => url.split('/').next()?.parse().ok(),
            None => (eprintln!("{line}"), None).1,
        });
        std::thread::spawn(move || lines.for_each(|line| eprintln!("{line}")));
        Self { process, address: address.expect("the server ended before it listened") }
    }

    pub fn connect(&self) -> Connection {
        Connection::open(self.address)
    }
}

impl Pid {
    /// The most bytes that have been resident.
    pub fn peak_memory(self) -> Option<u64> {
        Some(self.status("VmHWM:")? << 10)
    }

    pub fn resident_memory(self) -> Option<u64> {
        Some(self.status("VmRSS:")? << 10)
    }

    pub fn threads(self) -> Option<u64> {
        self.status("Threads:")
    }

    pub fn open_files(self) -> Option<u64> {
        Some(std::fs::read_dir(format!("/proc/{}/fd", self.0)).ok()?.count() as u64)
    }

    /// Its own, and that of the children that it has waited for.
    pub fn cpu_time(self) -> Option<Duration> {
        let stat = self.read("stat")?;
        let ticks = stat.rsplit_once(") ")?.1.split(' ').skip(11).take(4).map(|ticks| ticks.parse::<u64>().ok());
        Some(Duration::from_millis(10 * ticks.sum::<Option<u64>>()?))
    }

    /// Work that this process serves.
    pub fn weighing<W: Work>(self, work: W) -> impl Work + use<W> {
        Weighed(work, move || self.peak_memory())
    }

    fn status(self, field: &str) -> Option<u64> {
        self.read("status")?.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse().ok())
    }

    fn read(self, file: &str) -> Option<String> {
        std::fs::read_to_string(format!("/proc/{}/{file}", self.0)).ok()
    }
}

/// How long the command takes, from its start to its end.
pub fn finish(command: &mut Command) -> Duration {
    let (taken, status) = time(|| command.stdout(Stdio::null()).status().unwrap());
    assert!(status.success(), "{command:?} failed");
    taken
}

/// Runs the command and gives its peak memory. The watching slows it, so this is never timed.
pub fn weigh(command: &mut Command) -> Option<u64> {
    let (mut process, mut peak) = (Running::start(command.stdout(Stdio::null())), None);
    while process.0.try_wait().unwrap().is_none() {
        peak = process.pid().peak_memory().or(peak);
        std::thread::sleep(Duration::from_micros(200));
    }
    assert!(process.0.wait().unwrap().success(), "{command:?} failed");
    peak
}
