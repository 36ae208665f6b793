//! Restate and DBOS, as `benches/peers/with` installs them.

use std::ffi::OsStr;
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::http::Connection;
use crate::load::{Contender, Runner};
use crate::process::{AMOUNT, ORDER};
use crate::project::scratch_folder;
use crate::running::{Running, finish};

// The namespace has no other servers. Restate's own two and PostgreSQL's are their defaults.
const RESTATE_INGRESS: u16 = 8080;
const RESTATE_ADMIN: u16 = 9070;
const RESTATE_SERVICE: u16 = 9080;
const DBOS: u16 = 8000;
const POSTGRESQL: u16 = 5432;
const RUN: &str = "POST /refund/run";
const TIME_TO_START: Duration = Duration::from_secs(120);

/// Shows that this process has no network but loopback. Nothing else can start a peer.
pub struct Peers(PathBuf);

#[derive(Clone, Copy)]
pub enum Setup {
    Restate { partitions: u32 },
    DbosOnSqlite,
    DbosOnPostgresql,
}

pub struct Peer {
    processes: Vec<Running>,
    port: u16,
    steps: u64,
    completed_runs: fn() -> u64,
    /// Made to find out whether it was ready.
    earlier_runs: u64,
    _database: Option<Running>,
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

    /// Each peer's default set-up, and one that may suit this work better.
    pub fn setups(&self) -> Vec<(&'static str, &'static str, Setup)> {
        let mut setups = vec![
            ("Restate", "with 24 partitions", Setup::Restate { partitions: 24 }),
            ("Restate", "with 1 partition", Setup::Restate { partitions: 1 }),
            ("DBOS", "on SQLite", Setup::DbosOnSqlite),
        ];
        if self.0.join("postgresql").is_dir() {
            setups.push(("DBOS", "on PostgreSQL", Setup::DbosOnPostgresql));
        }
        setups
    }

    pub fn start(&self, setup: Setup, steps: u64) -> Peer {
        let folder = scratch_folder();
        let database = matches!(setup, Setup::DbosOnPostgresql).then(|| self.postgresql(&folder));
        let (processes, port, completed_runs): (_, _, fn() -> u64) = match setup {
            Setup::Restate { partitions } => (self.restate(&folder, partitions), RESTATE_INGRESS, completed_on_restate),
            _ => (vec![self.dbos(&folder, database.is_some())], DBOS, completed_on_dbos),
        };
        await_success(port, RUN, &request(steps));
        let earlier_runs = completed_runs();
        Peer { processes, port, steps, completed_runs, earlier_runs, _database: database, _folder: folder }
    }

    fn restate(&self, folder: &TempDir, partitions: u32) -> Vec<Running> {
        let home = self.0.join("restate");
        let mut server = command(home.join("server"), folder);
        server.arg("--no-logo").arg("--config-file").arg(home.join("server.toml"));
        server.env("RESTATE_DEFAULT_NUM_PARTITIONS", partitions.to_string());
        let mut service = command(home.join("node"), folder);
        service.arg(home.join("process.ts")).arg(RESTATE_SERVICE.to_string());
        service.env("NODE_ENV", "production").env("RESTATE_LOGGING", "ERROR");
        let processes = vec![Running::start(&mut server), Running::start(&mut service)];
        let deployment = json!({ "uri": format!("http://{}", address(RESTATE_SERVICE)) });
        await_success(RESTATE_ADMIN, "POST /deployments", &deployment.to_string());
        processes
    }

    fn dbos(&self, folder: &TempDir, is_on_postgresql: bool) -> Running {
        let mut program = command(self.0.join("dbos/bin/python"), folder);
        program.arg(self.0.join("dbos/process.py")).arg(DBOS.to_string());
        let url = format!("postgresql://dbos@{}/postgres", address(POSTGRESQL));
        Running::start(program.args(is_on_postgresql.then_some(url)))
    }

    /// With its defaults, by which each commit is synced.
    fn postgresql(&self, folder: &TempDir) -> Running {
        // It refuses to run as root, and what it shares between its processes would outlast a kill.
        let program = |name: &str, arguments: &str| {
            let mut unshare = command("unshare", folder);
            unshare.args(["--map-user=1", "--map-group=1", "--ipc"]).arg(self.0.join("postgresql").join(name));
            unshare.args(arguments.split(' '));
            unshare
        };
        finish(&mut program("initdb", "--pgdata=data --username=dbos --auth=trust --encoding=UTF8 --no-sync"));
        let settings = "--unix-socket-directories= --dynamic-shared-memory-type=sysv --log-min-messages=panic";
        let server = Running::start(&mut program("postgres", &format!("-D data -h 127.0.0.1 {settings}")));
        let mut is_ready = program("pg_isready", "--quiet --host=127.0.0.1 --username=dbos --dbname=postgres");
        eventually(
            "PostgreSQL",
            || if is_ready.status().unwrap().success() { Ok(()) } else { Err("no answer".into()) },
        );
        server
    }
}

impl Contender for Peer {
    fn client(&self) -> Runner {
        let (mut connection, request) = (Connection::open(address(self.port)), request(self.steps));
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
        Some((self.completed_runs)() - self.earlier_runs)
    }
}

fn request(steps: u64) -> String {
    json!({ "order": ORDER, "amount": AMOUNT, "steps": steps }).to_string()
}

fn completed_on_restate() -> u64 {
    let query = json!({ "query": "SELECT count(*) AS runs FROM sys_invocation WHERE completion_result = 'success'" });
    let mut admin = Connection::open(address(RESTATE_ADMIN)).with("accept", "application/json");
    admin.ask("POST /query", &query)["rows"][0]["runs"].as_u64().unwrap()
}

fn completed_on_dbos() -> u64 {
    Connection::open(address(DBOS)).ask("GET /", &Value::Null).as_u64().unwrap()
}

/// With no variables, since both peers take settings from them.
fn command(program: impl AsRef<OsStr>, folder: &TempDir) -> Command {
    let mut command = Command::new(program);
    command.env_clear().current_dir(folder).stdin(Stdio::null()).stdout(std::io::stderr());
    command
}

fn address(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}

fn await_success(port: u16, request: &str, body: &str) {
    eventually(&format!("port {port}"), || {
        TcpStream::connect(address(port)).map_err(|error| error.to_string())?;
        let answer = Connection::open(address(port)).send(request, "", body);
        if answer.status() < 300 { Ok(()) } else { Err(answer.body) }
    });
}

fn eventually(what: &str, mut attempt: impl FnMut() -> Result<(), String>) {
    let start = Instant::now();
    while let Err(failure) = attempt() {
        assert!(start.elapsed() < TIME_TO_START, "{what} is still not ready: {failure}");
        std::thread::sleep(Duration::from_millis(100));
    }
}
