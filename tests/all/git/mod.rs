//! The `git` program against a replica's repositories.

mod durability;
mod fetching;
mod history;
mod pushing;

use std::io::Write;
use std::process::{Command, Stdio};

use crate::support::{Company, Output, assert_says};

/// A repository on disk, whose `origin` is a company's `acme/product`.
struct Git {
    folder: tempfile::TempDir,
    actor: String,
}

fn company(settings: &str) -> Company {
    Company::start("github_default", settings)
}

fn remote(company: &Company) -> String {
    format!("{}/acme/product.git", company.url("github"))
}

impl Git {
    fn outside_any_repository(actor: &str) -> Self {
        Self { folder: tempfile::tempdir().unwrap(), actor: actor.to_owned() }
    }

    #[track_caller]
    fn clone(company: &Company, actor: &str, flags: &str) -> Self {
        let git = Self::outside_any_repository(actor);
        git.says(&format!("clone {flags} {} .", remote(company)));
        git
    }

    /// `words` are split at spaces. None of the machine's settings apply.
    fn command(&self, words: &str) -> Command {
        let mut command = Command::new("git");
        command.current_dir(self.folder.path()).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_TERMINAL_PROMPT", "0");
        let token = format!("http.extraHeader=Authorization: Bearer actor:{}", self.actor);
        for setting in ["user.name=Ada", "user.email=ada@example.com", "gc.auto=0", "fetch.fsckObjects=true", &token] {
            command.args(["-c", setting]);
        }
        command.args(words.split_whitespace());
        command
    }

    fn run(&self, words: &str) -> Output {
        Output::of(&mut self.command(words))
    }

    #[track_caller]
    fn says(&self, words: &str) -> String {
        self.run(words).success().stdout.trim().to_owned()
    }

    #[track_caller]
    fn is_refused(&self, words: &str, parts: &[&str]) {
        let output = self.run(words);
        assert_ne!(output.code, 0, "{output:?}");
        assert_says(&output.stderr, parts);
    }

    #[track_caller]
    fn feed(&self, words: &str, input: &[u8]) -> String {
        let mut git = self.command(words).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        git.stdin.take().unwrap().write_all(input).unwrap();
        let output = git.wait_with_output().unwrap();
        assert!(output.status.success(), "git {words}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// Gives the commit's id.
    #[track_caller]
    fn commit(&self, path: &str, content: impl AsRef<[u8]>) -> String {
        std::fs::write(self.folder.path().join(path), content).unwrap();
        self.says("add --all");
        self.says(&format!("commit --message {path}"));
        self.says("rev-parse HEAD")
    }

    /// What the server has under this name, or nothing.
    #[track_caller]
    fn on_server(&self, name: &str) -> String {
        self.says(&format!("ls-remote origin {name}")).chars().take(40).collect()
    }

    #[track_caller]
    fn count(&self, revisions: &str) -> usize {
        self.says(&format!("rev-list --count {revisions}")).parse().unwrap()
    }

    #[track_caller]
    fn is_sound(&self) {
        self.says("fsck --strict --full");
    }
}
