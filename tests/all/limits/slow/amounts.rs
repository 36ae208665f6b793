//! Limits of size and number that are too costly to reach on every run.

use serde_json::{Value, json};

use crate::limits::replicas::{github, gitlab, jira, linear, youtrack};
use crate::limits::{assert_fails, length, numbered, sparse, with_glutton};
use crate::support::{Answer, Company, Mock, Output, Project, assert_says};

#[test]
#[ignore = "takes much work"]
fn a_call_sends_a_thousand_requests_and_runs_a_thousand_programs() {
    let mock = Mock::start(|_| Answer::text(200, ""));
    let project = with_glutton(&format!("limits.time = '10m'\n{}[programs]\nrun = ['true *']", mock.grant()));
    project.call("send", json!({ "of": mock.url("/"), "count": 1_001 })).refused(&["1000 requests"]);
    assert_eq!(mock.received().len(), 1_000);
    project.call("run", json!({ "of": "a", "count": 1_001 })).refused(&["1000 programs"]);
}

#[test]
#[ignore = "takes much work"]
fn a_call_that_moves_over_256_mib_through_the_host_is_stopped() {
    let mock = Mock::start(|_| Answer::text(200, vec![0; 30 << 20]));
    let project = with_glutton(&format!("limits.time = '10m'\n{}", mock.grant()));
    project.call("send", json!({ "of": mock.url("/"), "count": 10 })).refused(&["256 MiB"]);
}

#[test]
#[ignore = "takes much work"]
fn a_folder_with_too_many_files_is_not_listed_watched_or_deployed() {
    let project = with_glutton("files.read = ['data']\nlimits.time = '10m'");
    let add = |numbers: std::ops::Range<u32>| {
        for number in numbers {
            // Links are quicker to make than files, but a file can have only so many.
            let [first, path] = [number - number % 1_000, number].map(|it| project.path(&format!("data/{it}")));
            if first == path { std::fs::write(path, "") } else { std::fs::hard_link(first, path) }.unwrap();
        }
    };
    project.write("data/0", "").run(&["tenant", "create", "acme"]).success();
    add(0..100_001);
    project.call("list", json!({ "of": "data" })).refused(&["over 100000 entries"]);
    assert_fails(&project, &["deploy", "--tenant", "acme"], &["100000 files"]);
    add(100_001..500_001);
    project.call("watch", json!({ "of": "data" })).refused(&["over 500000"]);
}

#[test]
#[ignore = "takes much work"]
fn a_line_of_an_image_or_a_recording_has_up_to_512_mib() {
    let project = Project::new();
    sparse(&project, "long.jsonl", 513 << 20);
    assert_fails(&project, &["replay", "long.jsonl"], &["long.jsonl:1", "512 MiB"]);
    project.run(&["env", "export", "default", "-o", "image"]).success();
    project.write("image", project.read("image").lines().next().unwrap().to_owned() + "\n");
    std::fs::File::options().write(true).open(project.path("image")).unwrap().set_len(513 << 20).unwrap();
    assert_fails(&project, &["env", "import", "long", "image"], &["512 MiB"]);
}

#[test]
#[ignore = "takes much work"]
fn the_proxy_takes_a_response_of_up_to_256_mib() {
    let server =
        Mock::start(|_| Answer::text(200, vec![b' '; (256 << 20) + 1]).header("content-type", "application/json"));
    let proxy = crate::support::Client::spawn(
        Project::new().command(&["proxy", "--url", &server.url("/mcp")]).current_dir("/"),
    );
    assert_says(&proxy.try_request("initialize", json!({})).unwrap()["error"].to_string(), &["limit"]);
}

#[test]
#[ignore = "takes much work"]
fn pages_of_the_admin_api_end_at_their_limits() {
    let project = Project::new();
    project.slice("shop/open", "role: any\nthen: opened").run(&["env", "snapshot", "default", "empty"]).success();
    let company = Company::of(project);
    (0..1_001).for_each(|run| drop(company.server.complete(&run.to_string(), "open", json!({})).ok()));
    let get = |path: &str| company.rest("owner", &format!("GET /api/environments/{path}"), Value::Null).is(200);
    let page = get("default/log?limit=5000");
    assert_eq!((length(&page["entries"]), &page["hasMore"]), (1_000, &json!(true)));
    assert_eq!(length(&get("default/runs?limit=5000")["runs"]), 1_000);
    (1_001..10_001).for_each(|run| drop(company.server.complete(&run.to_string(), "open", json!({})).ok()));
    assert_eq!(length(&get("empty/diff?to=default&limit=50000")["changes"]), 10_000);
}

