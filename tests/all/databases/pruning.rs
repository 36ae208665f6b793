use serde_json::{Value, json};

use super::{complete, count, fails, run, with_errand};
use crate::support::{Answer, Mock, Project, assert_says};

fn prune(project: &Project, flags: &str) -> Value {
    run(project, &format!("env prune default --json {flags}")).json()
}

fn head(project: &Project) -> u64 {
    project.journal().last().unwrap()["seq"].as_u64().unwrap()
}

#[test]
fn pruning_leaves_the_state_the_later_entries_and_the_copies_that_can_be_made_from_them() {
    let project = with_errand(Project::with_probe(""));
    complete(&project, "r", "ask");
    count(&project);
    let cut = head(&project);
    count(&project);
    run(&project, &format!("env create before --from default --at {cut}"));
    let (image, journal) = (run(&project, "env export default").stdout, project.journal());

    assert_eq!(prune(&project, "--older-than 1d")["entries"], 0);
    assert_eq!(prune(&project, "--keep 1"), json!({ "entries": cut, "blobs": 0, "through": cut, "stoppedBy": null }));
    let pruned = project.journal();
    assert_eq!(json!([pruned[0]["seq"], pruned[0]["tool"]]), json!([cut, "env-prune"]));
    assert_eq!(pruned[1..], journal[cut as usize..]);
    assert_eq!(run(&project, "env export default").stdout, image);
    run(&project, &format!("env create after --from default --at {cut}"));
    run(&project, "env diff before after");
    fails(&project, "env create early --from default --at 1", 2, &["has been pruned"]);
    assert_says(&run(&project, "env prune default --keep 1").stdout, &["nothing to prune"]);

    complete(&project, "r", "answer");
    assert_says(&run(&project, "record -o recording").stderr, &["has been pruned"]);
    run(&project, "replay recording");
    assert_eq!(project.run(&["record", "-o", "recording", "--from", "1"]).code, 2);
}

#[test]
fn pruning_beside_a_server_removes_only_the_blobs_that_nothing_needs() {
    let mock = Mock::start(|request| Answer::text(200, request.path.repeat(100_000)));
    let project = with_errand(Project::with_probe(&mock.grant()));
    complete(&project, "old", "ask");
    project.slice("errand/answer", "role: any\ngiven: worked\nthen: changed");
    let client = project.serve(&[]);
    client.call("probe-get", json!({ "url": mock.url("/a") })).ok();
    let cut = head(&project);
    client.call("probe-get", json!({ "url": mock.url("/b") })).ok();

    // The first deployment and the first answer. The first version of the process stays for its run.
    assert_eq!(prune(&project, &format!("--through {cut}"))["blobs"], 2);
    complete(&project, "old", "answer");
    assert_eq!(project.journal().last().unwrap()["events"][0]["type"], "answered");
    run(&project, "record -o recording");
    assert_eq!(prune(&project, "--keep 0")["blobs"], 1);
    assert_eq!(client.call("probe-count", json!({ "key": "jobs" })).ok()["count"], 2);
}

#[test]
fn a_call_in_doubt_keeps_its_entries_until_it_is_settled() {
    let mock = Mock::start(|request| if request.number == 1 { Answer::HangUp } else { Answer::text(200, "paid") });
    let project = Project::with_probe(&mock.grant());
    count(&project);
    let before = head(&project);
    let seq = project.call("probe-post", json!({ "url": mock.url("/"), "times": 2 })).refused(&["in doubt"])["inDoubt"]
        .take();
    let pruned = prune(&project, "--keep 0");
    assert_eq!((&pruned["through"], &pruned["stoppedBy"]), (&json!(before), &json!(before + 1)));

    run(&project, &format!("run retry {seq}"));
    assert_eq!(mock.received().len(), 3);
    assert_eq!(prune(&project, "--keep 0")["through"], head(&project));
}

#[test]
fn pruning_needs_an_environment_and_one_extent_that_makes_sense() {
    let project = Project::new();
    run(&project, "env snapshot default base");
    fails(&project, "env prune default", 2, &["--older-than", "--keep"]);
    fails(&project, "env prune default --keep 1 --through 1", 2, &["cannot be used with"]);
    fails(&project, "env prune default --through 99", 2, &["--through 99 is no entry"]);
    fails(&project, "env prune default --older-than soon", 2, &["not a duration"]);
    fails(&project, "env prune base --keep 0", 2, &["snapshot"]);
}
