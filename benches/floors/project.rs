//! Throw-away projects, and the binary under test.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::client::Client;
use crate::report::Work;
use crate::running::Listening;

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
pub const ROWS: u64 = 20;
const COMPANY: &str = include_str!("../../replicas/templates/software_company_default.toml");

pub struct Project(TempDir);

/// A project with `stagehost serve` running in it.
pub struct Served {
    pub client: Client,
    /// Last, so that it is removed after the server has gone.
    _project: Project,
}

/// The same with `serve --http`.
pub struct Hosted {
    pub server: Listening,
    pub project: Project,
}

/// In the target folder, since the system's own temporary folder may be memory, where a sync costs nothing.
pub fn scratch_folder() -> TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

pub fn binary() -> PathBuf {
    let Some(chosen) = std::env::var_os("STAGEHOST_BENCH_BINARY") else {
        return env!("CARGO_BIN_EXE_stagehost").into();
    };
    std::fs::canonicalize(&chosen).unwrap_or_else(|error| panic!("STAGEHOST_BENCH_BINARY is {chosen:?}: {error}"))
}

pub fn stagehost(project: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(binary());
    command.args(arguments).arg("--project").arg(project);
    command.env_remove("STAGEHOST_DATABASE").env_remove("STAGEHOST_LOG").env_remove("LOG_LEVEL");
    command.env("STAGEHOST_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
    command
}

pub fn probe() -> Vec<u8> {
    std::fs::read(Path::new(env!("STAGEHOST_TEST_GUESTS")).join("guest_probe.wasm")).unwrap()
}

/// A template with each of the six replicas `times` times.
pub fn company(times: u64) -> String {
    let (head, services) = COMPANY.split_at(COMPANY.find("[[services]]").unwrap());
    let copy = |number| services.replace("instance_id = \"", &format!("instance_id = \"copy{number}-"));
    format!("{head}{services}{}", (1..times).map(copy).collect::<String>())
}

/// Random like a UUID, so that runs are spread over the whole of the state's keys.
pub fn new_run_id() -> String {
    format!("{:032x}", fastrand::u128(..))
}

impl Project {
    /// With a small collection, the probe and a process of three steps.
    pub fn new() -> Self {
        let project = Self::with_probe();
        project.set_users(ROWS);
        project.add_process("refund");
        project
    }

    pub fn empty() -> Self {
        Self(scratch_folder())
    }

    pub fn with_probe() -> Self {
        let project = Self::empty();
        project.write("connectors/probe.wasm", probe());
        project
    }

    /// With nothing but a template for `default`.
    pub fn from_template(template: &str) -> Self {
        let project = Self::empty();
        project.write("stagehost.toml", "template = \"company.toml\"");
        project.write("company.toml", template);
        project
    }

    pub fn set_users(&self, count: u64) {
        let user = |id| json!({ "id": id, "name": format!("User {id}"), "tier": "gold", "visits": 0 });
        self.write("data/users.json", format!("{:#}", (0..count).map(user).collect::<Value>()));
    }

    pub fn add_process(&self, name: &str) {
        SLICES.iter().for_each(|(slice, keys)| self.add_slice(name, slice, keys));
    }

    pub fn add_slice(&self, process: &str, name: &str, keys: &str) {
        let text = format!("---\nname: {name}\ndescription: A step.\n{keys}\n---\nDo the step.\n");
        self.write(&format!("skills/{process}/{name}/SKILL.md"), text);
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn database(&self, environment: &str) -> PathBuf {
        self.path(&format!(".stagehost/environments/{environment}.db"))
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

    pub fn http_command(&self) -> Command {
        self.command(&["serve", "--no-sync", "--http", "127.0.0.1:0"])
    }

    pub fn host(self) -> Hosted {
        Hosted { server: Listening::start(&mut self.http_command()), project: self }
    }

    /// By a rename, so that a running server never sees half of it.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let (path, unfinished) = (self.path(name), self.path(".unfinished"));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&unfinished, content).unwrap();
        std::fs::rename(unfinished, path).unwrap();
    }
}

impl Served {
    pub fn call(&mut self, tool: &str, arguments: &Value) -> Duration {
        self.client.call(tool, arguments)
    }

    pub fn doing<F: FnMut(&mut Self) -> Duration>(mut self, mut work: F) -> impl Work + use<F> {
        self.client.pid().weighing(move || work(&mut self))
    }

    pub fn runs(self) -> impl Work {
        self.doing(|served| run(&mut served.client, &new_run_id()))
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
