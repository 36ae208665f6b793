use serde_json::{Value, json};

use super::{Tenant, assert_fails, set_policy};
use crate::support::{Answer, Client, Mock, Project, Reply, eventually};

#[track_caller]
fn assert_over(reply: Reply, quota: &str) -> u64 {
    let body = reply.refused(&["quota", "Try again in"]);
    assert_eq!(body["quota"], quota);
    body["retryAfterSeconds"].as_u64().filter(|seconds| *seconds > 0).unwrap()
}

#[test]
fn calls_are_counted_across_processes_and_for_each_tenant_apart() {
    let host = Project::new();
    set_policy(&host, "[quotas]\ncalls = 1", &[]).success();
    let [one, other] = ["one", "other"].map(|name| Tenant::create(&host, name, &[]));
    let call = |tenant: &Tenant| tenant.call("list-todos", json!({}));
    call(&one).ok();
    assert!(assert_over(call(&one), "calls") <= 60);
    call(&other).ok();
    let usage = one.usage();
    assert_eq!([&usage["calls"], &usage["refused"], &usage["quotas"]["calls"]], [1, 1, 1]);
    one.set_quotas(&["--calls", "100"]);
    call(&one).ok();
}

#[test]
fn a_call_beyond_the_concurrency_is_refused_while_another_is_under_way() {
    let (release, released) = std::sync::mpsc::channel::<()>();
    let released = std::sync::Mutex::new(released);
    let (host, mock) =
        (Project::new(), Mock::start(move |_| (released.lock().unwrap().recv(), Answer::text(200, "")).1));
    set_policy(&host, &format!("[http]\nprivate = [\"{}\"]\n[quotas]\nconcurrency = 1", mock.url("")), &[]).success();
    let client = Tenant::with_probe(&host, "acme", &mock.grant()).serve();
    std::thread::scope(|scope| {
        let slow = scope.spawn(|| client.call("probe-get", json!({ "url": mock.url("/") })));
        mock.wait_for(1);
        assert_over(client.call("probe-echo", json!({})), "concurrency");
        drop(release);
        slow.join().unwrap().ok();
    });
    client.call("probe-echo", json!({})).ok();
}

#[test]
fn cpu_time_is_charged_for_spinning_and_has_to_be_waited_off() {
    let host = Project::new();
    let tenant = Tenant::with_probe(&host, "acme", "[limits]\ntime = \"300ms\"");
    tenant.set_quotas(&["--cpu", "20ms"]);
    let client = tenant.serve();
    let refusal = eventually("the quota", || {
        Some(client.call("probe-spin", json!({}))).filter(|it| it.body["quota"].is_string())
    });
    assert_over(refusal, "cpu");
    eventually("the usage", || tenant.usage()["cpuSeconds"].as_f64().filter(|seconds| *seconds > 0.02));
}

#[test]
fn more_spinning_calls_than_there_are_lanes_all_end_at_their_limit() {
    let host = Project::new();
    let client = Tenant::with_probe(&host, "acme", "[limits]\ntime = \"500ms\"").serve();
    std::thread::scope(|scope| {
        (0..40).for_each(|_| drop(scope.spawn(|| client.call("probe-spin", json!({})).refused(&["time limit"]))));
    });
    eventually("a short call", || Some(client.call("probe-echo", json!({}))).filter(|reply| !reply.is_error));
}

#[test]
fn a_tenants_short_calls_are_answered_while_its_long_ones_spin() {
    let host = Project::new();
    let tenant = Tenant::with_probe(&host, "acme", "[limits]\ntime = \"60s\"");
    let client = tenant.serve();
    for id in ["a", "b", "c", "d"] {
        let spin = json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": { "name": "probe-spin" } });
        client.send_line(spin.to_string());
    }
    eventually("them to count as long", || tenant.usage()["cpuSeconds"].as_f64().filter(|seconds| *seconds > 0.2));
    (0..3).for_each(|_| drop(client.call("probe-echo", json!({})).ok()));
    assert_eq!(client.untaken(), [""; 0]);
}

