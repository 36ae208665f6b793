use serde_json::{Value, json};

use super::{Jira, document, each, refused, task};

#[test]
fn a_wrong_field_is_refused_under_its_name_and_uses_no_number() {
    let jira = Jira::start();
    for (field, value) in [
        ("project", json!({ "key": "NONE" })),
        ("project", json!({ "key": "PROD", "id": "2" })),
        ("priority", json!({ "name": "Low", "id": "1" })),
        ("summary", json!("a".repeat(256))),
        ("summary", json!("two\nlines")),
        ("issuetype", json!({ "name": "Chore" })),
        ("priority", json!("High")),
        ("assignee", json!({ "accountId": "nobody" })),
        ("assignee", json!({ "accountId": "guest" })),
        ("labels", json!(["two words"])),
        ("duedate", json!("2026-02-30")),
        ("description", json!("a".repeat(32_768))),
        ("description", document("Version 2 takes plain text")),
        ("parent", json!({ "key": "PROD-9" })),
        ("resolution", json!({ "name": "Done" })),
        ("customfield_10016", json!("NaN")),
        ("customfield_10020", json!(7)),
        ("colour", json!("red")),
    ] {
        let body = jira.try_create(json!({ field: value })).is(400);
        assert!(body["errors"][field].is_string(), "{field}: {body}");
    }
    assert_eq!(jira.create(json!({})), "PROD-1");
}

#[test]
fn an_edit_sets_adds_removes_and_clears_and_is_in_the_changelog() {
    let jira = Jira::start();
    let issue = jira.create(json!({ "labels": ["b", "a"], "assignee": { "id": "qa" }, "duedate": "2026-03-01" }));
    let update = json!({ "labels": [{ "add": "c" }, { "remove": "a" }], "summary": [{ "set": "Renamed" }] });
    jira.edit("prod-1", json!({ "fields": { "assignee": null, "customfield_10016": "3" }, "update": update })).is(204);
    jira.edit(&issue, json!({ "fields": { "summary": "Renamed" } })).is(204);
    refused(
        jira.edit(&issue, json!({ "fields": { "duedate": null }, "update": { "summary": [{ "add": "x" }] } })),
        400,
        "'add'",
    );
    refused(jira.edit(&issue, json!({ "fields": { "labels": [] }, "update": { "labels": [] } })), 400, "both");

    let fields = jira.fields(&issue);
    assert_eq!((&fields["labels"], &fields["assignee"]), (&json!(["b", "c"]), &Value::Null));
    assert_eq!((&fields["duedate"], &fields["customfield_10016"]), (&json!("2026-03-01"), &json!(3.0)));
    let changelog = &jira.get("api/3/issue/1?expand=changelog")["changelog"];
    assert_eq!(changelog["total"], 1);
    assert_eq!(each(&changelog["histories"][0]["items"], "/fieldId"), "summary assignee labels customfield_10016");
    assert_eq!(each(&changelog["histories"][0]["items"], "/fromString"), "A task qa a b null");
}

#[test]
fn each_project_follows_its_own_workflow() {
    let jira = Jira::start();
    let issue = jira.create(json!({ "project": { "key": "OPS" } }));
    refused(jira.transition(&issue, 5), 409, "11 (Submit)");
    refused(jira.transition(&issue, 21), 400, "not valid for this issue");
    jira.transition(&issue, 11).is(204);
    assert_eq!(each(&jira.get("api/2/issue/OPS-1/transitions")["transitions"], "/name"), "Shipped Reopen");
    let comment = json!({ "comment": [{ "add": { "body": "Seen before" } }] });
    let ship =
        json!({ "transition": { "id": "5" }, "fields": { "resolution": { "name": "Duplicate" } }, "update": comment });
    jira.send("POST api/2/issue/OPS-1/transitions", ship).is(204);
    let fields = jira.fields(&issue);
    assert_eq!((&fields["resolution"]["name"], &fields["comment"]["total"]), (&json!("Duplicate"), &json!(1)));

    jira.transition(&issue, 31).is(204);
    let fields = jira.fields(&issue);
    assert_eq!((&fields["resolution"], &fields["resolutiondate"]), (&Value::Null, &Value::Null));
}

