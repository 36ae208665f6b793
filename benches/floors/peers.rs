//! Restate and DBOS, as `benches/peers/with` installs them.

use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::http::Connection;
use crate::load::{Contender, Runner};
use crate::process::{AMOUNT, ORDER};
use crate::project::scratch_folder;
use crate::running::Running;

// The namespace has no other servers. The first two are Restate's defaults.
const RESTATE_INGRESS: u16 = 8080;
const RESTATE_ADMIN: u16 = 9070;
const RESTATE_SERVICE: u16 = 9080;
const DBOS: u16 = 8000;
const RUN: &str = "POST /refund/run";
const TIME_TO_START: Duration = Duration::from_secs(120);

/// Shows that this process has no network but loopback. Nothing else can start a peer.
pub struct Peers(PathBuf);

pub struct Peer {
    processes: Vec<Running>,
    port: u16,
    steps: u64,
    completed_runs: fn() -> Option<u64>,
    /// Last, so that it is removed after they have gone.
    _folder: TempDir,
}

impl Peers {
    pub fn installed() -> Option<Self> {
        let folder = std::env::var_os("STAGEHOST_BENCH_PEERS")?;
        let devices = std::fs::read_to_string("/proc/self/net/dev").unwrap_or_default();
        let interfaces: Vec<_> = devices.lines().filter_map(|line| Some(line.split_once(':')?.0.trim())).collect();
        assert_eq!(interfaces, ["lo"], "the peers run only where loopback is the only interface; use benches/run");
        Some(Self(folder.into()))
    }

    pub fn restate(&self, steps: u64) -> Peer {
        let (folder, home) = (scratch_folder(), self.0.join("restate"));
        let mut server = command(&home.join("server"), &folder);
        server.arg("--no-logo").arg("--config-file").arg(home.join("server.toml"));
        let mut service = command(&home.join("node"), &folder);
        service.arg(home.join("process.ts")).arg(RESTATE_SERVICE.to_string());
        service.env("NODE_ENV", "production").env("RESTATE_LOGGING", "ERROR");
        let processes = vec![Running::start(&mut server), Running::start(&mut service)];
        let peer = Peer { processes, port: RESTATE_INGRESS, steps, completed_runs: || None, _folder: folder };
        let deployment = json!({ "uri": format!("http://{}", address(RESTATE_SERVICE)) });
        await_success(RESTATE_ADMIN, "POST /deployments", &deployment.to_string());
        await_success(RESTATE_INGRESS, RUN, &peer.request());
        peer
    }

    pub fn dbos(&self, steps: u64) -> Peer {
        let (folder, home) = (scratch_folder(), self.0.join("dbos"));
        let mut program = command(&home.join("bin/python"), &folder);
        let processes = vec![Running::start(program.arg(home.join("process.py")).arg(DBOS.to_string()))];
        await_success(DBOS, "GET /", "");
        let completed_runs = || Connection::open(address(DBOS)).ask("GET /", &Value::Null).as_u64();
        Peer { processes, port: DBOS, steps, completed_runs, _folder: folder }
    }
}

impl Peer {
    fn request(&self) -> String {
        json!({ "order": ORDER, "amount": AMOUNT, "steps": self.steps }).to_string()
    }
}

impl Contender for Peer {
    fn client(&self) -> Runner {
        let (mut connection, request) = (Connection::open(address(self.port)), self.request());
        let last_total = format!("{}}}", AMOUNT + self.steps as f64);
        Box::new(move || {
            let answer = connection.send(RUN, "", &request);
            assert!(answer.status() == 200 && answer.body.ends_with(&last_total), "{}", answer.body);
        })
    }

    fn peak_memory(&self) -> Option<u64> {
        self.processes.iter().map(|process| process.pid().peak_memory()).sum()
    }

    fn completed_runs(&self) -> Option<u64> {
        (self.completed_runs)()
    }
}

/// With no variables, since both peers take settings from them.
fn command(program: &Path, folder: &TempDir) -> Command {
    let mut command = Command::new(program);
    command.env_clear().current_dir(folder).stdin(Stdio::null()).stdout(std::io::stderr());
    command
}

fn address(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}

fn await_success(port: u16, request: &str, body: &str) {
    let start = Instant::now();
    loop {
        let answer = TcpStream::connect(address(port)).map(|_| Connection::open(address(port)).send(request, "", body));
        match answer {
            Ok(answer) if answer.status() < 300 => return,
            _ if start.elapsed() < TIME_TO_START => std::thread::sleep(Duration::from_millis(100)),
            failure => panic!("{request} on port {port} still fails: {:?}", failure.map(|answer| answer.body)),
        }
    }
}
