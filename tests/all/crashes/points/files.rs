//! Workloads that write files outside the state folder.

use std::sync::LazyLock;

use serde_json::json;

use super::calls::is_one_of;
use super::environments::with_a_count;
use super::rig::Rig;
use super::trial::Workload;
use crate::sandbox::assembled;
use crate::skill_sync::github::GitHub;
use crate::support::Project;

pub const ALL: &[&Workload] = &[&INIT, &RECORDING, &BACKUP, &UPGRADE, &REMOVAL, &CACHE, &SYNC];

const OLD: &str = "What was there before.";
const SLICE: &str = "---\nname: ask\ndescription: A step.\nrole: any\nthen: asked\n---\nAsk.\n";

pub const INIT: Workload = Workload {
    name: "init",
    prepare: |_| (),
    act: |rig| rig.run("init").map(drop),
    is_done: |rig| {
        static WHOLE: LazyLock<Project> = LazyLock::new(Project::example);
        let mut files = super::power::image_of(&WHOLE.path(""));
        files.retain(|path, content| content.is_some() && !path.starts_with(".stagehost"));
        let is_there = |name: &str| is_one_of(json!(rig.file(name)), [json!(null), json!(WHOLE.read(name))]);
        files.keys().filter(|path| is_there(path.to_str().unwrap())).count() == files.len()
    },
};

/// In a folder that is not there yet.
const RECORDING: Workload = Workload {
    name: "recording",
    prepare: with_a_count,
    act: |rig| rig.run("record -o recordings/one.jsonl").map(drop),
    is_done: |rig| rig.file("recordings/one.jsonl").is_some_and(|_| (rig.run("replay recordings").unwrap(), true).1),
};

/// In place of an earlier file. An export is written in the same way.
const BACKUP: Workload = Workload {
    name: "backup",
    prepare: |rig| (with_a_count(rig), rig.project.write("all", OLD)).0,
    act: |rig| rig.run("backup -o all").map(drop),
    is_done: |rig| {
        let (file, other) = (rig.project.path("all"), Project::new().on_sqlite());
        rig.file("all").as_deref() != Some(OLD) && other.run(&["restore", file.to_str().unwrap()]).success().code == 0
    },
};

/// It has three files to rename. Half way, every command says that the code does not match its pin.
const UPGRADE: Workload = Workload {
    name: "upgrade",
    prepare: |rig| {
        rig.project.write("old/tiny.wasm", assembled::returning(1, &["answer"]));
        rig.project.write("new/tiny.wasm", assembled::returning(2, &["answer"]));
        rig.project.write("new/tiny.toml", "[limits]\ntime = \"77s\"\n");
        rig.run("connector add old/tiny.wasm").unwrap();
    },
    act: |rig| rig.run("connector add new/tiny.wasm --grant").map(drop),
    is_done: |rig| {
        if rig.run("check").is_err_and(|said| said.contains("is pinned to")) {
            return false;
        }
        let has_new_grants = rig.file("connectors/tiny.toml").is_some_and(|text| text.contains("77s"));
        is_one_of(json!([answer(rig), has_new_grants]), [json!([1, false]), json!([2, true])])
    },
};

const REMOVAL: Workload = Workload {
    name: "removal",
    prepare: UPGRADE.prepare,
    act: |rig| rig.run("connector remove tiny").map(drop),
    is_done: |rig| answer(rig).is_none(),
};

const CACHE: Workload = Workload {
    name: "cache",
    prepare: |rig| _ = rig.project.write("cache/keep", "").connector("tiny", &assembled::returning(3, &["answer"]), ""),
    act: |rig| rig.run("call answer").map(drop),
    is_done: |rig| (assert_eq!(answer(rig), Some(3)), true).1,
};

/// A sync that fails is a warning, and the next start makes up for it.
const SYNC: Workload = Workload {
    name: "sync",
    prepare: |rig| {
        static GITHUB: LazyLock<GitHub> = LazyLock::new(GitHub::start);
        rig.project.write("stagehost.toml", "[[sync]]\nowner = \"acme\"\nrepo = \"methods\"\npath = \"\"\n");
        rig.project.write(".env", GITHUB.push("leave/ask/SKILL.md", SLICE).variable());
        rig.run("serve --sync-timeout 120").unwrap();
        GITHUB.push("leave/ask/SKILL.md", format!("{SLICE}Again.\n"));
    },
    act: |rig| rig.run("serve --sync-timeout 120").map(drop),
    is_done: |rig| {
        let versions = [json!(SLICE), json!(format!("{SLICE}Again.\n"))];
        let is_new = || is_one_of(json!(rig.file("skills/leave/ask/SKILL.md")), versions.clone());
        is_new() || (rig.run("serve --sync-timeout 120").unwrap(), is_new()).1
    },
};

fn answer(rig: &Rig) -> Option<u32> {
    let printed = rig.run("call answer --json").ok()?;
    printed.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().ok()
}
