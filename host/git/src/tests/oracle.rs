//! The `git` program, on a copy of our objects.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use flate2::Compression;
use flate2::write::ZlibEncoder;

use super::Memory;
use crate::Object;

pub struct Git(tempfile::TempDir);

impl Git {
    pub fn new() -> Option<Self> {
        if Command::new("git").arg("version").output().is_err() {
            eprintln!("skipped: git is not on PATH");
            return None;
        }
        let git = Self(tempfile::tempdir().unwrap());
        git.says(&["init", "--template="]);
        git.says(&["config", "core.symlinks", "false"]);
        Some(git)
    }

    pub fn copy(&self, memory: &Memory) {
        for (key, document) in &memory.documents {
            let Some((_, id)) = key.split_once("/objects/") else { continue };
            let path = self.0.path().join(format!(".git/objects/{}/{}", &id[..2], &id[2..]));
            if !path.exists() {
                let Object { kind, content, .. } = Object::decode(document.clone()).unwrap();
                let mut loose = ZlibEncoder::new(Vec::new(), Compression::none());
                loose.write_all(&[format!("{kind} {}\0", content.len()).as_bytes(), &content].concat()).unwrap();
                std::fs::create_dir_all(path.parent().unwrap()).unwrap();
                std::fs::write(path, loose.finish().unwrap()).unwrap();
            }
        }
    }

    pub fn run(&self, arguments: &[&str], input: &[u8]) -> Output {
        let mut git = Command::new("git");
        git.current_dir(self.0.path()).env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default());
        git.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_COMMITTER_DATE", "@5000 -0330");
        git.args(["-c", "user.name=Ada", "-c", "user.email=ada@example.com", "-c", "gc.auto=0"]).args(arguments);
        let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // It may have given up before reading all of it, which its status shows.
        let _ = git.stdin.take().unwrap().write_all(input);
        git.wait_with_output().unwrap()
    }

    #[track_caller]
    pub fn says(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments, b"");
        assert!(output.status.success(), "git {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }
}
