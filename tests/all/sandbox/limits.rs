use std::sync::mpsc;

use serde_json::{Value, json};

use super::{with_both, with_foreign};
use crate::support::{Answer, Mock, Project, guest};

#[test]
fn each_runaway_guest_is_stopped_with_its_cause_while_other_calls_carry_on() {
    let (release, released) = mpsc::channel::<()>();
    let released = std::sync::Mutex::new(released);
    let held = Mock::start(move |_| Answer::text(200, format!("{}", released.lock().unwrap().recv().is_ok())));
    let project = Project::with_probe("[limits]\nmemory = \"8MiB\"\noutput = \"64KiB\"\ntime = \"100s\"");
    project.connector("quick", &guest("probe"), "[limits]\ntime = \"1s\"");
    project.connector("foreign", &guest("foreign"), "[limits]\noutput = \"64KiB\"\ntime = \"100s\"");
    project.connector("waiter", &guest("probe"), &format!("{}[limits]\ntime = \"200s\"", held.grant()));
    let client = &project.serve(&[]);
    let cases: [(&str, Value, &[&str]); 8] = [
        ("quick_probe-spin", json!({}), &["time limit of 1s", "raise `time`"]),
        ("quick_probe-sleep", json!({ "ms": 600_000 }), &["time limit of 1s"]),
        ("probe-hog", json!({}), &["memory limit of 8MiB", "raise `memory`"]),
        ("probe-flood", json!({ "bytes": 100_000 }), &["limit of 64KiB", "raise `output`"]),
        ("print", json!({ "bytes": 1_000_000 }), &["limit of 64KiB", "raise `output`"]),
        ("local_demo_shapes_1_0_0_zeros", json!({ "count": 100_000 }), &["limit of 64KiB"]),
        ("probe-trap", json!({}), &["crashed", "the probe was asked to trap"]),
        ("recurse", json!({}), &["crashed", "call stack exhausted"]),
    ];
    std::thread::scope(|threads| {
        let bystander = threads.spawn(|| client.call("waiter_probe-get", json!({ "url": held.url("/") })));
        held.wait_for(1);
        let runaways =
            cases.map(|(tool, arguments, cause)| threads.spawn(move || client.call(tool, arguments).refused(cause)));
        for count in 1.. {
            assert_eq!(client.call("probe-count", json!({ "key": "calls" })).ok()["count"], count);
            if runaways.iter().all(|call| call.is_finished()) {
                break;
            }
        }
        release.send(()).unwrap();
        assert_eq!(bystander.join().unwrap().ok()["body"], "true");
    });
}

#[test]
fn a_list_too_long_for_the_host_to_take_fails_that_call_alone() {
    let project = with_foreign("");
    let client = project.serve(&[]);
    client.call("local_demo_shapes_1_0_0_zeros", json!({ "count": 100_000_000 })).refused(&["too much data"]);
    assert_eq!(client.call("local_demo_shapes_1_0_0_zeros", json!({ "count": 2 })).ok(), json!([0, 0]));
}

#[test]
fn each_call_gets_a_fresh_instance_and_its_own_random_bytes() {
    let project = Project::with_probe("");
    let client = project.serve(&[]);
    for _ in 0..3 {
        assert_eq!(client.call("probe-instance", json!({})).ok()["calls"], 1);
    }
    let random = || client.call("probe-echo", json!({})).ok()["random"].clone();
    assert_ne!(random(), random());
}

#[test]
fn a_guest_that_sleeps_until_its_clock_has_moved_wakes_up() {
    assert_eq!(with_foreign("").call("local_demo_time_1_0_0_wait", json!({ "ms": 30 })).ok(), 30);
}

#[test]
fn documents_are_held_to_the_storage_limit_and_kept_from_other_components() {
    let project = Project::with_probe("[limits]\nstorage = \"1KiB\"");
    project.connector("second", &guest("probe"), "");
    let client = project.serve(&[]);
    let count = |tool: &str, letter: &str| client.call(tool, json!({ "key": letter.repeat(600) }));
    count("probe-count", "a").ok();
    count("probe-count", "b").refused(&["more than 1KiB", "`storage`"]);
    assert_eq!(count("probe-count", "a").ok()["count"], 2);
    assert_eq!(client.call("probe-scan", json!({ "prefix": "b" })).ok()["entries"], json!([]));
    assert_eq!(count("second_probe-count", "a").ok()["count"], 1);
}

#[test]
fn what_a_call_writes_to_files_is_held_to_the_storage_limit() {
    let project = with_both("[files]\nwrite = [\"out\"]\n[limits]\nstorage = \"4KiB\"");
    let (client, cause) = (project.serve(&[]), ["limit of 4KiB", "`storage`"]);
    client.call("probe-write-file", json!({ "path": "out/a", "text": "x".repeat(5_000) })).refused(&cause);
    assert!(!project.path("out/a").exists());
    client.call("write-file", json!({ "path": "out/b", "text": "x".repeat(1_000), "times": 100 })).refused(&cause);
    assert_eq!(project.read("out/b").len(), 4_000);
}

#[test]
fn a_call_that_fails_or_claims_to_read_stores_nothing() {
    let project = Project::with_probe("");
    let client = project.serve(&[]);
    client.call("probe-count-then-fail", json!({ "key": "a" })).refused(&["failed after counting"]);
    client.call("probe-sneak-write", json!({})).refused(&["declared to read"]);
    assert_eq!(client.call("probe-scan", json!({ "prefix": "" })).ok()["entries"], json!([]));
}
