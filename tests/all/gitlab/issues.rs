//! Issues, labels and notes, and who may change them.

use serde_json::json;

use super::{Lab, NONE, assert_like, assert_refused, each};

#[test]
fn each_filter_narrows_the_list() {
    let lab = Lab::start();
    let first = json!({ "title": "Cart is slow", "labels": "bug,new one", "assignee_ids": [3] });
    lab.ask("qa", "POST /issues", first).is(201);
    lab.ask("lead", "POST /issues", json!({ "title": "Add tax", "description": "The CART lacks it", "labels": "bug" }))
        .is(201);
    lab.ask("qa", "POST /issues", json!({ "title": "Blank" })).is(201);
    lab.ask("qa", "PUT /issues/2", json!({ "state_event": "close" })).is(200);
    let cases: [(&str, &[u64]); 19] = [
        ("", &[3, 2, 1]),
        ("state=opened&sort=asc", &[1, 3]),
        ("labels=bug", &[2, 1]),
        ("labels=bug,new+one", &[1]),
        ("labels=None", &[3]),
        ("labels=unheard", &[]),
        ("not%5Blabels%5D=new+one,unheard", &[3, 2]),
        ("search=cart", &[2, 1]),
        ("search=cart&in=title", &[1]),
        ("search=%22slow+is%22", &[]),
        ("search=cart&state=closed", &[2]),
        ("author_username=QA", &[3, 1]),
        ("assignee_id=3", &[1]),
        ("assignee_id=None", &[3, 2]),
        ("iids%5B%5D=1&iids%5B%5D=3", &[3, 1]),
        ("scope=created_by_me", &[2]),
        ("order_by=title&sort=asc", &[2, 3, 1]),
        ("order_by=updated_at", &[2, 3, 1]),
        ("created_before=2020-01-01", &[]),
    ];
    for (query, iids) in cases {
        assert_eq!(each(&lab.get(&format!("/issues?{query}")), "iid"), json!(iids), "{query}");
    }
    assert_eq!(each(&lab.get("/search?scope=issues&search=tax"), "iid"), json!([2]));
    assert_eq!(each(&lab.api("qa", "GET /issues", NONE).is(200), "iid"), json!([3, 1]));
    assert_eq!(each(&lab.api("qa", "GET /groups/acme/issues", NONE).is(200), "iid"), json!([3, 2, 1]));
    assert_eq!(lab.api("stranger", "GET /issues?scope=all", NONE).is(200), json!([]));
}

#[test]
fn unknown_labels_are_created_and_follow_a_new_name() {
    let lab = Lab::start();
    lab.ask("qa", "POST /issues", json!({ "title": "A", "labels": ["urgent", " bug", "bug"] })).is(201);
    lab.ask("reporter", "PUT /labels", json!({ "name": "urgent", "new_name": "soon" })).is(200);
    let changed = lab.ask("qa", "PUT /issues/1", json!({ "add_labels": "x", "remove_labels": "bug,none" })).is(200);
    assert_eq!(changed["labels"], json!(["soon", "x"]));
    assert_like(&lab.get("/labels?search=soon&with_counts=true"), json!([{ "open_issues_count": 1 }]));
    assert_refused(lab.ask("lead", "POST /labels", json!({ "name": "soon", "color": "red" })), 409, "already exists");
    assert_refused(lab.ask("lead", "POST /labels", json!({ "name": "y", "color": "#12" })), 400, "color");
    assert_eq!(lab.ask("qa", "PUT /issues/1", json!({ "labels": "" })).is(200)["labels"], json!([]));
}

