use super::*;

#[test]
fn a_query_finds_what_it_says_and_nothing_else() {
    let youtrack = YouTrack::start("");
    youtrack.command("PROD-3", "depends on PROD-1").is(200);
    for (query, found) in [
        ("", "3 1 2"),
        ("cart", "3 1"),
        ("summary: cart", "1"),
        ("\"total is\" -\"dark\"", "1"),
        ("GRÖSSE or größe", "2"),
        ("art", ""),
        ("prod-2", "2"),
        ("#Unresolved sort by: issue id asc", "1 3"),
        ("State: Open State: Fixed", "1 2"),
        ("state: -Open, -Fixed", "3"),
        ("State: {In Progress} Type: Bug", ""),
        ("for: engineer or (#Feature and commenter: qa)", "3 1"),
        ("for: Unassigned by: me", "3 2"),
        ("#qa #money", "1"),
        ("-{Performance Problem} has: -comments", "1"),
        ("project: Product sort by: Priority, summary desc", "1 2 3"),
        ("depends on: PROD-1", "3"),
        ("created: 2025-12 .. 2026-01-01 resolved date: 2026-01", "2"),
        ("updated: Yesterday .. *", "3 1"),
    ] {
        assert_eq!(youtrack.find(query), found, "{query}");
    }
}

#[test]
fn a_query_that_is_not_understood_is_refused_by_name() {
    let youtrack = YouTrack::start("");
    for (query, part) in [
        ("votes: 3", "\"votes\" is not supported"),
        ("State: Sleeping", "no value Sleeping"),
        ("#nonsense", "nonsense"),
        ("for: nobody", "nobody"),
        ("(cart", "its end"),
        ("created: soon", "2026-01-31"),
        ("sort by: votes", "votes"),
        ("Priority: Minor .. Major", "range"),
    ] {
        assert_says(&youtrack.0.server.call("youtrack_list_issues", json!({ "query": query })).fails(400), &[part]);
    }
    assert_eq!(youtrack.by("qa", "GET issues?query=%23nonsense", Value::Null).is(400)["error"], "invalid_query");
}

#[test]
fn a_command_does_all_that_it_says_or_nothing() {
    let youtrack = YouTrack::start("");
    let fields = || each(&youtrack.get("issues/PROD-2/customFields?fields=value(name)"), "/value/name");
    youtrack.command("PROD-2", "state: in progress Major for me Usability Problem tag {needs review}").is(200);
    assert_eq!(fields(), "Major Usability Problem In Progress Software Engineer");
    youtrack.command("PROD-2", "tag undone").is(200);
    assert_eq!(youtrack.find("#undone #Unresolved tag: {needs review}"), "2");

    for (command, part) in [
        ("Fixed Priority Fixed", "Show-stopper"),
        ("Fixed explode", "\"explode\""),
        ("Fixed for nobody", "nobody"),
        ("Fixed untag unknown", "unknown"),
        ("Fixed relates to PROD-2", "itself"),
        ("Fixed work soon", "1h 30m"),
        ("tag {open", "unclosed"),
    ] {
        refused(youtrack.command("PROD-2", command), 400, &[part]);
    }
    assert_eq!(fields(), "Major Usability Problem In Progress Software Engineer");

    youtrack.by("qa", "POST agiles/agile-1/sprints", json!({ "name": "First sprint" })).is(200);
    youtrack
        .command("PROD-2", "Won't fix remove tag undone Board Product Board First sprint work 1d 30m on it")
        .is(200);
    assert_eq!(youtrack.find("#Resolved sprint: {First sprint} has: work -undone"), "2");
    let work = youtrack.get("issues/PROD-2/timeTracking/workItems?fields=text,duration(minutes)");
    assert_eq!((each(&work, "/duration/minutes"), each(&work, "/text")), ("510".into(), "on it".into()));
}

#[test]
fn subtasks_make_a_tree() {
    let youtrack = YouTrack::start("");
    youtrack.command("PROD-2", "subtask of PROD-1 parent for PROD-3").is(200);
    refused(youtrack.command("PROD-1", "subtask of PROD-3"), 400, &["cycle"]);
    refused(youtrack.command("PROD-1", "parent for PROD-3"), 400, &["PROD-3 subtask of PROD-2 already"]);
    youtrack.by("lead", "DELETE issues/PROD-2", Value::Null).is(200);
    assert_eq!(youtrack.find("has: links"), "");
}

#[test]
fn an_alternative_that_is_empty_is_refused_rather_than_finding_everything() {
    let youtrack = YouTrack::start("");
    for query in ["dark%20or", "or%20dark", "dark%20or%20()"] {
        refused(youtrack.by("qa", &format!("GET issues?query={query}"), Value::Null), 400, &["need a condition"]);
    }
}
