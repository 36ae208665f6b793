use serde_json::{Value, json};

use super::{Jira, each, keys, refused, task};

#[test]
fn each_kind_of_clause_finds_what_it_says() {
    let jira = Jira::start();
    jira.create(
        json!({ "summary": "Cart skips an item", "issuetype": { "name": "Bug" }, "priority": { "name": "High" } }),
    );
    jira.create(json!({ "assignee": { "accountId": "engineer" }, "labels": ["Cart", "web"], "duedate": "2001-03-01" }));
    jira.create(
        json!({ "assignee": { "accountId": "qa" }, "description": "The cart is slow", "customfield_10016": 5 }),
    );
    jira.create(json!({ "project": { "key": "OPS" }, "labels": ["web"], "priority": { "name": "Lowest" } }));
    jira.transition("PROD-3", 31).is(204);
    jira.edit("PROD-2", json!({ "fields": { "customfield_10020": jira.sprint("Sprint 1") } })).is(204);
    assert_eq!(jira.find(""), "PROD-2 PROD-3 OPS-1 PROD-1");
    for (jql, wanted) in [
        ("project = product AND type = bug", "PROD-1"),
        ("assignee = currentUser()", "PROD-2"),
        ("assignee != 'Software Engineer'", "PROD-3"),
        ("NOT assignee = engineer@acme.local", "PROD-3"),
        ("assignee in (qa, EMPTY) AND project not in (OPS)", "PROD-1 PROD-3"),
        ("labels = cart OR labels is EMPTY AND priority > Medium", "PROD-1 PROD-2"),
        ("(labels = cart OR labels is EMPTY) AND priority >= high", "PROD-1"),
        ("labels != cart", "OPS-1"),
        ("NOT (statusCategory = Done OR project = OPS)", "PROD-1 PROD-2"),
        ("resolution = Unresolved AND key > PROD-1", "PROD-2"),
        ("resolved >= -1h AND created <= now() AND updated > startOfYear(-1)", "PROD-3"),
        ("due = '2001/03/01' AND due < endOfDay()", "PROD-2"),
        ("text ~ carts", "PROD-1 PROD-3"),
        ("summary !~ task", "PROD-1"),
        ("description is not empty AND 'Story point estimate' = 5", "PROD-3"),
        ("sprint in futureSprints() AND sprint = 'sprint 1'", "PROD-2"),
        ("sprint in openSprints()", ""),
        ("key in (4, prod-1) AND type in standardIssueTypes()", "OPS-1 PROD-1"),
    ] {
        assert_eq!(jira.find(&format!("{jql} ORDER BY key")), wanted, "{jql}");
    }
    assert_eq!(jira.find("ORDER BY priority DESC, assignee DESC"), "PROD-1 PROD-3 PROD-2 OPS-1");
}

#[test]
fn a_query_that_makes_no_sense_is_refused_by_name() {
    let jira = Jira::start();
    for (jql, said) in [
        ("colour = red", "Field 'colour' does not exist"),
        ("status = Closed", "The value 'Closed' does not exist for the field 'status'."),
        ("project in (PROD, NONE)", "'NONE'"),
        ("assignee = nobody", "'nobody'"),
        ("key = PROD-7", "'PROD-7'"),
        ("assignee in membersOf(qa)", "Unable to find JQL function 'membersOf()'."),
        ("status = currentUser()", "does not take the function 'currentUser'"),
        ("summary = cart", "The operator '=' is not supported by the 'summary' field."),
        ("status = (Done)", "use IN"),
        ("created > yesterday", "Date value 'yesterday'"),
        ("status WAS Done", "'WAS'"),
        ("nonsense", "the end of the query"),
        ("project = PROD ORDER BY colour", "'colour'"),
    ] {
        refused(jira.send("POST api/3/search/jql", json!({ "jql": jql })), 400, said);
    }
}

