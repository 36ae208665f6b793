//! Making an environment from a template that has been built before, beside a synced copy of its file.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use stagehost_runtime::{BuiltIn, Environments, Installation, Start};

use crate::project::{scratch_folder, stagehost};
use crate::report::{Floor, Report, Work, time};

/// Makes this binary the floor of a command: it copies one file and exits.
pub const FLAG: &str = "--make-a-synced-copy";

const BUILT_INS: &[BuiltIn] = include!(concat!(env!("OUT_DIR"), "/built_ins.rs"));
const TEMPLATE: &str = "software_company_default";
const COPY: Floor = Floor { name: "synced copy", target: Some(3.0) };

pub fn measure(report: &mut Report) {
    let reactor = tokio::runtime::Runtime::new().unwrap();
    let (one, other) = (scratch_folder(), scratch_folder());
    let environments = |root: &Path| {
        Environments::of(&Installation::open(root, None, BUILT_INS, reactor.handle().clone()).unwrap(), root).unwrap()
    };

    report.beside("environment: create, in process", COPY, || {
        let all = environments(one.path());
        let create = |all: &Environments, name: &str| {
            assert_eq!(all.create(name, &Start::Template(TEMPLATE), None).unwrap(), [])
        };
        create(&all, "model");
        let subject = move || (time(|| create(&all, "made")).0, all.delete("made").unwrap()).0;
        (subject, copies(one.path(), |from, to| time(|| synced_copy(from, to)).0))
    });

    report.beside("environment: create, as a command", Floor { name: "process + synced copy", ..COPY }, || {
        let (all, root) = (environments(other.path()), other.path());
        let create = move |name: &str| run(&mut stagehost(root, &["env", "create", name, "--template", TEMPLATE]));
        create("model");
        let subject = move || (create("made"), all.delete("made").unwrap()).0;
        let this = std::env::current_exe().unwrap();
        (subject, copies(root, move |from, to| run(Command::new(&this).arg(FLAG).args([from, to]))))
    });
}

/// The least that it takes for a new file to outlast a power cut: its bytes and its name are on disk.
pub fn synced_copy(from: &Path, to: &Path) {
    fs::copy(from, to).unwrap();
    File::options().write(true).open(to).unwrap().sync_all().unwrap();
    #[cfg(unix)]
    File::open(to.parent().unwrap()).unwrap().sync_all().unwrap();
}

fn copies(root: &Path, copy: impl Fn(&Path, &Path) -> Duration) -> impl Work {
    let [from, to]: [PathBuf; 2] = ["model.db", "copy"].map(|name| root.join(".stagehost/environments").join(name));
    move || (copy(&from, &to), fs::remove_file(&to).unwrap()).0
}

fn run(command: &mut Command) -> Duration {
    let (taken, status) = time(|| command.stdout(Stdio::null()).status().unwrap());
    assert!(status.success(), "{command:?} failed");
    taken
}
