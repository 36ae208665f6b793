//! The replicas' limits, most of which are their vendors'.

use serde_json::{Value, json};

use super::{length, numbered};
use crate::support::{Company, assert_says};

/// One service, whose administrator is `boss`.
pub struct Service(pub Company, &'static str);

impl Service {
    /// Requests start at `base`.
    pub fn start(plugin: &str, base: &'static str, seed: &str) -> Self {
        let template = format!("[[services]]\ninstance_id = 'it'\nplugin = '{plugin}'\n[services.seed]\n{seed}");
        Self(Company::start(&template, ""), base)
    }

    /// `request` is as in `GET /issues`.
    pub fn ask(&self, request: &str, body: Value) -> crate::support::Rest {
        self.0.rest("boss", &request.replacen(' ', &format!(" /services/it{}", self.1), 1), body)
    }

    #[track_caller]
    pub fn ok(&self, request: &str, body: Value) -> Value {
        let answer = self.ask(request, body);
        assert!(answer.status < 300, "{request}: {}", answer.text);
        answer.body
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.ok(&format!("GET {path}"), Value::Null)
    }

    #[track_caller]
    pub fn refuses(&self, request: &str, body: Value, status: u16, limit: &str) {
        let answer = self.ask(request, body);
        assert_eq!(answer.status, status, "{request}: {:.500}", answer.text);
        assert_says(&answer.text, &[limit]);
    }

    #[track_caller]
    fn refuses_a_body_over(&self, request: &str, mib: usize) {
        self.refuses(request, json!(text(mib << 20)), 413, &format!("larger than {} bytes", mib << 20));
    }
}

fn text(length: usize) -> String {
    "x".repeat(length)
}

fn names(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("n{number}")).collect()
}

pub fn github(repository: &str) -> Service {
    let users = format!("users = [{{ login = 'boss', role = 'admin' }}, {}]", numbered(16, "{ login = 'n#' }"));
    let seed =
        format!("organization.login = 'acme'\n{users}\n[[services.seed.repositories]]\nname = 'it'\n{repository}");
    Service::start("github", "/repos/acme/it", &seed)
}

pub fn gitlab(project: &str) -> Service {
    let users = format!("users = [{{ username = 'boss', admin = true }}, {}]", numbered(200, "{ username = 'n#' }"));
    let seed = format!("group.path = 'acme'\n{users}\n[[services.seed.projects]]\npath = 'it'\n{project}");
    Service::start("gitlab", "/api/v4/projects/1", &seed)
}

pub fn bitbucket(repository: &str) -> Service {
    let seed = "workspace.slug = 'acme'\nusers = [{ username = 'boss', permission = 'admin' }]";
    let seed = format!("{seed}\n[[services.seed.repositories]]\nslug = 'it'\n{repository}");
    Service::start("bitbucket", "/2.0/repositories/acme/it", &seed)
}

pub fn jira(issues: &str) -> Service {
    let seed = "users = [{ account_id = 'boss', admin = true }]\nprojects = [{ key = 'IT', lead = 'boss' }]";
    Service::start("jira", "/rest", &format!("{seed}\nissues = [{issues}]"))
}

pub fn linear(issues: &str) -> Service {
    let seed = "team.key = 'IT'\nusers = [{ email = 'boss@acme.test', admin = true }]";
    Service::start("linear", "/graphql", &format!("{seed}\nissues = [{issues}]"))
}

pub fn youtrack(issues: &str) -> Service {
    let seed = "project = { short_name = 'IT', leader_id = 'boss' }\nusers = [{ login = 'boss', admin = true }]";
    Service::start("youtrack", "/api", &format!("{seed}\nissues = [{issues}]"))
}

