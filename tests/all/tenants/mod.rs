//! Tenants: their deployments and secrets, and the policy and the quotas that hold them.

mod deploying;
mod lifetimes;
mod policy;
mod quotas;
mod recording;
mod secrets;

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::{Client, Output, Project, Reply};

/// A tenant of a host whose own folder has no project in it.
struct Tenant<'a> {
    host: &'a Project,
    name: &'static str,
}

impl<'a> Tenant<'a> {
    fn create(host: &'a Project, name: &'static str, quotas: &[&str]) -> Self {
        host.run(&[&["tenant", "create", name], quotas].concat()).success();
        Self { host, name }
    }

    /// It runs the probe under these grants.
    fn with_probe(host: &'a Project, name: &'static str, grants: &str) -> Self {
        let tenant = Self::create(host, name, &[]);
        tenant.deploy(&Project::with_probe(grants)).success();
        tenant
    }

    fn command(&self, arguments: &[&str]) -> Command {
        self.host.command(&[arguments, &["--tenant", self.name]].concat())
    }

    fn run(&self, arguments: &[&str]) -> Output {
        Output::of(&mut self.command(arguments))
    }

    fn deploy(&self, project: &Project) -> Output {
        self.run(&["deploy", project.path("").to_str().unwrap()])
    }

    #[track_caller]
    fn call(&self, tool: &str, arguments: Value) -> Reply {
        let output = self.run(&["call", "--json", tool, &arguments.to_string()]);
        assert!(output.code < 2, "{output:?}");
        Reply { is_error: output.code == 1, body: output.json(), text: output.stdout }
    }

    fn serve(&self) -> Client {
        Client::connect(&mut self.command(&["serve"]))
    }

    fn set_secret(&self, name: &str, value: &str) -> Output {
        with_input(&mut self.command(&["secret", "set", name]), value)
    }

    fn set_quotas(&self, flags: &[&str]) {
        self.host.run(&[&["tenant", "quota", self.name], flags].concat()).success();
    }

    fn usage(&self) -> Value {
        self.run(&["tenant", "usage", "--json"]).success().json()
    }
}

fn set_policy(host: &Project, policy: &str, flags: &[&str]) -> Output {
    host.write("policy.toml", policy).run(&[&["tenant", "policy", "policy.toml"], flags].concat())
}

fn with_input(command: &mut Command, input: &str) -> Output {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let (output, text) = (child.wait_with_output().unwrap(), |bytes| String::from_utf8(bytes).unwrap());
    Output { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

#[track_caller]
fn assert_fails(output: Output, code: i32, parts: &[&str]) {
    assert_eq!(output.code, code, "{output:?}");
    crate::support::assert_says(&output.stderr, parts);
}

/// Whether any file of the host's state has this text in it.
fn is_on_disk(host: &Project, text: &str) -> bool {
    fn search(path: &std::path::Path, text: &str) -> bool {
        match std::fs::read_dir(path) {
            Ok(entries) => entries.flatten().any(|entry| search(&entry.path(), text)),
            Err(_) => String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).contains(text),
        }
    }
    search(&host.path(".stagehost"), text)
}
