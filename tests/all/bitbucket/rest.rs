use super::*;
use crate::support::Project;

#[test]
fn lists_page_by_their_links_and_filter_and_sort_by_any_field() {
    let bitbucket = Bitbucket::start("");
    for number in 3..=12 {
        bitbucket.by("guest", "POST issues", json!({ "title": format!("Item {number}"), "kind": "task" })).is(201);
    }
    let first = bitbucket.get("issues");
    assert_eq!([&first["size"], &first["pagelen"], &first["values"][0]["id"]], [12, 10, 12]);
    let next = first["next"].as_str().unwrap().strip_prefix(&bitbucket.0.origin).unwrap();
    assert_eq!(each(&bitbucket.0.rest("qa", &format!("GET {next}"), Value::Null).is(200)["values"], "/id"), "2 1");

    let list = |query: &str| {
        bitbucket.by(
            "qa",
            &format!("GET issues?{}", query.replace(' ', "+").replace('"', "%22").replace('>', "%3E")),
            Value::Null,
        )
    };
    let find = |query: &str| each(&list(query).is(200)["values"], "/id");
    assert_eq!(find(r#"q=title ~ "CART" OR (kind = "task" AND id > 10)&sort=id"#), "1 11 12");
    assert_eq!(find(r#"q=assignee.nickname = "engineer""#), "2");
    assert_eq!(find(r#"q=assignee = null AND created_on > 2025-12-31 AND kind != "task""#), "1");
    refused(list(r#"q=colour = "red""#), 400, "\"colour\" is not supported");
    refused(list("q=title ~ cart"), 400, "double quotes");
    refused(list("fields=values.id"), 400, "fields is not supported");
}

#[test]
fn a_form_commits_writes_and_deletions_and_never_over_a_parent_that_has_moved() {
    let bitbucket = Bitbucket::start("");
    let send = |kind: &str, body: &str| {
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
        let url = bitbucket.0.url("bitbucket") + "/2.0/repositories/acme/product/src";
        agent.post(url).header("content-type", kind).send(body).unwrap().status().as_u16()
    };
    const FORM: &str = "application/x-www-form-urlencoded";
    let parent = bitbucket.get("commit/main")["hash"].take();
    assert_eq!(send(FORM, "message=Move&%2Fmessage=a+file%0A&files=old.txt"), 201);
    assert_eq!(send(FORM, &format!("a=b&parents={}", parent.as_str().unwrap())), 409);
    let part =
        "--XyZ\r\nContent-Disposition: form-data; name=\"dir/new.txt\"; filename=\"n\"\r\n\r\n two\r\n\r\n--XyZ--\r\n";
    assert_eq!(send("multipart/form-data; boundary=XyZ", part), 201);
    assert_eq!(each(&bitbucket.get("src/main")["values"], "/path"), "cart.py dir message");
    assert_eq!([bitbucket.text("src/main/message"), bitbucket.text("src/main/dir/new.txt")], ["a file\n", " two\r\n"]);
}

#[test]
fn a_stranger_reads_nothing_and_a_reader_changes_no_code() {
    let bitbucket = Bitbucket::start("");
    refused(bitbucket.by("stranger", "GET src/main/cart.py", Value::Null), 401, "stranger");
    refused(
        bitbucket.by("guest", "POST refs/tags", json!({ "name": "v1", "target": { "hash": "main" } })),
        403,
        "write",
    );
    refused(bitbucket.by("guest", "PUT issues/1", json!({ "state": "closed" })), 403, "write");
    refused(bitbucket.by("lead", "DELETE refs/branches/main", Value::Null), 400, "main branch");
    refused(
        bitbucket.by("lead", "POST refs/branches", json!({ "name": "a..b", "target": { "hash": "main" } })),
        400,
        "a..b",
    );
    refused(bitbucket.by("qa", "GET src/main/none", Value::Null), 404, "none");
    let own = json!({ "title": "T", "source": { "branch": { "name": "fix/cart" } }, "reviewers": [{ "username": "engineer" }] });
    refused(bitbucket.by("engineer", "POST pullrequests", own), 400, "author");
}

#[test]
fn a_faulty_seed_is_refused_with_its_key() {
    for (from, to, part) in [
        ("\"admin\"", "\"write\"", "permission = \"admin\""),
        ("username = \"qa\"", "username = \"LEAD\"", "users[2].username"),
        ("source = \"fix/cart\"", "source = \"none\"", "branch not found: none"),
        ("slug = \"product\"", "slgu = \"product\"", "slgu"),
    ] {
        let output = Project::from_template(&SEEDED.replace(from, to), "").run(&["tools"]);
        assert_eq!(output.code, 2);
        assert_says(&output.stderr, &["company.toml:", part]);
    }
}

#[test]
fn a_filter_reads_a_field_that_some_items_leave_out() {
    let bitbucket = Bitbucket::start("");
    for comment in [json!({ "content": { "raw": "A" } }), json!({ "content": { "raw": "B" }, "parent": { "id": 1 } })] {
        bitbucket.by("qa", "POST pullrequests/1/comments", comment).is(201);
    }
    assert_eq!(each(&bitbucket.get("pullrequests/1/comments?q=parent.id%3D1")["values"], "/id"), "2");
    assert_eq!(each(&bitbucket.get("pullrequests/1/comments?sort=-parent.id")["values"], "/id"), "2 1");
}

#[test]
fn only_a_filter_on_the_state_lists_closed_pull_requests() {
    let bitbucket = Bitbucket::start("");
    bitbucket.by("engineer", "PUT pullrequests/1", json!({ "title": "Mend the statement" })).is(200);
    bitbucket.act("engineer", "decline").is(200);
    assert_eq!(bitbucket.get("pullrequests?q=title~%22statement%22")["size"], 0);
    assert_eq!(bitbucket.get("pullrequests?q=state%3D%22DECLINED%22")["size"], 1);
}

#[test]
fn a_list_sorts_by_a_field_that_is_true_or_false() {
    let bitbucket = Bitbucket::start("");
    bitbucket.commit("later", json!({ "a": "a" })).ok();
    let draft = json!({ "title": "Later", "source": { "branch": { "name": "later" } }, "draft": true });
    bitbucket.by("engineer", "POST pullrequests", draft).is(201);
    assert_eq!(each(&bitbucket.get("pullrequests?sort=draft")["values"], "/id"), "1 2");
}
