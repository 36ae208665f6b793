//! A server in the background, one for each environment of a project.
//!
//! Its standard input is a locked file. The system drops that lock however the process ends, so a process id that
//! has since gone to another program is never taken for the daemon's.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use crate::commands::tools::Offer;
use crate::logging;
use crate::progress::Task;
use crate::project::Options;

const VERSION: u32 = 1;
/// A first start may compile the project's components.
const START_TIME: Duration = Duration::from_secs(300);
const STOP_TIME: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
const LAST_LINES_SHOWN: usize = 5;

pub struct Daemon {
    project: PathBuf,
    environment: String,
    /// In a variable, since it may hold a password.
    database: Option<String>,
}

/// How it is started.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    address: String,
    flags: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    version: u32,
    pub pid: u32,
    /// Empty until it listens.
    pub url: String,
    launch: Launch,
}

impl Launch {
    /// It serves every actor: a client says who it is.
    pub fn new(address: &str, offer: &Offer, options: &Options) -> Self {
        let mut flags: Vec<_> = offer.tools.iter().map(|pattern| format!("--tools={pattern}")).collect();
        flags.extend(offer.compact.then(|| "--compact".to_owned()));
        flags.extend(options.tenant.iter().map(|tenant| format!("--tenant={tenant}")));
        flags.extend(logging::is_json().then(|| "--log-format=json".to_owned()));
        Self { address: address.to_owned(), flags }
    }

    pub fn only_as(mut self, actor: Option<&str>) -> Self {
        self.flags.extend(actor.map(|actor| format!("--actor={actor}")));
        self
    }
}

impl Daemon {
    pub fn of(options: &Options) -> Result<Self> {
        let environment = options.env.trim().to_lowercase();
        if environment.is_empty() || !environment.chars().all(|it| it.is_ascii_alphanumeric() || "_.-".contains(it)) {
            bail!("\"{environment}\" is not the name of an environment. `stagehost env list` has them");
        }
        if !options.project.is_dir() {
            bail!("{} is not a folder. Name a project with --project", options.project.display());
        }
        Ok(Self {
            project: std::path::absolute(&options.project)?,
            environment,
            database: options.database().map(str::to_owned),
        })
    }

    pub fn log(&self) -> PathBuf {
        self.file("log")
    }

    pub fn running(&self) -> Result<Option<Record>> {
        if !self.file("alive").exists() {
            return Ok(None);
        }
        let _turn = self.take_turn()?;
        if self.claim()?.is_some() { Ok(None) } else { self.record().map(Some) }
    }

    /// How it was last started, if that was at `address` and it has not been stopped.
    pub fn crashed_at(&self, address: &str) -> Option<Launch> {
        let record = self.record().ok().filter(|record| port_of(&record.url) == port_of(address))?;
        Some(Launch { address: address.to_owned(), ..record.launch })
    }

    /// Does nothing if it is running in that way already.
    pub fn start(&self, launch: &Launch) -> Result<Record> {
        let _turn = self.take_turn()?;
        let Some(alive) = self.claim()? else {
            let running = self.record()?;
            let is_there = [port_of(&running.url), "0"].contains(&port_of(&launch.address));
            if !is_there || running.launch.flags != launch.flags {
                bail!("a daemon with other settings serves {}. Use that, or run `stagehost daemon stop`", running.url);
            }
            return Ok(running);
        };
        drop(fs::rename(self.log(), self.file("log.1")));
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["serve", "--http", &launch.address, "--env", &self.environment]).args(&launch.flags);
        command.arg("--project").arg(&self.project).current_dir(&self.project);
        command.env_remove("STAGEHOST_TOKEN").env_remove("STAGEHOST_ACTOR");
        command.envs(self.database.iter().map(|url| ("STAGEHOST_DATABASE", url)));
        command.stdin(alive).stdout(Stdio::null()).stderr(File::options().create(true).append(true).open(self.log())?);
        // So that what ends the terminal's or the client's processes does not end it.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command.spawn().context("the daemon cannot be started")?;
        drop(command);