#[test]
#[ignore = "takes much work"]
fn an_advance_stops_at_a_thousand_deadlines_and_then_goes_straight_on() {
    let project = Project::new();
    project.slice("clock/start", "role: any\nthen: tick");
    project.slice("clock/wait", "given: tick\nrole: any\ndeadline: { after: 1s, then: tick }");
    let run = |words: &[&str]| project.run(words).success();
    run(&["env", "create", "virtual", "--seed", "1"]);
    run(&["call", "complete-slice", r#"{"sessionId": "r", "sliceId": "start"}"#, "--env", "virtual"]);
    run(&["env", "advance", "virtual", "1h"]);
    let events = run(&["call", "get-session-events", r#"{"sessionId": "r"}"#, "--env", "virtual"]).json();
    assert!((1_001..1_010).contains(&events["total"].as_u64().unwrap()), "{}", events["total"]);
}

#[test]
#[ignore = "takes much work"]
fn github_cuts_a_tree_of_over_20_000_entries() {
    let hub = github(&format!("files = {{ {} }}", numbered(20_001, "'#' = ''")));
    let tree = hub.get("/git/trees/main");
    assert_eq!((length(&tree["tree"]), &tree["truncated"]), (20_000, &json!(true)));
}

#[test]
#[ignore = "takes much work"]
fn gitlab_leaves_out_the_total_of_a_search_with_over_10_000_hits() {
    let lab = gitlab(&format!("issues = [{}]", numbered(10_002, "{ title = 'Cart #' }")));
    let page = lab.ask("GET /issues?search=cart", Value::Null);
    assert_eq!((page.header("x-total"), page.header("x-next-page")), ("", "2"));
}

#[test]
#[ignore = "takes much work"]
fn a_jira_issue_holds_only_so_many_of_each_part() {
    let first = format!("{{ summary = 'Full', comments = [{}] }}", numbered(5_000, "{ author = 'boss', body = '#' }"));
    let subtasks = numbered(1_000, "{ summary = '#', type = 'Subtask', parent = 'IT-1' }");
    let jira = jira(&format!("{first}, {subtasks}, {}", numbered(1_001, "{ summary = '#' }")));
    jira.refuses("POST /api/2/issue/IT-1/comment", json!({ "body": "More" }), 413, "5000");
    let subtask = json!({ "project": { "key": "IT" }, "summary": "More", "issuetype": { "name": "Subtask" }, "parent": { "key": "IT-1" } });
    jira.refuses("POST /api/2/issue", json!({ "fields": subtask }), 400, "1000 subtasks");
    let link = |number: usize| json!({ "type": { "name": "Blocks" }, "inwardIssue": { "key": "IT-1" }, "outwardIssue": { "key": format!("IT-{number}") } });
    (2..2_002).for_each(|number| drop(jira.ok("POST /api/2/issueLink", link(number))));
    jira.refuses("POST /api/2/issueLink", link(2_002), 413, "2000");
    let (log, work) = ("POST /api/2/issue/IT-1002/worklog", json!({ "timeSpent": "1m" }));
    (0..10_000).for_each(|_| drop(jira.ok(log, work.clone())));
    jira.refuses(log, work, 413, "10000");
    assert_eq!(length(&jira.get("/api/2/issue/IT-1002/worklog?maxResults=9000")["worklogs"]), 5_000);
}

#[test]
#[ignore = "takes much work"]
fn linear_refuses_a_query_for_over_200_000_fields() {
    let fields = numbered(900, "f#: id");
    let query = format!("{{ issues(first: 250) {{ nodes {{ {fields} }} }} }}");
    linear(&numbered(250, "{ title = '#' }")).refuses("POST ", json!({ "query": query }), 200, "200000 fields");
}

#[test]
#[ignore = "takes much work"]
fn youtrack_refuses_a_long_list_a_large_answer_and_too_many_links() {
    let youtrack = youtrack(&numbered(1_002, "{ summary = '#' }"));
    youtrack.refuses("GET /issues?$top=-1", Value::Null, 400, "over 1000");
    let fields = "customFields(value(id)),links(linkType(id)),project(leader(id)),reporter(id)";
    youtrack.refuses(&format!("GET /issues?$top=1000&fields={fields}"), Value::Null, 400, "20000 entities");
    let link =
        |number: usize| json!({ "query": "relates to IT-1", "issues": [{ "idReadable": format!("IT-{number}") }] });
    (2..1_002).for_each(|number| drop(youtrack.ok("POST /commands", link(number))));
    youtrack.refuses("POST /commands", link(1_002), 400, "1000 links");
}

#[test]
#[ignore = "takes much work"]
fn a_large_file_is_left_to_git() {
    let (hub, lab) = (github("files.a = ''"), gitlab("files.a = ''"));
    for (service, mib) in [(&hub, 10), (&lab, 8)] {
        let (clone, url) = (Project::new(), format!("{}/acme/it.git", service.0.url("it")));
        let git = |words: &str| {
            let mut git = std::process::Command::new("git");
            git.args(["-c", "user.name=A", "-c", "user.email=a@acme.test"]).args(words.split(' '));
            Output::of(git.current_dir(clone.path("")).env("NO_PROXY", "127.0.0.1")).success();
        };
        git(&format!("clone {url} ."));
        sparse(&clone, "large", (mib << 20) + 1);
        ["add large", "commit -m Large", "push"].into_iter().for_each(git);
    }
    let blob = hub.get("/contents/large")["sha"].take();
    hub.refuses(&format!("GET /git/blobs/{}", blob.as_str().unwrap()), Value::Null, 403, "10 MiB");
    lab.refuses("GET /repository/files/large/raw?ref=main", Value::Null, 413, "Fetch it with git");
}
