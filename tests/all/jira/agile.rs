use serde_json::{Value, json};

use super::{Jira, each, keys, refused};

#[test]
fn a_sprint_goes_from_future_to_active_to_closed() {
    let jira = Jira::start();
    jira.send("POST agile/1.0/sprint", json!({ "name": "One", "originBoardId": 1 })).is(201);
    refused(
        jira.send("POST agile/1.0/sprint", json!({ "name": "Two", "originBoardId": 2 })),
        400,
        "does not support sprints",
    );
    let update = |body| jira.send("POST agile/1.0/sprint/1", body);
    refused(update(json!({ "state": "closed" })), 400, "not from future to closed");
    refused(update(json!({ "state": "active" })), 400, "startDate");
    refused(update(json!({ "startDate": "2026-02-01", "endDate": "2026-01-01" })), 400, "before");
    let started =
        update(json!({ "state": "ACTIVE", "startDate": "2026-01-05T09:00:00.000+01:00", "endDate": "2026-01-19" }));
    assert_eq!(started.is(200)["startDate"], "2026-01-05T09:00:00.000+01:00");
    assert!(update(json!({ "state": "closed" })).is(200)["completeDate"].is_string());
    refused(update(json!({ "state": "active" })), 400, "not from closed to active");
    refused(update(json!({ "endDate": "2026-03-01" })), 400, "closed sprint");
    assert_eq!(update(json!({ "goal": "Done" })).is(200)["name"], "One");
}

#[test]
fn an_issue_is_in_one_open_sprint_and_takes_its_subtasks_along() {
    let jira = Jira::start();
    let [done, unfinished] = [(); 2].map(|()| jira.create(json!({})));
    let subtask = jira.create(json!({ "issuetype": { "name": "Subtask" }, "parent": { "key": unfinished } }));
    let [first, second] = ["One", "Two"].map(|name| jira.sprint(name));
    let put = |sprint: u64, issues: &[&str]| {
        jira.send(&format!("POST agile/1.0/sprint/{sprint}/issue"), json!({ "issues": issues }))
    };
    let listed = |path: &str| keys(&jira.get(&format!("agile/1.0/{path}")));
    put(second, &[&done, &unfinished]).is(204);
    put(first, &[&done, &unfinished]).is(204);
    refused(put(second, &[&done, "PROD-9"]), 404, "PROD-9");
    refused(put(second, &[&subtask]), 400, "Move the parent");
    refused(put(second, &[done.as_str(); 51]), 400, "50");
    assert_eq!(["sprint/1/issue", "sprint/2/issue", "board/1/backlog"].map(listed), ["PROD-1 PROD-2 PROD-3", "", ""]);

    jira.transition(&done, 31).is(204);
    assert_eq!(listed("board/1/sprint/1/issue?jql=status%3DDone"), done);
    for state in ["active", "closed"] {
        jira.send("POST agile/1.0/sprint/1", json!({ "state": state })).is(200);
    }
    assert_eq!(listed("board/1/backlog"), unfinished);
    refused(put(first, &[&unfinished]), 400, "is closed");
    put(second, &[&unfinished]).is(204);
    assert_eq!(each(&jira.fields(&subtask)["customfield_10020"], "/state"), "closed future");
    jira.send("DELETE agile/1.0/sprint/2", Value::Null).is(204);
    assert_eq!(each(&jira.fields(&subtask)["customfield_10020"], "/name"), "One");
}

#[test]
fn issues_are_listed_in_the_order_that_they_were_ranked() {
    let jira = Jira::start();
    let mut order: Vec<String> = (0..6).map(|_| jira.create(json!({}))).collect();
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..30 {
        let moved: Vec<_> = (0..random.usize(1..3)).map(|_| order.remove(random.usize(..order.len()))).collect();
        let (anchor, is_after) = (random.usize(..order.len()), random.bool());
        let side = if is_after { "rankAfterIssue" } else { "rankBeforeIssue" };
        jira.send("PUT agile/1.0/issue/rank", json!({ "issues": moved, side: order[anchor] })).is(204);
        let place = anchor + usize::from(is_after);
        order.splice(place..place, moved);
        order.extend((round % 10 == 9).then(|| jira.create(json!({}))));
        assert_eq!(keys(&jira.get("agile/1.0/board/1/backlog?fields=key")), order.join(" "), "round {round}");
    }
}
