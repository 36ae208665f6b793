use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::{Client, Reply};

/// A project in a temporary folder.
pub struct Project {
    folder: tempfile::TempDir,
    /// Its `STAGEHOST_DATABASE`.
    pub database: Option<String>,
}

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// The bytes of a guest in `guests/` or `tests/guests/`.
pub fn guest(name: &str) -> Vec<u8> {
    let file = Path::new(env!("STAGEHOST_TEST_GUESTS")).join(format!("guest_{}.wasm", name.replace('-', "_")));
    std::fs::read(&file).unwrap_or_else(|error| panic!("{}: {error}", file.display()))
}

impl Project {
    /// With `STAGEHOST_TEST_DATABASE`, its state is in a schema of its own in that PostgreSQL database.
    pub fn new() -> Self {
        let own_schema = |url: String| {
            format!("{url}{}schema=test_{:016x}", if url.contains('?') { '&' } else { '?' }, fastrand::u64(..))
        };
        Self {
            folder: tempfile::tempdir().unwrap(),
            database: std::env::var("STAGEHOST_TEST_DATABASE").ok().map(own_schema),
        }
    }

    /// For a test of the files in `.stagehost`.
    pub fn on_sqlite(self) -> Self {
        Self { database: None, ..self }
    }

    pub fn on_the_database_of(self, other: &Self) -> Self {
        Self { database: other.database.clone(), ..self }
    }

    pub fn on_postgres(self, url: &str) -> Self {
        Self { database: Some(url.to_owned()), ..self }
    }

    /// What `init` makes: the refund process, with the actors `assistant` and `supervisor`.
    pub fn example() -> Self {
        let project = Self::new();
        project.run(&["init"]).success();
        project
    }

    /// With the probe dropped in under these grants.
    pub fn with_probe(grants: &str) -> Self {
        let project = Self::new();
        project.connector("probe", &guest("probe"), grants);
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Replaces the file in one step, so that a running server never sees half of it.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        let file = tempfile::NamedTempFile::new_in(self.folder.path()).unwrap();
        std::fs::write(&file, content).unwrap();
        file.persist(path).unwrap();
        self
    }

    /// Copies a file or a folder to `name`, which is empty for the project's own folder.
    pub fn copy(&self, from: &Path, name: &str) -> &Self {
        if from.is_file() {
            self.write(name, std::fs::read(from).unwrap());
        }
        for entry in std::fs::read_dir(from).into_iter().flatten().flatten() {
            self.copy(&entry.path(), format!("{name}/{}", entry.file_name().display()).trim_start_matches('/'));
        }
        self
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Writes `skills/PROCESS/SLICE/SKILL.md`, where `path` is `PROCESS/SLICE` and `keys` is YAML.
    pub fn slice(&self, path: &str, keys: &str) -> &Self {
        let name = path.rsplit('/').next().unwrap();
        let text =
            format!("---\nname: {name}\ndescription: The {name} step.\n{}\n---\nDo the {name} step.\n", keys.trim());
        self.write(&format!("skills/{path}/SKILL.md"), text)
    }

    pub fn connector(&self, name: &str, wasm: &[u8], grants: &str) -> &Self {
        self.write(&format!("connectors/{name}.toml"), grants).write(&format!("connectors/{name}.wasm"), wasm)
    }

    /// The binary, in this project and with none of the machine's variables but `PATH`.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_stagehost"));
        command.args(arguments).current_dir(self.folder.path()).env_clear();
        command.envs(["PATH", "SYSTEMROOT"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.envs(self.database.iter().map(|url| ("STAGEHOST_DATABASE", url)));
        // Shared, so that each component is compiled once for all the tests.
        command.env("STAGEHOST_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        Output::of(&mut self.command(arguments))
    }

    /// `stagehost call`, as `owner`.
    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Reply {
        let output = self.run(&["call", "--json", tool, &arguments.to_string()]);
        assert!(output.code < 2, "{output:?}");
        Reply { is_error: output.code == 1, body: output.json(), text: output.stdout }
    }

    pub fn journal(&self) -> Vec<Value> {
        let log = self.run(&["log", "--json"]).success();
        log.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// `stagehost serve` with these flags, and a client that has shaken hands with it.
    pub fn serve(&self, flags: &[&str]) -> Client {
        Client::connect(&mut self.command(&[&["serve"], flags].concat()))
    }
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn success(self) -> Self {
        assert_eq!(self.code, 0, "{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}