#[test]
fn github_refuses_or_cuts_what_is_past_its_limits() {
    let files = format!("{}, '.github/workflows/ci.yml' = 'on: workflow_dispatch'", numbered(1_001, "'many/#' = ''"));
    let hub = github(&format!("files = {{ {files}, large = '{}' }}", text((1 << 20) + 1)));
    hub.refuses_a_body_over("POST /issues", 10);
    hub.refuses("POST /issues", json!({ "title": text(257) }), 422, "256");
    hub.refuses("POST /issues", json!({ "title": "A", "labels": names(101) }), 422, "100 labels");
    hub.refuses("POST /issues", json!({ "title": "A", "assignees": names(11) }), 422, "10 assignees");
    let inputs = Value::from_iter(names(26).into_iter().map(|name| (name, "1")));
    hub.refuses("POST /actions/workflows/ci.yml/dispatches", json!({ "ref": "main", "inputs": inputs }), 422, "25");
    assert_eq!(length(&hub.get("/contents/many")), 1_000);
    assert_eq!(hub.get("/contents/large")["encoding"], "none");
    assert_eq!(length(&hub.get("/commits/main")["files"]), 300);
    assert_eq!(length(&hub.get("/commits/main?per_page=500")["files"]), 100);

    hub.ok(
        "POST /git/refs",
        json!({ "ref": "refs/heads/fix", "sha": hub.get("/git/ref/heads/main")["object"]["sha"] }),
    );
    hub.ok("PUT /contents/new", json!({ "branch": "fix", "message": "Add", "content": "" }));
    hub.ok("POST /pulls", json!({ "title": "Fix", "head": "fix", "base": "main" }));
    hub.refuses("POST /pulls/1/requested_reviewers", json!({ "reviewers": names(16) }), 422, "15 reviewers");
}

#[test]
fn gitlab_refuses_or_cuts_what_is_past_its_limits() {
    let branch = format!("{{ name = 'wide', files = {{ {} }} }}", numbered(1_001, "'many/#' = '#'"));
    let lab = gitlab(&format!("files = {{ a = '' }}\nbranches = [{branch}]"));
    lab.refuses_a_body_over("POST /issues", 8);
    lab.refuses("POST /issues", json!({ "title": "A", "labels": names(201) }), 400, "200 at most");
    lab.refuses("POST /issues", json!({ "title": "A", "assignee_ids": Vec::from_iter(1..=201) }), 400, "200 at most");
    lab.ok("POST /issues", json!({ "title": "A" }));
    lab.refuses("POST /issues/1/notes", json!({ "body": text(1_000_001) }), 400, "1000000");
    let compared = lab.get("/repository/compare?from=main&to=wide");
    assert_eq!((length(&compared["diffs"]), &compared["compare_timeout"]), (1_000, &json!(true)));
    assert_eq!(length(&lab.get("/repository/tree?ref=wide&path=many&per_page=500")), 100);
}

#[test]
fn bitbucket_refuses_or_cuts_what_is_past_its_limits() {
    let branch =
        format!("{{ name = 'wide', files = {{ {} }} }}", numbered(1_001, &format!("'many/#' = '#{}'", text(500))));
    let bucket = bitbucket(&format!("files = {{ a = '' }}\nbranches = [{branch}]\nissues = [{{ title = 'A' }}]"));
    bucket.refuses_a_body_over("POST /issues", 8);
    bucket.refuses("POST /issues", json!({ "title": text(256) }), 400, "255");
    bucket.refuses("POST /issues/1/comments", json!({ "content": { "raw": text(65_537) } }), 400, "65536");
    bucket.refuses(&format!("GET /issues?q={}", text(4_001)), Value::Null, 400, "4000");
    let nested = |depth| format!("/issues?q={}id=1{}", "(".repeat(depth), ")".repeat(depth));
    bucket.get(&nested(16));
    bucket.refuses(&format!("GET {}", nested(17)), Value::Null, 400, "character 17");
    assert_eq!(length(&bucket.get("/src/wide/many/?pagelen=500")["values"]), 100);
    assert_says(&bucket.ask("GET /diff/wide..main", Value::Null).text, &["Only 1000 of 1001 files"]);

    let call = |tool: &str, mut arguments: Value| {
        (arguments["workspace"], arguments["repo_slug"]) = ("acme".into(), "it".into());
        bucket.0.server.call(tool, arguments)
    };
    assert_says(&call("bitbucket_get_diff", json!({ "spec": "main..wide" })).text, &["512000"]);
    let files = json!({ "large": text((4 << 20) + 1) });
    call("bitbucket_create_commit", json!({ "branch": "main", "message": "Add", "files": files })).ok();
    assert_says(&call("bitbucket_get_file", json!({ "path": "large", "commit": "main" })).fails(413), &["4 MiB"]);
}

