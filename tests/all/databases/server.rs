//! A PostgreSQL server that one test has to itself, on loopback. Its programs are found on `PATH`.

use std::fs::Permissions;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::support::Output;

pub const PASSWORD: &str = "hunter2-Zq8";
const NOBODY: u32 = 65_534;

pub struct Server {
    folder: tempfile::TempDir,
    pub port: u16,
    is_started_by_root: bool,
}

impl Server {
    pub fn start() -> Self {
        let server = Self::new();
        server.resume("");
        server
    }

    /// It is not running yet.
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let is_started_by_root = folder.path().metadata().unwrap().uid() == 0;
        // Below those that the system hands out, so that nothing takes it while the server is down.
        let is_free = |port: &u16| TcpListener::bind(("127.0.0.1", *port)).is_ok();
        let port = std::iter::repeat_with(|| fastrand::u16(20_000..32_000)).find(is_free).unwrap();
        let server = Self { folder, port, is_started_by_root };
        if is_started_by_root {
            std::os::unix::fs::chown(server.folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        server.write("password", PASSWORD);
        server.run("initdb", "-D data -U stagehost --pwfile password -A scram-sha-256 --no-sync --no-locale -E UTF8");
        server
    }

    /// `settings` are lines for its configuration.
    pub fn resume(&self, settings: &str) {
        let ours = "listen_addresses = '127.0.0.1'\nunix_socket_directories = ''\nfsync = off";
        self.write("data/postgresql.auto.conf", &format!("{ours}\nport = {}\n{settings}\n", self.port));
        self.run("pg_ctl", "start -D data -l log -t 120");
    }

    /// `immediate` is a crash.
    pub fn stop(&self, mode: &str) {
        self.run("pg_ctl", &format!("stop -D data -t 120 -m {mode}"));
    }

    pub fn url(&self, parameters: &str) -> String {
        format!("postgres://stagehost:{PASSWORD}@127.0.0.1:{}/postgres?{parameters}", self.port)
    }

    pub fn sql(&self, statement: &str) {
        Output::of(self.command("psql").args(["-X", "-c", statement, &self.url("")])).success();
    }

    pub fn path(&self, name: &str) -> String {
        self.folder.path().join(name).display().to_string()
    }

    pub fn write(&self, name: &str, content: &str) {
        std::fs::write(self.path(name), content).unwrap();
        std::fs::set_permissions(self.path(name), Permissions::from_mode(0o644)).unwrap();
    }

    /// In its folder, and as its owner.
    #[track_caller]
    pub fn run(&self, program: &str, words: &str) {
        Output::of(self.command(program).args(words.split(' '))).success();
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).env("HOME", self.folder.path());
        // PostgreSQL does not run as root.
        if self.is_started_by_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.command("pg_ctl").args(["stop", "-D", "data", "-m", "immediate"]).output();
    }
}
