//! A project on a machine that may fail, and the ways in which a workload uses it.

use std::cell::{Cell, RefCell};
use std::io::{Write, read_to_string};
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock};
use std::thread::JoinHandle;

use serde_json::{Value, json};

use super::machine::Machine;
use super::tracer::trace;
use crate::support::{Answer, Client, Mock, Output, Project, Reply, eventually};

/// One for all, so that a copied project's grants still hold. Each rig has a path of its own on it.
pub static OUTSIDE: LazyLock<Mock> = LazyLock::new(|| Mock::start(|_| Answer::text(200, "paid")));

/// An error is what the user was told instead of an acknowledgement. After a crash that may be nothing.
pub type Told<T = ()> = Result<T, String>;

pub struct Rig {
    server: RefCell<Option<(Client, Option<JoinHandle<()>>)>>,
    pub project: Project,
    pub machine: Arc<Machine>,
    /// Whether the processes that start now are on that machine.
    pub is_traced: Cell<bool>,
    /// Whether the compile cache is too, and not the one that all tests share.
    pub has_its_own_cache: bool,
    path_outside: String,
}

impl Rig {
    pub fn new(project: Project) -> Self {
        Self {
            server: RefCell::default(),
            machine: Machine::new(&project.path("")),
            project,
            is_traced: Cell::new(false),
            has_its_own_cache: false,
            path_outside: format!("/{}", fastrand::u64(..)),
        }
    }

    /// `stagehost` with these words. What follows ` < ` is its input.
    pub fn run(&self, line: &str) -> Told<String> {
        let (words, input) = line.split_once(" < ").unwrap_or((line, ""));
        let mut command = self.command(words);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut child, tracer) = self.start(command, |command| command.spawn().map(|it| (it.id(), it)).unwrap());
        drop(child.stdin.take().unwrap().write_all(input.as_bytes()));
        let stdout = read_to_string(child.stdout.take().unwrap()).unwrap();
        let stderr = read_to_string(child.stderr.take().unwrap()).unwrap();
        tracer.into_iter().for_each(|tracer| tracer.join().unwrap());
        let output = Output { code: child.wait().unwrap().code().unwrap_or(-1), stdout, stderr };
        assert!(!output.stderr.contains("panicked"), "{output:?}");
        assert!(output.code >= 0 || self.machine.state().has_crashed, "{output:?}");
        if output.code == 0 { Ok(output.stdout) } else { Err(output.stdout + &output.stderr) }
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json")).unwrap()).unwrap()
    }

    /// Calls a tool of the server, which is started if none runs.
    pub fn call(&self, tool: &str, arguments: Value) -> Told<Value> {
        let mut result = self.request("tools/call", json!({ "name": tool, "arguments": arguments }))?;
        // How the record tools give a list.
        if result["structuredContent"]["result"].is_array() {
            return Ok(result["structuredContent"]["result"].take());
        }
        let reply = Reply::of(&result);
        if reply.is_error { Err(reply.text) } else { Ok(reply.body) }
    }

    /// As in `http://127.0.0.1:1234`.
    pub fn origin(&self) -> Told<String> {
        self.request("ping", json!({}))?;
        let said = self.server.borrow().as_ref().unwrap().0.wait_for_stderr("/mcp");
        Ok(said.split_whitespace().find_map(|word| word.strip_suffix("/mcp")).unwrap().to_owned())
    }

    /// What the server has logged about a full disk, once it has.
    pub fn complaints(&self) -> String {
        let (server, is_full) = (self.server.borrow(), self.machine.state().is_full);
        server
            .as_ref()
            .filter(|_| is_full)
            .map(|(client, _)| client.wait_for_stderr("The database"))
            .unwrap_or_default()
    }

    pub fn stop_the_server(&self) {
        if let Some((client, tracer)) = self.server.take() {
            client.kill();
            tracer.into_iter().for_each(|tracer| tracer.join().unwrap());
            assert!(!client.stderr().contains("panicked"), "{}", client.stderr());
        }
    }

    pub fn url_outside(&self) -> String {
        OUTSIDE.url(&self.path_outside)
    }

    pub fn writes_outside(&self) -> usize {
        OUTSIDE.received().iter().filter(|request| request.path == self.path_outside).count()
    }

    pub fn file(&self, name: &str) -> Option<String> {
        std::fs::read_to_string(self.project.path(name)).ok()
    }

    fn request(&self, method: &str, params: Value) -> Told<Value> {
        if self.server.borrow().is_none() {
            let command = self.command("serve --stdio --http 127.0.0.1:0");
            self.server.replace(Some(self.start(command, |command| {
                let client = Client::spawn(command);
                (client.id(), client)
            })));
            let about = json!({ "name": "tests", "version": "1" });
            self.request(
                "initialize",
                json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about }),
            )?;
        }
        let server = self.server.borrow();
        let client = &server.as_ref().unwrap().0;
        if let Some(mut response) = client.try_request(method, params) {
            return response.get("error").map(Value::to_string).map_or_else(|| Ok(response["result"].take()), Err);
        }
        let last_words = || Some(client.stderr()).filter(|it| !it.is_empty() || self.machine.state().has_crashed);
        let said = eventually("the last words of a server that has gone", last_words);
        drop(server);
        self.stop_the_server();
        Err(said)
    }

    fn command(&self, words: &str) -> Command {
        let mut command = self.project.command(&Vec::from_iter(words.split(' ')));
        command.envs(self.has_its_own_cache.then(|| ("STAGEHOST_CACHE", self.project.path("cache"))));
        command
    }

    fn start<T: Send + 'static>(
        &self,
        mut command: Command,
        start: fn(&mut Command) -> (u32, T),
    ) -> (T, Option<JoinHandle<()>>) {
        if !self.is_traced.get() {
            return (start(&mut command).1, None);
        }
        let (started, tracer) = trace(&self.machine, command, start);
        (started, Some(tracer))
    }
}