#[test]
fn epics_hold_issues_and_issues_hold_subtasks() {
    let jira = Jira::start();
    let of_type =
        |kind: &str, parent: Option<&str>| json!({ "issuetype": { "name": kind }, "parent": { "key": parent } });
    let epic = jira.create(of_type("Epic", None));
    let story = jira.create(of_type("Story", Some(&epic)));
    let subtask = jira.create(of_type("Sub-task", Some(&story)));
    refused(jira.try_create(of_type("Subtask", None)), 400, "parent issue key or id not specified");
    refused(jira.try_create(of_type("Subtask", Some(&epic))), 400, "hierarchy");
    refused(jira.edit(&epic, json!({ "fields": of_type("Subtask", Some(&story)) })), 400, "has children");
    assert_eq!(each(&jira.fields(&story)["subtasks"], "/key"), subtask);

    jira.by("lead", "DELETE api/2/issue/PROD-1", Value::Null).is(204);
    assert_eq!(jira.fields(&story).get("parent"), None);
    refused(jira.by("lead", "DELETE api/2/issue/PROD-2", Value::Null), 400, "deleteSubtasks");
    jira.by("lead", "DELETE api/2/issue/PROD-2?deleteSubtasks=true", Value::Null).is(204);
    assert_eq!((jira.find("").as_str(), jira.create(json!({})).as_str()), ("", "PROD-4"));
}

#[test]
fn a_link_shows_on_both_issues_until_it_or_one_of_them_is_deleted() {
    let jira = Jira::start();
    let [first, second, third] = [(); 3].map(|()| jira.create(json!({})));
    let link = |kind: &str, to: &str| {
        let body = json!({ "type": { "name": kind }, "inwardIssue": { "key": first }, "outwardIssue": { "key": to } });
        jira.send("POST api/2/issueLink", body)
    };
    for _ in 0..2 {
        assert!(link("Blocks", &second).header("location").ends_with("/rest/api/2/issueLink/1"));
    }
    refused(link("Blocks", &first), 400, "itself");
    refused(link("Annoys", &second), 404, "Relates");
    let add = json!({ "add": { "type": { "name": "Relates" }, "inwardIssue": { "key": first } } });
    jira.edit(&third, json!({ "update": { "issuelinks": [add] } })).is(204);
    assert_eq!(each(&jira.fields(&first)["issuelinks"], "/outwardIssue/key"), "PROD-2 PROD-3");
    assert_eq!(each(&jira.fields(&second)["issuelinks"], "/inwardIssue/key"), "PROD-1");
    assert_eq!(jira.find("issue in linkedIssues(PROD-2, 'is blocked by')"), "PROD-1");

    jira.send("DELETE api/2/issueLink/1", Value::Null).is(204);
    jira.by("lead", "DELETE api/2/issue/PROD-3", Value::Null).is(204);
    assert_eq!(jira.fields(&first)["issuelinks"], json!([]));
    assert_eq!(
        jira.get("api/2/issue/PROD-2/changelog")["values"][0]["items"][0]["toString"],
        "This issue is blocked by PROD-1"
    );
}

#[test]
fn text_is_written_in_one_version_and_read_in_the_other() {
    let jira = Jira::start();
    jira.create(json!({ "description": "Plain" }));
    jira.send("POST api/3/issue/PROD-1/comment", json!({ "body": document("Rich ü") })).is(201);
    assert_eq!(jira.get("api/3/issue/PROD-1")["fields"]["description"], document("Plain"));
    assert_eq!(jira.get("api/2/issue/PROD-1/comment/1")["body"], "Rich ü");

    let deep = (0..24).fold(document("deep"), |inner, _| json!({ "type": "doc", "version": 1, "content": [inner] }));
    for (body, said) in
        [(json!("Plain"), "Atlassian Document"), (json!({ "type": "doc" }), "Atlassian Document"), (deep, "nested")]
    {
        refused(jira.send("POST api/3/issue/PROD-1/comment", json!({ "body": body })), 400, said);
    }
    refused(jira.send("POST api/2/issue/PROD-1/comment", json!({ "body": " " })), 400, "empty");
}

