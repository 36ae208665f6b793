//! A throw-away project with a small collection, the probe and a process of three steps.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::client::Client;

/// Each slice's name, with the keys of its `SKILL.md`.
const SLICES: [(&str, &str); 3] = [
    ("request", "role: clerk\nfacts: { order-id: text, amount: decimal }\nthen: requested"),
    (
        "approve",
        "role: manager\ngiven: [requested]\nfacts: { approved: boolean }\n\
         scenarios:\n  - { when: approved && amount < 500, then: granted }\n  - { then: declined }",
    ),
    ("pay", "role: clerk\ngiven: [granted]\nfacts: { reference: text }\nthen: paid"),
];
const RECORDS: usize = 20;

pub struct Project(TempDir);

/// A project with `stagehost serve` running in it.
pub struct Served {
    pub client: Client,
    /// Last, so that it is removed after the server has gone.
    _project: Project,
}

/// In the target folder, since the system's own temporary folder may be memory, where a sync costs nothing.
pub fn scratch_folder() -> TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

pub fn stagehost(project: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_stagehost"));
    command.args(arguments).arg("--project").arg(project);
    command.env_remove("STAGEHOST_DATABASE").env_remove("STAGEHOST_LOG").env_remove("LOG_LEVEL");
    command.env("STAGEHOST_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
    command
}

pub fn probe() -> Vec<u8> {
    std::fs::read(Path::new(env!("STAGEHOST_TEST_GUESTS")).join("guest_probe.wasm")).unwrap()
}

/// Random like a UUID, so that runs are spread over the whole of the state's keys.
pub fn new_run_id() -> String {
    format!("{:032x}", fastrand::u128(..))
}

impl Project {
    pub fn new() -> Self {
        let project = Self(scratch_folder());
        let user = |id| json!({ "id": id, "name": format!("User {id}"), "tier": "gold", "visits": 0 });
        project.write("data/users.json", format!("{:#}", (0..RECORDS).map(user).collect::<Value>()));
        project.write("connectors/probe.wasm", probe());
        for (name, keys) in SLICES {
            let text = format!("---\nname: {name}\ndescription: A step.\n{keys}\n---\nDo the step.\n");
            project.write(&format!("skills/refund/{name}/SKILL.md"), text);
        }
        project
    }

    /// With nothing but a template for `default`.
    pub fn from_template(template: &str) -> Self {
        let project = Self(scratch_folder());
        project.write("stagehost.toml", "template = \"company.toml\"");
        project.write("company.toml", template);
        project
    }

    pub fn database(&self) -> PathBuf {
        self.0.path().join(".stagehost/environments/default.db")
    }

    /// It runs in the project's folder.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = stagehost(self.0.path(), arguments);
        command.current_dir(self.0.path());
        command
    }

    pub fn connect(&self) -> Client {
        Client::connect(&mut self.command(&["serve", "--no-sync"]))
    }

    pub fn serve(self) -> Served {
        Served { client: self.connect(), _project: self }
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
}

impl Served {
    pub fn call(&mut self, tool: &str, arguments: &Value) -> Duration {
        self.client.call(tool, arguments)
    }

    pub fn run(&mut self) -> Duration {
        run(&mut self.client, &new_run_id())
    }
}

/// Takes a run from its start to its end.
pub fn run(client: &mut Client, id: &str) -> Duration {
    let facts =
        [json!({ "order-id": "A-1001", "amount": 60.5 }), json!({ "approved": true }), json!({ "reference": "T-77" })];
    let complete = |((slice, _), facts)| {
        client.call("complete-slice", &json!({ "sessionId": id, "sliceId": slice, "facts": facts }))
    };
    let taken = SLICES.into_iter().zip(facts).map(complete).sum();
    assert_eq!(client.answer()["status"], "completed");
    taken
}