#[test]
fn memory_beyond_the_quota_stops_the_call_and_is_free_again_after_it() {
    let host = Project::new();
    let tenant = Tenant::with_probe(&host, "acme", "");
    tenant.set_quotas(&["--memory", "16MiB"]);
    let client = tenant.serve();
    assert_over(client.call("probe-hog", json!({})), "memory");
    client.call("probe-flood", json!({ "bytes": 1 << 20 })).ok();
}

#[test]
fn full_storage_refuses_calls_until_an_environment_is_deleted() {
    let host = Project::new();
    let tenant = Tenant::create(&host, "acme", &["--storage", "1MiB"]);
    assert_fails(tenant.deploy(Project::new().write("data/a.txt", "x".repeat(2 << 20))), 1, &["quota of 1MiB"]);
    tenant.deploy(Project::new().write("data/a.json", "[]")).success();
    tenant.run(&["env", "create", "large"]).success();
    let large = Client::connect(&mut tenant.command(&["serve", "--env", "large"]));
    large.call("json-write", json!({ "collection": "a", "data": { "id": 1, "text": "x".repeat(1 << 20) } })).ok();
    let refusal = eventually("the quota", || Some(large.call("list-todos", json!({}))).filter(|reply| reply.is_error));
    assert_over(refusal, "storage");
    drop(large);
    assert!(tenant.usage()["storageBytes"].as_u64() > Some(1 << 20));
    assert_fails(tenant.run(&["env", "create", "more"]), 1, &["quota of 1MiB"]);
    assert_fails(tenant.deploy(Project::new().write("data/a.json", "[1, 2]")), 1, &["quota of 1MiB"]);
    tenant.deploy(&Project::new()).success();
    tenant.run(&["env", "delete", "large"]).success();
    tenant.call("list-todos", json!({})).ok();
}

#[test]
fn earlier_releases_make_room_for_a_new_one_when_they_have_filled_the_storage() {
    let host = Project::new();
    let tenant = Tenant::create(&host, "acme", &["--storage", "1MiB"]);
    let deploy = |letter: &str| tenant.deploy(Project::new().write("data/a.txt", letter.repeat(400 << 10))).success();
    assert_eq!([deploy("a").stderr, deploy("b").stderr], ["", ""]);
    crate::support::assert_says(&deploy("c").stderr, &["release 1 and those before it are not kept"]);
    assert_fails(tenant.run(&["deploy", "--rollback", "1"]), 2, &["has no release 1"]);
    tenant.run(&["deploy", "--rollback", "2"]).success();
    assert!(tenant.usage()["storageBytes"].as_u64() < Some(1 << 20));
}

#[test]
fn environments_and_snapshots_count_together() {
    let host = Project::new();
    let tenant = Tenant::create(&host, "acme", &["--environments", "2"]);
    tenant.run(&["env", "create", "second"]).success();
    for command in [&["env", "create", "third"][..], &["env", "snapshot", "second", "third"]] {
        assert_fails(tenant.run(command), 1, &["quota of 2 environments", "Try again in"]);
    }
    tenant.run(&["env", "delete", "second"]).success();
    tenant.run(&["env", "snapshot", "default", "third"]).success();
}

#[test]
fn a_job_counts_and_waits_for_room_instead_of_failing() {
    let (host, project) = (Project::new(), Project::with_probe(""));
    let jobs = "jobs:\n  - { tool: probe-count, with: { key: a } }";
    project.slice("p/start", &format!("role: any\n{jobs}\nthen: started"));
    project.slice("p/follow", &format!("given: [started]\n{jobs}\nthen: done"));
    let tenant = Tenant::create(&host, "acme", &["--calls", "1", "--concurrency", "1"]);
    tenant.deploy(&project).success();
    let client = tenant.serve();
    client.complete("one", "start", json!({})).ok();
    let status = || -> Value { tenant.run(&["run", "show", "one", "--json"]).json()["status"].take() };
    eventually("the call and its own job", || (tenant.usage()["calls"] == 2).then_some(()));
    assert_eq!(status(), "running");
    tenant.set_quotas(&["--calls", "100"]);
    eventually("the run's end", || (status() == "completed" && tenant.usage()["calls"] == 3).then_some(()));
}