#[test]
fn a_member_who_lacks_the_level_gets_403_and_a_stranger_404() {
    let lab = Lab::start();
    lab.ask("qa", "POST /issues", json!({ "title": "A" })).is(201);
    lab.ask("qa", "POST /issues/1/notes", json!({ "body": "Mine" })).is(201);
    for (actor, request, body) in [
        ("guest", "PUT /issues/1", json!({ "title": "B" })),
        ("guest", "POST /issues", json!({ "title": "B", "labels": "made-up" })),
        ("guest", "POST /labels", json!({ "name": "x", "color": "red" })),
        ("guest", "GET /repository/tree", NONE),
        ("guest", "GET /merge_requests", NONE),
        ("reporter", "POST /repository/branches", json!({ "branch": "b", "ref": "main" })),
        ("reporter", "POST /repository/tags", json!({ "tag_name": "v", "ref": "main" })),
        ("reporter", "POST /releases", json!({ "tag_name": "v", "ref": "main" })),
        ("reporter", "POST /pipeline", json!({ "ref": "main" })),
        ("engineer", "PUT /issues/1/notes/1", json!({ "body": "Yours" })),
        ("engineer", "PUT ", json!({ "merge_method": "ff" })),
        ("engineer", "DELETE /protected_branches/main", NONE),
        ("lead", "DELETE /issues/1", NONE),
    ] {
        assert_refused(lab.ask(actor, request, body.clone()), 403, "role");
        assert_refused(lab.ask("stranger", request, body.clone()), 404, "404 Project Not Found");
        assert_refused(lab.ask("nobody", request, body), 401, "401 Unauthorized");
    }
    assert_eq!(lab.get("/labels?search=made-up"), json!([]));
    assert_eq!(lab.ask("guest", "POST /issues", json!({ "title": "B" })).is(201)["iid"], 2);
    lab.ask("guest", "PUT /issues/2", json!({ "state_event": "close" })).is(200);
    lab.ask("director", "PUT ", json!({ "visibility": "internal" })).is(200);
    lab.ask("stranger", "GET /repository/tree", NONE).is(200);
}

#[test]
fn bad_input_is_refused_by_name() {
    let lab = Lab::start();
    for (request, body, part) in [
        ("POST /issues", json!({}), "title is missing"),
        ("POST /issues", json!({ "title": " " }), "title can't be blank"),
        ("POST /issues", json!({ "title": "é".repeat(256) }), "maximum is 255"),
        ("POST /issues", json!({ "title": "A", "description": "x".repeat(1_048_577) }), "maximum is 1048576"),
        ("POST /issues", json!({ "title": "A", "assignee_ids": [7] }), "no member has the id 7"),
        ("POST /issues", json!({ "title": "A", "due_date": "soon" }), "due_date"),
        ("POST /issues", json!({ "title": "A", "confidential": true }), "confidential"),
        ("GET /issues?milestone=1", NONE, "milestone is not supported"),
        ("GET /issues?state=open", NONE, "state must be one of"),
        ("GET /issues?author_id=qa", NONE, "author_id"),
        ("GET /issues?updated_after=then", NONE, "updated_after"),
    ] {
        assert_refused(lab.ask("lead", request, body), 400, part);
    }
    assert_eq!(lab.get("/issues"), json!([]));
}

#[test]
fn a_reply_makes_a_thread_of_a_comment() {
    let lab = Lab::start();
    lab.ask("qa", "POST /issues", json!({ "title": "A" })).is(201);
    for body in ["one", "two"] {
        lab.ask("qa", "POST /issues/1/notes", json!({ "body": body })).is(201);
    }
    let first = lab.get("/issues/1/discussions")[0]["id"].take();
    let replies = format!("POST /issues/1/discussions/{}/notes", first.as_str().unwrap());
    lab.ask("guest", &replies, json!({ "body": "three" })).is(201);
    let threads =
        json!([{ "individual_note": false, "notes": [{}, { "body": "three" }] }, { "individual_note": true }]);
    assert_like(&lab.get("/issues/1/discussions"), threads);
    assert_eq!(each(&lab.get("/issues/1/notes"), "body"), json!(["three", "two", "one"]));
    lab.ask("lead", "DELETE /issues/1/notes/2", NONE).is(204);
    assert_eq!(lab.get("/issues/1")["user_notes_count"], 2);
}
