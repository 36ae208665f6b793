//! What a call depends on beside its arguments.

use std::sync::{Mutex, mpsc};

use super::*;
use crate::support::Company;

#[test]
fn a_time_out_and_a_call_through_wasi_filesystem_are_taken_as_they_were() {
    let project = Project::with_probe("[limits]\ntime = \"200ms\"\n");
    project.connector("files", &guest("foreign"), "[files]\nwrite = [\"out\"]\n");
    let client = project.serve(&[]);
    client.call("probe-spin", json!({})).refused(&["time limit"]);
    client.call("write-file", json!({ "path": "out/a", "text": "Hello" })).ok();
    client.call("read-file", json!({ "path": "out/a" })).ok();
    client.call("read-file", json!({ "path": "out/b" })).refused(&[]);
    drop(client);
    assert_says(&project.run(&["record", "-o", FILE]).success().stderr, &["not run again", "has 4"]);
    let copy = elsewhere(&project);
    copy.write("connectors/probe.toml", "[limits]\ntime = \"1h\"\n");

    replay(&copy).success();

    assert!(!copy.path("out").exists());
    copy.write("stagehost.toml", "gate.tools = [\"write-file\"]");
    assert_eq!(divergence(&copy)["tool"], "write-file");
}

#[test]
fn a_call_that_waits_outside_is_replayed_around_the_calls_that_came_meanwhile() {
    let (release, released) = mpsc::channel();
    let released = Mutex::new(released);
    let mock = Mock::start(move |_| (released.lock().unwrap().recv(), Answer::text(200, "")).1);
    let project = Project::new();
    let client = project.connector("notes", &guest("notes"), &mock.grant()).serve(&[]);
    std::thread::scope(|scope| {
        let slow = scope.spawn(|| client.call("notes-put", json!({ "text": "late", "after": mock.url("/") })).ok());
        mock.wait_for(1);
        client.call("notes-put", json!({ "text": "early" })).ok();
        assert!(client.call("notes-list", json!({})).ok()["documents"].get("note/late").is_none());
        release.send(()).unwrap();
        slow.join().unwrap();
    });
    client.call("notes-list", json!({})).ok();
    record(&project, &[]);

    assert_says(&replay(&project).success().stdout, &["6 entries"]);
}

#[test]
fn a_call_whose_slice_closes_while_it_runs_is_judged_as_if_it_came_then() {
    let mock = Mock::start(|_| Answer::text(200, ""));
    let project = Project::with_probe(&mock.grant());
    project.write("stagehost.toml", "gate.tools = [\"probe-put\", \"probe-sleep\"]");
    let unlocks = "given: [asked]\nrole: any\nallowed-tools: [probe-put, probe-sleep]\nthen: done";
    for (process, time) in [("brief", "1s"), ("long", "1h")] {
        project.slice(&format!("{process}/ask"), "role: any\nthen: asked");
        project.slice(&format!("{process}/work"), &format!("{unlocks}\ndeadline: {{ after: {time}, then: late }}"));
    }
    let client = project.serve(&[]);
    client.call("probe-echo", json!({})).ok();
    let outlast_the_deadline = || {
        std::thread::scope(|scope| {
            let sleep = scope.spawn(|| client.call("probe-sleep", json!({ "ms": 1_100 })));
            [client.call("probe-put", json!({ "url": mock.url("/"), "pause": 1_100 })), sleep.join().unwrap()]
        })
    };

    client.complete("alone", "brief--ask", json!({})).ok();
    outlast_the_deadline().into_iter().for_each(|reply| drop(reply.refused(&["is gated"])));
    assert!(mock.received().is_empty());
    client.complete("closes", "brief--ask", json!({})).ok();
    client.complete("stays", "long--ask", json!({})).ok();
    outlast_the_deadline().into_iter().for_each(|reply| drop(reply.ok()));

    let is_gated = |line: &&Value| line["tool"] == "probe-put" || line["tool"] == "probe-sleep";
    let lines = record(&project, &[]);
    let runs: Vec<_> = lines.iter().filter(is_gated).map(|line| line["run"].as_str()).collect();
    assert_eq!(runs, [&[None; 2][..], &[Some("stays"); 4]].concat());
    replay(&project).success();
}

#[test]
fn what_a_connection_remembers_and_is_offered_is_replayed() {
    let (project, _mock) = recorded_errand();
    let (one, other) = (project.serve(&[]), project.serve(&["--tools", "get-*"]));
    let run = one.call("start-workflow", json!({})).ok()["sessionId"].take();
    one.complete(run.as_str().unwrap(), "ask", json!({ "who": "dara", "amount": 1 })).ok();
    for client in [&one, &other] {
        client.call("get-next-event", json!({ "timeout": 0.05 })).ok();
    }
    project
        .call("complete-slice", json!({ "sessionId": "t", "sliceId": "ask", "facts": { "who": "eve", "amount": 500 } }))
        .ok();
    assert_eq!(one.call("get-run", json!({})).ok()["sessionId"], run);
    other.call("probe-echo", json!({})).refused(&["not offered"]);
    one.call("register-agent", json!({ "username": "owner", "testMode": true })).ok();
    assert_eq!(one.call("register-agent", json!({ "username": "bob" })).ok()["testMode"], true);
    record(&project, &[]);

    replay(&project).success();
}

#[test]
fn runs_on_an_earlier_version_keep_it_and_a_mere_rewording_makes_no_version() {
    let (project, _mock) = recorded_errand();
    edit(&project, "skills/errand/close/SKILL.md", "role: manager", "role: director");
    edit(&project, "stagehost.toml", "manager", "director");
    run_errand(&project, "s", "dara");
    edit(&project, "skills/errand/ask/SKILL.md", "Do the ask step.", "Ask who it is for.");
    run_errand(&project, "t", "eve");

    let lines = record(&project, &[]);

    assert_eq!(lines.iter().filter(|line| line["process"].is_object()).count(), 1);
    replay(&project).success();
    edit(&project, "skills/errand/count/SKILL.md", "key: errands", "key: chores");
    assert_eq!(divergence(&project)["run"], "s");
}

#[test]
fn routed_requests_and_injected_faults_are_replayed() {
    let project = Project::from_template("github_default", "");
    project.write("connectors/probe.wasm", guest("probe"));
    project.write("connectors/probe.toml", "[http]\nallow = [\"https://api.github.com\"]\n");
    let rule = |fault| format!("[[faults]]\ntool = \"github_create_issue\"\nfault = \"{fault}\"\ntimes = 1\n");
    project.write("faults.toml", rule("lost-answer") + &rule("server-error"));
    project.run(&["env", "faults", "default", "faults.toml"]).success();
    let company = Company::of(project);
    let issue = json!({ "owner": "acme", "repo": "product", "title": "Cart" });
    assert!(company.server.call("github_create_issue", issue).body["inDoubt"].is_u64());
    company.rest("qa", "POST /services/github/repos/acme/product/issues", json!({ "title": "Till" })).is(503);
    let listed =
        company.server.call("probe-get", json!({ "url": "https://api.github.com/repos/acme/product/issues" })).ok();
    assert_says(listed["body"].as_str().unwrap(), &["Cart"]);
    company.rest("qa", "GET /services/github/no/such/route", Value::Null).is(404);
    record(&company.project, &[]);

    replay(&elsewhere(&company.project)).success();
}