        let mut record = Record { version: VERSION, pid: child.id(), url: String::new(), launch: launch.clone() };
        match self.keep(&record).and_then(|()| self.wait_for_url(&mut child)) {
            Ok(url) => record.url = url,
            Err(error) => {
                drop((child.kill(), child.wait(), fs::remove_file(self.file("json"))));
                return Err(error);
            }
        }
        std::thread::spawn(move || child.wait());
        self.keep(&record).map(|()| record)
    }

    /// Says whether it was running.
    pub fn stop(&self) -> Result<bool> {
        if !self.file("alive").exists() {
            return Ok(false);
        }
        let _turn = self.take_turn()?;
        let running = self.claim()?.is_none().then(|| self.record()).transpose()?;
        // First, so that no proxy takes the stop for a crash.
        drop(fs::remove_file(self.file("json")));
        let Some(record) = running else { return Ok(false) };
        let _task = Task::begin("Stopping the daemon");
        let deadline = Instant::now() + STOP_TIME;
        terminate(record.pid)?;
        while self.claim()?.is_none() {
            if Instant::now() > deadline {
                self.keep(&record)?;
                bail!(
                    "process {} has not stopped within {} s. See {}",
                    record.pid,
                    STOP_TIME.as_secs(),
                    self.log().display()
                );
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(true)
    }

    fn wait_for_url(&self, child: &mut Child) -> Result<String> {
        let _task = Task::begin("Starting the daemon");
        let deadline = Instant::now() + START_TIME;
        loop {
            let has_ended = child.try_wait()?.is_some();
            let log = String::from_utf8_lossy(&fs::read(self.log())?).into_owned();
            if has_ended || Instant::now() > deadline {
                let lines: Vec<_> = log.lines().collect();
                bail!(
                    "the daemon did not start:\n{}",
                    lines[lines.len().saturating_sub(LAST_LINES_SHOWN)..].join("\n")
                );
            }
            if let Some((origin, _)) = log.split_once("Serving MCP at ").and_then(|(_, rest)| rest.split_once("/mcp")) {
                return Ok(format!("{origin}/mcp"));
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    fn file(&self, ending: &str) -> PathBuf {
        self.project.join(".stagehost/daemon").join(format!("{}.{ending}", self.environment))
    }

    fn open(&self, ending: &str) -> Result<File> {
        let path = self.file(ending);
        let file = File::options().read(true).append(true).create(true).open(&path);
        file.with_context(|| format!("{} cannot be opened", path.display()))
    }

    /// Of several commands at once, one starts the daemon and the others find it running.
    fn take_turn(&self) -> Result<File> {
        fs::create_dir_all(stagehost_runtime::make_state_folder(&self.project)?.join(".stagehost/daemon"))?;
        let turn = self.open("turn")?;
        turn.lock()?;
        Ok(turn)
    }

    /// `None` while the daemon lives.
    fn claim(&self) -> Result<Option<File>> {
        let alive = self.open("alive")?;
        match alive.try_lock() {
            Ok(()) => Ok(Some(alive)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    fn record(&self) -> Result<Record> {
        let path = self.file("json");
        let record = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice::<Record>(&bytes).ok());
        let unreadable = || anyhow!("a daemon runs, but {} cannot be read. End its process by hand", path.display());
        record.filter(|record| record.version == VERSION).ok_or_else(unreadable)
    }

    fn keep(&self, record: &Record) -> Result<()> {
        fs::write(self.file("new"), serde_json::to_vec(record)?)?;
        Ok(fs::rename(self.file("new"), self.file("json"))?)
    }
}

/// Of an address or a URL.
fn port_of(address: &str) -> &str {
    address.rsplit(':').next().and_then(|rest| rest.split('/').next()).unwrap_or_default().trim()
}

/// The standard library can only kill, and only its own children.
fn terminate(pid: u32) -> Result<()> {
    let pid = pid.to_string();
    let ended = match cfg!(windows) {
        true => Command::new("taskkill").args(["/F", "/PID", &pid]).output(),
        false => Command::new("/bin/sh").args(["-c", "kill -s TERM \"$0\"", &pid]).output(),
    }?;
    if !ended.status.success() {
        bail!("process {pid} cannot be stopped: {}", String::from_utf8_lossy(&ended.stderr).trim());
    }
    Ok(())
}
