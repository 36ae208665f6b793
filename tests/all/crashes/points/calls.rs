//! Workloads that call tools.

use std::process::Command;

use serde_json::{Value, json};

use super::rig::{OUTSIDE, Rig, Told};
use super::trial::Workload;
use crate::support::{Output, assert_says, eventually, guest};

pub const ALL: &[&Workload] = &[&FIRST_CALL, &RUN, &RUN_ELSEWHERE, &FILE, &RECORD, &WRITE_OUTSIDE];

/// It makes the state folder, stores the component, deploys, migrates, and writes.
const FIRST_CALL: Workload = Workload {
    name: "first-call",
    prepare: |rig| _ = rig.project.connector("notes", &guest("notes"), ""),
    act: |rig| rig.call("notes-put", json!({ "text": "milk" })).map(drop),
    is_done: |rig| {
        let documents = rig.call("notes-list", json!({})).unwrap()["documents"].take();
        is_one_of(documents, [json!({ "begun": 1 }), json!({ "begun": 1, "note/milk": "milk" })])
    },
};

pub const RUN: Workload = Workload {
    name: "run",
    prepare: |rig| {
        with_probe(rig).project.write("data/orders.json", "[]");
        let count = |key| format!("{{ tool: probe-count, with: {{ key: {key} }} }}");
        let store = "{ tool: json-write, with: { collection: orders, upsert: false, data: { paid: true } } }";
        let jobs = format!("[{store}, {{ tool: probe-post, with: {{ url: '${{url}}' }} }}, {}]", count("paid"));
        let begin = format!("role: any\nfacts: {{ url: text }}\njobs: [{}]\nthen: begun", count("begun"));
        rig.project.slice("order/begin", &begin).slice("order/pay", &format!("given: begun\njobs: {jobs}\nthen: paid"));
        rig.project.slice("order/end", "role: any\ngiven: paid\nthen: ended\ndeadline: { after: 1h, then: late }");
        rig.run("tools").unwrap();
    },
    act: |rig| {
        let facts = json!({ "url": rig.url_outside() });
        rig.call("complete-slice", json!({ "sessionId": "r", "sliceId": "begin", "facts": facts }))?;
        // It is acknowledged, and its jobs are yet to meet the fault.
        eventually("the jobs", || {
            let has_struck = rig.machine.state().struck.is_some();
            let is_running = rig.call("get-run", json!({ "sessionId": "r" })).is_ok_and(|it| it["status"] == "running");
            (has_struck || !is_running).then_some(())
        });
        Ok(())
    },
    is_done: |rig| {
        let open = eventually("the run to come to rest", || match rig.call("get-run", json!({ "sessionId": "r" })) {
            Err(said) => Some((assert_says(&said, &["no run"]), Value::Null).1),
            Ok(run) if run["status"] == "running" => None,
            Ok(run) if run["status"] == "failed" => {
                assert_says(&run.to_string(), &["No space left"]);
                (rig.run("run retry r").unwrap(), None).1
            }
            Ok(run) if run["open"] == json!([]) => (settle_doubts(rig), None).1,
            Ok(mut run) => Some(run["open"].take()).filter(|open| *open != json!(["begin"])).or(Some(Value::Null)),
        });
        // A read puts the file in place, if the disk was too full for that.
        rig.call("json-paginated-read", json!({ "collection": "orders" })).unwrap();
        let orders: Value = serde_json::from_str(&rig.project.read("data/orders.json")).unwrap();
        let done = json!([["end"], [["begun", 1], ["paid", 1]], [{ "paid": true }], 1]);
        is_one_of(json!([open, counters(rig), orders, rig.writes_outside()]), [json!([null, [], [], 0]), done])
    },
};