#[test]
fn jira_refuses_or_cuts_what_is_past_its_limits() {
    let jira = jira(&numbered(101, "{ summary = 'Issue #' }"));
    let edit = |change: Value, limit| jira.refuses("PUT /api/2/issue/IT-1", change, 400, limit);
    jira.refuses_a_body_over("POST /api/2/issue", 4);
    edit(json!({ "fields": { "labels": names(1_001) } }), "1000 labels");
    edit(json!({ "fields": { "labels": [text(256)] } }), "255");
    let properties = Value::from_iter(names(101).into_iter().map(|key| json!({ "key": key, "value": 1 })));
    edit(json!({ "properties": properties }), "100 properties");
    let nested = (0..51).fold(json!(1), |inner, _| json!([inner]));
    edit(json!({ "properties": [{ "key": "deep", "value": nested }] }), "50 levels");
    jira.refuses("POST /api/2/issue/bulk", json!({ "issueUpdates": vec![json!({}); 51] }), 400, "1 to 50");
    jira.refuses("POST /agile/1.0/backlog/issue", json!({ "issues": vec!["IT-1"; 51] }), 400, "1 to 50");
    let order = "ORDER BY key, created, updated, summary, priority, status, assignee, reporter";
    jira.refuses("POST /api/2/search", json!({ "jql": order }), 400, "7 fields");
    assert_eq!(length(&jira.get("/api/2/search?jql=project=IT&maxResults=500&fields=summary")["issues"]), 100);
}

#[test]
fn linear_refuses_what_is_past_its_limits() {
    let linear = linear(&format!(
        "{{ title = 'A', labels = [{}] }}, {{ title = 'B', labels = ['more'] }}",
        numbered(100, "'n#'")
    ));
    let update = |input: Value, limit| {
        let query = "mutation($input: IssueUpdateInput!) { issueUpdate(id: \"IT-1\", input: $input) { success } }";
        linear.refuses("POST ", json!({ "query": query, "variables": { "input": input } }), 200, limit);
    };
    linear.refuses_a_body_over("POST ", 1);
    linear.refuses("POST ", json!({ "query": text(100_001) }), 400, "100000");
    update(json!({ "title": text(256) }), "255");
    update(json!({ "description": text(250_001) }), "250000");
    let labels = linear.ok("POST ", json!({ "query": "{ issueLabels(first: 250) { nodes { id } } }" }));
    let ids = labels["data"]["issueLabels"]["nodes"].as_array().unwrap().iter().map(|label| label["id"].clone());
    update(json!({ "labelIds": Value::from_iter(ids) }), "100 labels");
}

#[test]
fn youtrack_refuses_what_is_past_its_limits() {
    let youtrack = youtrack("{ summary = 'A' }");
    let get = |path: String, limit| youtrack.refuses(&format!("GET {path}"), Value::Null, 400, limit);
    youtrack.refuses_a_body_over("POST /issues/IT-1", 1);
    youtrack.refuses("POST /issues/IT-1", json!({ "summary": text(1_001) }), 400, "1000");
    youtrack.refuses("POST /issues/IT-1", json!({ "description": text(100_001) }), 400, "100000");
    youtrack.refuses(
        "POST /issues/IT-1/timeTracking/workItems",
        json!({ "duration": { "minutes": 525_601 } }),
        400,
        "525600",
    );
    let issues = vec![json!({ "idReadable": "IT-1" }); 101];
    youtrack.refuses("POST /commands", json!({ "query": "Fixed", "issues": issues }), 400, "100 issues");
    get(format!("/issues?query={}", text(10_001)), "10000");
    get(format!("/issues?query={}a{}", "(".repeat(17), ")".repeat(17)), "16 deep");
    get(format!("/issues?fields={}id{}", "project(".repeat(9), ")".repeat(9)), "8 deep");
}
