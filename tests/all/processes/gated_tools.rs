//! `[gate] tools`, `allowed-tools` and `guards`.

use serde_json::json;

use super::*;

/// `probe-post` and `probe-put` are gated, and `send` unlocks the first for the URL that was approved.
fn release_process(mock: &Mock) -> Project {
    let project = with_mock(mock);
    project
        .write("stagehost.toml", format!("[gate]\ntools = [\"probe-p*t\"]\n{ACTORS}"))
        .slice("release/ask", "role: author\nfacts: {target: text}\nthen: asked")
        .slice("release/approve", "given: asked\nrole: reviewer\nthen: approved")
        .slice(
            "release/send",
            "given: approved\nrole: author\nnot-by: approve\nthen: sent
allowed-tools: probe-post
guards: {probe-post: args.url == target && args.times <= 1}",
        );
    project
}

fn approve(project: &Project, run: &str, target: &str) {
    let max = serve_as(project, "max");
    max.complete(run, "ask", json!({ "target": target })).ok();
    max.complete(run, "approve", json!({})).ok();
}

#[track_caller]
fn refused_both_ways(client: &Client, tool: &str, arguments: Value, parts: &[&str]) {
    client.call(tool, arguments.clone()).refused(parts);
    client.call("call-tool", json!({ "name": tool, "arguments": arguments })).refused(parts);
}

#[test]
fn a_gated_tool_works_only_while_a_slice_that_lists_it_is_open() {
    let mock = willing_mock();
    let project = release_process(&mock);
    let (owner, post) = (project.serve(&[]), json!({ "url": mock.url("/v1"), "times": 1 }));

    refused_both_ways(&owner, "probe-post", post.clone(), &["is gated", "until \"send\" of release is open"]);
    approve(&project, "r", &mock.url("/v1"));
    refused_both_ways(&owner, "probe-put", post.clone(), &["No slice lists it"]);
    assert!(paths(&mock).is_empty());

    owner.call("probe-post", post.clone()).ok();
    owner.call("call-tool", json!({ "name": "probe-post", "arguments": post })).ok();
    owner.complete("r", "send", json!({})).ok();
    refused_both_ways(&owner, "probe-post", post, &["is gated"]);

    assert_eq!(paths(&mock), ["/v1", "/v1"]);
    assert_eq!(refusals(&project), [["owner probe-post"; 2], ["owner probe-put"; 2], ["owner probe-post"; 2]].concat());
}

#[test]
fn an_open_slice_unlocks_only_for_its_role_its_not_by_and_its_guard() {
    let mock = willing_mock();
    let project = release_process(&mock);
    approve(&project, "r", &mock.url("/v1"));
    let (ann, url) = (serve_as(&project, "ann"), mock.url("/v1"));

    let post = json!({ "url": url, "times": 1 });
    refused_both_ways(&serve_as(&project, "rob"), "probe-post", post.clone(), &["role \"author\""]);
    refused_both_ways(&serve_as(&project, "max"), "probe-post", post, &["max completed \"approve\""]);
    let elsewhere = json!({ "url": mock.url("/v2"), "times": 1, "target": mock.url("/v2") });
    refused_both_ways(&ann, "probe-post", elsewhere, &["guard", "does not hold"]);
    refused_both_ways(&ann, "probe-post", json!({ "url": url, "times": "2" }), &["does not hold"]);
    refused_both_ways(
        &ann,
        "probe-post",
        json!({ "url": url }),
        &["could not be checked. There is no field \"times\". Give each argument"],
    );
    assert!(paths(&mock).is_empty());

    // The guard sees the arguments as the tool does.
    ann.call("probe-post", json!({ "url": url, "times": "1" })).ok();
}

#[test]
fn a_call_uses_the_oldest_opening_that_lets_it_pass() {
    let mock = willing_mock();
    let project = release_process(&mock);
    for (run, path) in [("other", "/v0"), ("older", "/v1"), ("newer", "/v1")] {
        approve(&project, run, &mock.url(path));
    }
    let (ann, post) = (serve_as(&project, "ann"), json!({ "url": mock.url("/v1"), "times": 1 }));

    ann.call("probe-post", post.clone()).ok();
    project.run(&["run", "cancel", "older"]).success();
    ann.call("probe-post", post).ok();

    let calls = project.journal().into_iter().filter(|entry| entry["tool"] == "probe-post" && entry["status"] == "ok");
    assert_eq!(column(&calls.collect(), "run"), ["older", "newer"]);
}

#[test]
fn a_slices_job_may_be_a_gated_tool_and_a_job_component_is_only_for_slices() {
    let mock = willing_mock();
    let project = release_process(&mock);
    project.write("data/budgets.json", r#"[{"budget": 1}, {"budget": "$1,000"}]"#).slice(
        "release/announce",
        "given: approved\nthen: announced
jobs:
  - {tool: budget-top, with: {limit: 1}, as: top}
  - {tool: probe-put, with: {url: '${target}', body: '${top.budgets[0].budget}'}}",
    );
    let owner = project.serve(&[]);

    refused_both_ways(&owner, "budget-top", json!({}), &["only a slice can run it"]);
    approve(&project, "r", &mock.url("/news"));

    let request = &mock.wait_for(1)[0];
    assert_eq!((request.method.as_str(), request.body.as_str()), ("PUT", "$1,000"));
}
