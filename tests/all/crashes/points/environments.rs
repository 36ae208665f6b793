//! Workloads that make, change and delete whole stores.

use serde_json::{Value, json};

use super::calls::{is_one_of, with_probe};
use super::rig::Rig;
use super::trial::Workload;

pub const ALL: &[&Workload] = &[&TEMPLATE, &SNAPSHOT, &IMPORT, &PRUNE, &ADVANCE, &DELETE, &RESTORE];

/// It seeds the template, keeps that, and copies it.
const TEMPLATE: Workload = Workload {
    name: "template",
    prepare: |rig| drop(rig.run("tools").unwrap()),
    act: |rig| rig.run("env create new --template github_default").map(drop),
    is_done: |rig| {
        let repository = r#"call github_get_repository {"owner":"acme","repo":"product"} --env new"#;
        has(rig, "new")
            && is_one_of(rig.json(repository)["result"]["name"].take(), [json!("product"), json!("product")])
    },
};

pub const SNAPSHOT: Workload = Workload {
    name: "snapshot",
    prepare: with_a_count,
    act: |rig| rig.run("env snapshot default kept").map(drop),
    is_done: |rig| has(rig, "kept") && is_like_default(rig, "kept"),
};

const IMPORT: Workload = Workload {
    name: "import",
    prepare: |rig| (with_a_count(rig), rig.run("env export default -o image").unwrap()).0,
    act: |rig| rig.run("env import new image").map(drop),
    is_done: |rig| has(rig, "new") && is_like_default(rig, "new"),
};

const PRUNE: Workload = Workload {
    name: "prune",
    prepare: |rig| (with_a_count(rig), rig.run("env snapshot default kept").unwrap()).0,
    act: |rig| rig.run("env prune default --keep 0").map(drop),
    is_done: |rig| {
        rig.run(&format!("env create {} --from default --at 2", fastrand::u64(..))).unwrap();
        let tools = rig.project.journal().iter().map(|entry| entry["tool"].clone()).collect();
        is_like_default(rig, "kept") && is_one_of(tools, [json!(["deploy", "probe-count"]), json!(["env-prune"])])
    },
};

/// The clock moves and a deadline fires.
const ADVANCE: Workload = Workload {
    name: "advance",
    prepare: |rig| {
        rig.project.slice("timed/ask", "role: any\nthen: asked");
        rig.project
            .slice("timed/answer", "role: any\ngiven: asked\nthen: answered\ndeadline: { after: 1h, then: late }");
        rig.run("env create other --seed 1").unwrap();
        rig.run(r#"call complete-slice {"sessionId":"r","sliceId":"ask","facts":{}} --env other"#).unwrap();
    },
    act: |rig| rig.run("env advance other 2h").map(drop),
    is_done: |rig| {
        let deadlines = rig.run("log --json --env other").unwrap().matches(r#""tool":"deadline""#).count();
        let status = rig.json("run show r --env other")["status"].take();
        deadlines > 0 && is_one_of(json!([deadlines, status]), [Value::Null, json!([1, "completed"])])
    },
};

/// Nothing of it comes back in another of the same name.
const DELETE: Workload = Workload {
    name: "delete",
    prepare: |rig| (with_a_count(rig), rig.run("env create old --from default").unwrap()).0,
    act: |rig| rig.run("env delete old").map(drop),
    is_done: |rig| {
        if has(rig, "old") {
            return !is_like_default(rig, "old");
        }
        rig.run("env create old").unwrap();
        assert_eq!(rig.json(r#"call probe-scan {"prefix":""} --env old"#)["entries"], json!([]));
        rig.run("env delete old").is_ok()
    },
};

pub const RESTORE: Workload = Workload {
    name: "restore",
    prepare: |rig| {
        with_a_count(rig);
        for line in ["env snapshot default kept", "tenant create acme", "backup -o all"] {
            rig.run(line).unwrap();
        }
        std::fs::remove_dir_all(rig.project.path(".stagehost")).unwrap();
    },
    act: |rig| rig.run("restore all").map(drop),
    is_done: |rig| match rig.run("tenant list --json") {
        Err(said) => (assert!(said.contains("only partly restored"), "{said}"), false).1,
        Ok(tenants) => tenants.contains("acme") && is_like_default(rig, "kept"),
    },
};

pub fn with_a_count(rig: &Rig) {
    with_probe(rig).run(r#"call probe-count {"key":"k"}"#).unwrap();
}

fn has(rig: &Rig, name: &str) -> bool {
    rig.json("env list").as_array().unwrap().iter().any(|environment| environment["name"] == name)
}

/// It panics if it is not.
fn is_like_default(rig: &Rig, name: &str) -> bool {
    let [own, default] = [name, "default"].map(|name| rig.run(&format!("env export {name} -o -")).unwrap());
    let counters =
        |image: &str| Vec::from_iter(image.lines().filter(|it| it.contains("data/probe/")).map(String::from));
    assert_eq!((counters(&own), counters(&own).len()), (counters(&default), 1));
    true
}