#[test]
fn rights_follow_the_role() {
    let jira = Jira::start();
    jira.create(json!({}));
    jira.create(json!({ "project": { "key": "OPS" } }));
    refused(jira.by("stranger", "GET api/3/issue/PROD-1", Value::Null), 401, "stranger");
    refused(
        jira.by("stranger", "POST api/3/issue/1/transitions", json!({ "transition": { "id": "21" } })),
        401,
        "stranger",
    );
    refused(jira.by("guest", "POST api/2/issue", json!({ "fields": task(json!({})) })), 403, "Viewer");
    jira.by("guest", "POST api/2/issue/PROD-1/watchers", Value::Null).is(204);
    refused(jira.by("guest", "DELETE api/2/issue/PROD-1/watchers?accountId=engineer", Value::Null), 403, "Viewer");
    assert_eq!(each(&jira.get("api/2/issue/PROD-1/watchers")["watchers"], "/accountId"), "engineer guest");

    jira.send("POST api/2/issue/PROD-1/comment", json!({ "body": "Mine" })).is(201);
    refused(jira.by("qa", "PUT api/2/issue/PROD-1/comment/1", json!({ "body": "Yours" })), 403, "another user's");
    jira.by("lead", "DELETE api/2/issue/PROD-1/comment/1", Value::Null).is(204);
    refused(jira.by("qa", "DELETE api/2/issue/PROD-1", Value::Null), 403, "administrator");
    jira.by("qa", "DELETE api/2/issue/OPS-1", Value::Null).is(204);
}

#[test]
fn a_restricted_comment_is_hidden_from_other_roles() {
    let jira = Jira::start();
    jira.create(json!({}));
    let secret = json!({ "body": "Salaries", "visibility": { "type": "role", "value": "Administrators" } });
    refused(jira.send("POST api/2/issue/PROD-1/comment", secret.clone()), 400, "not a member");
    jira.by("lead", "POST api/2/issue/PROD-1/comment", secret).is(201);
    assert_eq!(jira.by("lead", "GET api/2/search?jql=comment~salaries", Value::Null).is(200)["total"], 1);
    assert_eq!((jira.find("text ~ salaries").as_str(), &jira.fields("PROD-1")["comment"]["total"]), ("", &json!(0)));
    refused(jira.send("GET api/2/issue/PROD-1/comment/1", Value::Null), 404, "comment");
}

#[test]
fn worklogs_add_up() {
    let jira = Jira::start();
    let issue = jira.create(json!({}));
    for time in
        [json!({ "timeSpent": "2h" }), json!({ "timeSpentSeconds": 600, "started": "2026-01-05T10:00:00.000+0100" })]
    {
        jira.send("POST api/2/issue/PROD-1/worklog", time).is(201);
    }
    refused(jira.send("POST api/2/issue/PROD-1/worklog", json!({ "timeSpent": "a while" })), 400, "timeLogged");
    let edited = jira.send("PUT api/2/issue/PROD-1/worklog/2", json!({ "timeSpent": "90m" })).is(200);
    assert_eq!((&edited["timeSpent"], &edited["started"]), (&json!("1h 30m"), &json!("2026-01-05T09:00:00.000+0000")));
    assert_eq!(jira.fields(&issue)["timespent"], 12_600);
    jira.send("DELETE api/2/issue/PROD-1/worklog/1", Value::Null).is(204);
    assert_eq!(jira.fields(&issue)["timespent"], 5_400);
}