/// No server has this environment open, so only the index of due work leads to its job.
const RUN_ELSEWHERE: Workload = Workload {
    name: "elsewhere",
    prepare: |rig| {
        with_probe(rig).project.slice("errand/ask", "role: any\nthen: asked");
        rig.project.slice("errand/work", "given: asked\njobs: [{ tool: probe-count, with: { key: k } }]\nthen: worked");
        for line in ["tenant create acme", "deploy --tenant acme", "tools", "tools --tenant acme"] {
            rig.run(line).unwrap();
        }
    },
    act: |rig| {
        let told = rig.run(r#"call complete-slice {"sessionId":"r","sliceId":"ask","facts":{}} --tenant acme"#);
        // The reply is printed even if the job then fails.
        told.map(drop).or_else(|said| if said.contains(r#""success": true"#) { Ok(()) } else { Err(said) })
    },
    is_done: |rig| {
        rig.origin().unwrap();
        let status =
            || Some(rig.json("run list --tenant acme")["runs"][0]["status"].clone()).filter(|it| it != "running");
        let status = eventually("the job", status);
        let counters = rig.json(r#"call probe-scan {"prefix":""} --tenant acme"#)["entries"].take();
        is_one_of(json!([status, counters]), [json!([null, []]), json!(["completed", [["k", 1]]])])
    },
};

/// In folders that are not there yet.
const FILE: Workload = Workload {
    name: "file",
    prepare: |rig| drop(with_probe(rig).run("tools").unwrap()),
    act: |rig| rig.call("probe-write-file", json!({ "path": "out/letters/first.txt", "text": "Dear Ada" })).map(drop),
    is_done: |rig| {
        let seen = rig.call("probe-read-file", json!({ "path": "out/letters/first.txt" })).unwrap()["text"].take();
        let written = [json!([null, null]), json!(["Dear Ada", "Dear Ada"])];
        is_one_of(json!([seen, rig.file("out/letters/first.txt")]), written)
    },
};

/// One call writes two files: the work item, and the log entry that tells of it.
const RECORD: Workload = Workload {
    name: "record-files",
    prepare: |rig| drop(rig.run("init --records").unwrap()),
    act: |rig| rig.call("create_workitem", json!({ "title": "Mend the roof" })).map(drop),
    is_done: |rig| {
        let found = ["query_workitems", "recent_events"].map(|tool| rig.call(tool, json!({})).unwrap());
        is_one_of(json!(found.map(|it| it.as_array().unwrap().len())), [json!([0, 0]), json!([1, 1])])
    },
};

pub const WRITE_OUTSIDE: Workload = Workload {
    name: "write-outside",
    prepare: FILE.prepare,
    act: |rig| rig.call("probe-post", json!({ "url": rig.url_outside() })).map(drop),
    is_done: |rig| {
        rig.origin().unwrap();
        let has_ended = eventually("the call to end", || {
            let journal = rig.project.journal();
            match journal.iter().rfind(|entry| entry["tool"] == "probe-post").map(|it| it["status"].as_str().unwrap()) {
                Some("sending" | "answered") => None,
                Some("in-doubt") => (settle_doubts(rig), Some(true)).1,
                status => Some(status == Some("ok")),
            }
        });
        is_one_of(json!([has_ended, rig.writes_outside()]), [json!([false, 0]), json!([true, 1])])
    },
};

pub const PUSH: Workload = Workload {
    name: "push",
    prepare: |rig| {
        rig.project.write("stagehost.toml", "template = \"github_default\"");
        git(rig, "", "clone {remote} clone").unwrap();
        rig.project.write("clone/new.txt", "News");
        ["add .", "commit -m News", "branch one", "branch two"].iter().for_each(|it| git(rig, "clone", it).unwrap());
    },
    // Over HTTP, only the log has the cause.
    act: |rig| {
        git(rig, "clone", "push --atomic {remote} one two")
            .map_err(|said| if said.contains("returned error: 50") { rig.complaints() } else { said })
    },
    is_done: |rig| {
        let copy = tempfile::tempdir().unwrap();
        let folder = copy.path().to_str().unwrap();
        git(rig, folder, "-c transfer.fsckObjects=true clone --bare {remote} .").unwrap();
        let found = ["one", "two"].map(|branch| git(rig, folder, &format!("show {branch}:new.txt")).is_ok());
        is_one_of(json!(found), [json!([false, false]), json!([true, true])])
    },
};

pub fn with_probe(rig: &Rig) -> &Rig {
    rig.project.connector("probe", &guest("probe"), &format!("{}[files]\nwrite = [\"out\"]", OUTSIDE.grant()));
    rig
}

/// Says whether it is the second.
#[track_caller]
pub fn is_one_of(found: Value, [before, after]: [Value; 2]) -> bool {
    assert!(found == before || found == after, "{found} is neither {before} nor {after}");
    found == after
}

fn counters(rig: &Rig) -> Value {
    rig.call("probe-scan", json!({ "prefix": "" })).unwrap()["entries"].take()
}

/// As an operator does, who asks the other side whether the write has arrived.
fn settle_doubts(rig: &Rig) {
    for call in rig.json("run list")["inDoubt"].as_array().unwrap() {
        rig.run(&format!("run {} {}", if rig.writes_outside() == 0 { "retry" } else { "resolve" }, call["seq"]))
            .unwrap();
    }
}

fn git(rig: &Rig, folder: &str, words: &str) -> Told {
    let words = words.replace("{remote}", &format!("{}/services/github/acme/product.git", rig.origin()?));
    let mut command = Command::new("git");
    command.current_dir(rig.project.path(folder)).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.env("GIT_CONFIG_NOSYSTEM", "1").args(["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]);
    let output = Output::of(command.args(words.split(' ')));
    if output.code == 0 { Ok(()) } else { Err(output.stderr) }
}
