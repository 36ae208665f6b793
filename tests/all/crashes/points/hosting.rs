//! Workloads that write the control store.

use serde_json::{Value, json};

use super::calls::{is_one_of, with_probe};
use super::rig::Rig;
use super::trial::Workload;

pub const ALL: &[&Workload] = &[&TENANT, &DEPLOY, &TENANTS_CALL, &SECRET, &TOKEN, &REVOCATION, &DELETION];

const COUNT: &str = r#"call probe-count {"key":"k"} --tenant acme"#;
const SCAN: &str = r#"call probe-scan {"prefix":""} --tenant acme"#;

const TENANT: Workload = Workload {
    name: "tenant",
    prepare: |_| (),
    act: |rig| rig.run("tenant create acme").map(drop),
    is_done: |rig| has_one(rig, "tenant list"),
};

const DEPLOY: Workload = Workload {
    name: "deploy",
    prepare: |rig| drop(with_probe(rig).run("tenant create acme").unwrap()),
    act: |rig| rig.run("deploy --tenant acme").map(drop),
    is_done: |rig| {
        let found = json!([has_one(rig, "deploy --tenant acme --history"), rig.run(SCAN).is_ok()]);
        is_one_of(found, [json!([false, false]), json!([true, true])])
    },
};

/// The release is unpacked, and the tenant's first environment is made and deployed to.
const TENANTS_CALL: Workload = Workload {
    name: "hosted-call",
    prepare: |rig| {
        deployed(rig);
        drop(std::fs::remove_dir_all(rig.project.path(".stagehost/deployments")));
    },
    act: |rig| rig.run(COUNT).map(drop),
    is_done: |rig| is_one_of(rig.json(SCAN)["entries"].take(), [json!([]), json!([["k", 1]])]),
};

/// The first one, which makes the key.
const SECRET: Workload = Workload {
    name: "secret",
    prepare: |rig| {
        with_probe(rig).project.write("connectors/probe.toml", "[secrets]\nPIN = { expose = true }");
        rig.run("tools").unwrap();
    },
    act: |rig| rig.run("secret set PIN < 4711-0815").map(drop),
    is_done: |rig| {
        let found = json!([has_one(rig, "secret list"), rig.run(r#"call probe-require {"name":"PIN"}"#).is_ok()]);
        is_one_of(found, [json!([false, false]), json!([true, true])])
    },
};

pub const TOKEN: Workload = Workload {
    name: "token",
    prepare: |rig| drop(rig.run("tenant create acme").unwrap()),
    act: |rig| rig.run("token create --tenant acme --actor ada").map(drop),
    is_done: |rig| has_one(rig, "token list"),
};

const REVOCATION: Workload = Workload {
    name: "revocation",
    prepare: |rig| _ = rig.project.write("token", rig.run("token create --operator").unwrap().trim()),
    act: |rig| rig.run(&format!("token revoke {}", rig.project.read("token"))).map(drop),
    is_done: |rig| !has_one(rig, "token list"),
};

const DELETION: Workload = Workload {
    name: "eviction",
    prepare: |rig| (deployed(rig), [COUNT, "token create --tenant acme --actor ada"].map(|it| rig.run(it).unwrap())).0,
    act: |rig| rig.run("tenant delete acme").map(drop),
    is_done: |rig| {
        let counters = rig.run(&format!("{SCAN} --json")).map_or(Value::Null, |it| it.contains(r#"["k",1]"#).into());
        let found = json!([has_one(rig, "tenant list"), has_one(rig, "token list"), counters]);
        is_one_of(found, [json!([true, true, true]), json!([false, false, null])])
    },
};

fn deployed(rig: &Rig) {
    (DEPLOY.prepare)(rig);
    (DEPLOY.act)(rig).unwrap();
}

/// Or else none.
#[track_caller]
fn has_one(rig: &Rig, listing: &str) -> bool {
    is_one_of(rig.json(listing).as_array().unwrap().len().into(), [json!(0), json!(1)])
}
