use super::*;
use crate::support::Project;

#[test]
fn an_answer_has_the_fields_that_are_asked_for_and_an_unknown_one_is_refused() {
    let youtrack = YouTrack::start("");
    assert_eq!(youtrack.get("users/me"), json!({ "id": "user-2", "$type": "User" }));
    assert_eq!(
        youtrack.get("issues/prod-1?fields=idReadable,project(leader(login)),tags(name)"),
        json!({
            "idReadable": "PROD-1", "$type": "Issue", "tags": [{ "name": "money", "$type": "Tag" }],
            "project": { "leader": { "login": "engineer", "$type": "User" }, "$type": "Project" },
        })
    );
    let state = youtrack.get("issues/PROD-2/customFields/State?fields=value(name,login,isResolved)");
    assert_eq!(state["value"], json!({ "name": "Fixed", "isResolved": true, "$type": "StateBundleElement" }));
    let get = |path: &str| youtrack.by("qa", &format!("GET {path}"), Value::Null);
    refused(get("issues/PROD-1?fields=watchers(hasStar)"), 400, &["Issue has no attribute watchers"]);
    refused(get("issues/PROD-1?fields=project(name"), 400, &["character 13"]);
    refused(get("issues?customFields=State"), 400, &["customFields is not supported"]);
    refused(get("issues/PROD-9"), 404, &["PROD-9"]);
    refused(youtrack.by("stranger", "GET issues", Value::Null), 401, &["stranger"]);
}

#[test]
fn lists_page_by_top_and_skip() {
    let youtrack = YouTrack::start("");
    for number in 0..42 {
        youtrack
            .by("qa", "POST issues", json!({ "project": { "id": "project-1" }, "summary": number.to_string() }))
            .is(200);
    }
    let count = |query: &str| youtrack.get(&format!("issues?{query}")).as_array().unwrap().len();
    assert_eq!([count(""), count("$top=-1"), count("$skip=42")], [42, 45, 3]);
    assert_eq!(each(&youtrack.get("issues?$top=2&$skip=1&fields=summary"), "/summary"), "40 39");
    assert_eq!(youtrack.by("qa", "POST issuesGetter/count", json!({ "query": "by: qa" })).is(200)["count"], 43);
    let page = youtrack.0.server.call("youtrack_list_issues", json!({ "top": 44 }));
    assert_says(&page.text, &["Call again with skip 44"]);
}

#[test]
fn only_its_author_or_an_administrator_changes_a_comment_and_only_an_administrator_deletes_an_issue() {
    let youtrack = YouTrack::start("");
    let edit =
        |actor| youtrack.by(actor, "POST issues/PROD-3/comments/comment-1?fields=text", json!({ "text": "New" }));
    refused(edit("engineer"), 403, &["author"]);
    assert_eq!(edit("qa").is(200)["text"], "New");
    youtrack.by("lead", "DELETE issues/PROD-1/comments/comment-1", Value::Null).is(404);
    youtrack.by("lead", "DELETE issues/PROD-3/comments/comment-1", Value::Null).is(200);
    assert_eq!(youtrack.get("issues/PROD-3?fields=commentsCount")["commentsCount"], 0);
    youtrack.by("qa", "DELETE issues/PROD-3", Value::Null).is(403);
}

#[test]
fn the_gate_covers_the_route_of_a_gated_tool() {
    let youtrack = YouTrack::start(r#"gate = { tools = ["youtrack_apply_command", "youtrack_update_issue"] }"#);
    refused(youtrack.command("PROD-1", "Fixed"), 403, &["is gated"]);
    let fixed = json!({ "value": { "name": "Fixed" } });
    refused(youtrack.by("qa", "POST issues/PROD-1/customFields/State", fixed), 403, &["is gated"]);
    assert_eq!(youtrack.find("#Fixed"), "2");
}

#[test]
fn an_id_and_a_name_that_disagree_are_refused_since_a_guard_may_have_read_only_one() {
    let youtrack = YouTrack::start("");
    let post = |path: &str, body| youtrack.by("qa", &format!("POST {path}"), body);
    let first = youtrack.get("issues/PROD-1")["id"].take();
    let fixed = youtrack.get("issues/PROD-2/customFields/State?fields=value(id)")["value"]["id"].take();
    post("tags", json!({ "name": "other" })).is(200);
    type Body<'a> = &'a dyn Fn(&str) -> Value;
    let cases: [(_, Body, _); _] = [
        (
            "issues",
            &|name| json!({ "summary": "S", "project": { "id": "project-1", "name": name } }),
            ["Lab", "Product"],
        ),
        (
            "issues/PROD-3/customFields/State",
            &|name| json!({ "value": { "id": fixed, "name": name } }),
            ["Open", "Fixed"],
        ),
        (
            "issues/PROD-3/customFields/Assignee",
            &|it| json!({ "value": { "id": "user-1", "login": it } }),
            ["qa", "lead"],
        ),
        ("issues/PROD-3", &|it| json!({ "customFields": [{ "id": "92-4", "name": it }] }), ["State", "Assignee"]),
        ("issues/PROD-3/tags", &|name| json!({ "id": "tag-1", "name": name }), ["other", "money"]),
        ("issues/PROD-3/links/80-0/issues", &|key| json!({ "id": first, "idReadable": key }), ["PROD-2", "PROD-1"]),
        (
            "commands",
            &|key| json!({ "query": "Major", "issues": [{ "id": first, "idReadable": key }] }),
            ["PROD-2", "PROD-1"],
        ),
    ];
    for (path, body, [wrong, right]) in cases {
        refused(post(path, body(wrong)), 400, &[&format!("is not that of {wrong}")]);
        post(path, body(right)).is(200);
    }
}

#[test]
fn a_faulty_seed_is_refused_with_its_key() {
    for (from, to, part) in [
        ("admin = true", "admin = false", "admin = true"),
        ("login = \"qa\" }]", "login = \"LEAD\" }]", "users[2].login"),
        ("\"Critical\"", "\"Huge\"", "issues[0]: Priority has no value Huge"),
        ("name = \"Product\"", "nmae = \"Product\"", "nmae"),
    ] {
        let output = Project::from_template(&SEEDED.replace(from, to), "").run(&["tools"]);
        assert_eq!(output.code, 2);
        assert_says(&output.stderr, &["company.toml:", part]);
    }
}

#[test]
fn a_tag_that_is_named_like_anothers_id_does_not_take_its_place() {
    let youtrack = YouTrack::start("");
    let names = |issue: &str| each(&youtrack.get(&format!("issues/{issue}?fields=tags(name)"))["tags"], "/name");
    youtrack.by("qa", "POST tags", json!({ "name": "tag-1" })).is(200);
    youtrack.command("PROD-2", "tag tag-1").is(200);
    assert_eq!([names("PROD-1"), names("PROD-2")], ["money", "tag-1"]);
    youtrack.by("qa", "POST issues/PROD-3/tags", json!({ "name": "tag-1" })).is(200);
    youtrack.by("qa", "POST issues/PROD-3/tags", json!({ "id": "tag-1" })).is(200);
    assert_eq!(names("PROD-3"), "tag-1 money");
    youtrack.command("PROD-3", "untag tag-1").is(200);
    assert_eq!(names("PROD-3"), "money");
}