#[test]
fn a_token_carries_on_where_its_page_ended_whatever_has_changed() {
    let jira = Jira::start();
    (0..4).for_each(|_| drop(jira.create(json!({}))));
    let page = |jql: &str, token: &Value| {
        jira.send("POST api/3/search/jql", json!({ "jql": jql, "maxResults": 2, "nextPageToken": token }))
    };
    let first = page("project = PROD", &Value::Null).is(200);
    jira.by("lead", "DELETE api/3/issue/PROD-3", Value::Null).is(204);
    jira.create(json!({}));
    let second = page("project = PROD", &first["nextPageToken"]).is(200);
    assert_eq!([keys(&first), keys(&second)], ["PROD-4 PROD-3", "PROD-2 PROD-1"]);
    assert_eq!((&second["isLast"], second.get("nextPageToken")), (&json!(true), None));
    refused(page("project = OPS", &first["nextPageToken"]), 400, "another query");
    refused(page("project = PROD", &json!("garbage")), 400, "invalid");
}

/// The oracle hides the condition in an OR, which no index serves, and is read in one page.
#[test]
fn pages_from_indexes_agree_with_a_reading_of_every_issue() {
    let (jira, mut random) = (Jira::start(), fastrand::Rng::with_seed(1));
    let people = [json!(null), json!({ "id": "qa" }), json!({ "id": "lead" })];
    let sprints = [None, Some(jira.sprint("One")), Some(jira.sprint("Two"))];
    let some_fields = |random: &mut fastrand::Rng| {
        let priority = json!({ "id": random.u8(1..=5) });
        json!({ "assignee": random.choice(&people), "priority": priority, "customfield_10020": random.choice(sprints).unwrap() })
    };
    let mut requests: Vec<_> = (0..36).map(|_| json!({ "fields": task(some_fields(&mut random)) })).collect();
    requests.iter_mut().step_by(3).for_each(|request| request["fields"]["project"]["key"] = "OPS".into());
    jira.send("POST api/2/issue/bulk", json!({ "issueUpdates": requests })).is(201);
    for state in ["active", "closed"] {
        jira.send("POST agile/1.0/sprint/1", json!({ "state": state })).is(200);
    }
    for _ in 0..60 {
        // The workflow or the closed sprint refuses some of these.
        let issue = random.u8(1..=36).to_string();
        let answer = match random.choice([0, 0, 5, 11, 21, 21, 31]).unwrap() {
            0 => jira.edit(&issue, json!({ "fields": some_fields(&mut random) })),
            transition => jira.transition(&issue, transition),
        };
        assert!(answer.status < 500, "{answer:?}");
    }

    let conditions = [
        "project = PROD",
        "project is not empty",
        "status = 'To Do'",
        "statusCategory != new AND project = PROD",
        "resolution is empty AND assignee = qa",
        "assignee in (lead, empty)",
        "sprint in (1, 2)",
        "sprint = 1",
    ];
    for condition in conditions {
        for order in ["updated", "key", "key DESC", "created ASC", "rank", "priority, assignee"] {
            let jql = format!("{condition} ORDER BY {order}");
            let wanted = jira.find(&format!("({condition}) OR labels = none ORDER BY {order}"));
            let (mut pages, mut token) = (Vec::new(), Value::Null);
            while pages.is_empty() || token.is_string() {
                let mut page = jira
                    .send("POST api/3/search/jql", json!({ "jql": jql, "maxResults": 5, "nextPageToken": token }))
                    .is(200);
                pages.push(keys(&page));
                token = page["nextPageToken"].take();
            }
            assert_eq!(pages.join(" "), wanted, "{jql}");

            let page = jira
                .send("POST api/3/search", json!({ "jql": jql, "startAt": 1, "maxResults": 3, "fields": "key" }))
                .is(200);
            let wanted: Vec<_> = wanted.split(' ').collect();
            assert!(wanted.len() >= 4, "{jql}");
            assert_eq!(
                (each(&page["issues"], "/key"), &page["total"]),
                (wanted[1..4].join(" "), &json!(wanted.len())),
                "{jql}"
            );
        }
    }
}
