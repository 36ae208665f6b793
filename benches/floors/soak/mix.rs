//! What is done to the server, and how often. Each activity checks its answers.

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::http::Connection;
use crate::project::{Hosted, Project, ROWS, company, new_run_id, probe};
use crate::running::{Listening, Pid};
use crate::session::{Session, WITH_SESSIONS, WITHOUT_SESSIONS, is_refusal};

const REPOSITORY: &str = r#""owner":"acme","repo":"product""#;
const ISSUES: &str = "/services/github/repos/acme/product/issues";
const TIME_TO_RELOAD: Duration = Duration::from_secs(120);

pub struct Activity {
    pub name: &'static str,
    pub period: Duration,
    /// It is told how many times this makes it.
    pub work: fn(&Site, &mut Clients, u64),
}

pub const ACTIVITIES: &[Activity] = &[
    every(200, "runs", run),
    every(1_000, "deadlines", miss_a_deadline),
    every(250, "mcp", use_replicas_by_mcp),
    every(250, "rest", use_replicas_by_rest),
    every(1_000, "files", use_files),
    every(5_000, "git", push_and_clone),
    // A host keeps 1,000 sessions that were never ended. At this pace it has them by the end of the warm-up.
    every(200, "sessions", open_a_session),
    every(5_000, "skills", reload_a_skill),
    every(60_000, "connectors", reload_a_connector),
    every(2_000, "environments", use_an_environment),
    every(1_000, "failures", fail),
];

pub struct Site(Hosted);

/// One activity's connections, which last for the whole soak.
pub struct Clients {
    mcp: Session,
    http: Connection,
}

const fn every(milliseconds: u64, name: &'static str, work: fn(&Site, &mut Clients, u64)) -> Activity {
    Activity { name, period: Duration::from_millis(milliseconds), work }
}

impl Site {
    pub fn start() -> Self {
        let project = Project::from_template(&company(1));
        project.set_users(ROWS);
        project.write("connectors/probe.wasm", probe());
        project.write("connectors/probe.toml", "[limits]\nmemory = '16MiB'");
        let job = "jobs: [{ tool: probe-count, with: { key: runs }, as: counted }]";
        project.add_slice("leave", "ask", "role: clerk\nthen: asked");
        project.add_slice("leave", "count", &format!("given: asked\n{job}\nthen: counted"));
        project.add_slice(
            "leave",
            "grant",
            "role: lead\ngiven: asked\nthen: granted\ndeadline: { after: 1h, then: lapsed }",
        );
        project.add_slice("offer", "make", "role: clerk\nthen: made");
        project.add_slice(
            "offer",
            "take",
            "role: lead\ngiven: made\nthen: taken\ndeadline: { after: 300ms, then: lapsed }",
        );
        // With a cache of its own, which each version of the connector adds to.
        let server = Listening::start(project.http_command().env("STAGEHOST_CACHE", project.path(".cache")));
        let site = Self(Hosted { server, project });
        site.clients().http.ask(&format!("POST {ISSUES}"), &json!({ "title": "The first" }));
        site.git(&["clone", &site.clone_url(), ".work"]);
        site.git(&["-C", ".work", "commit", "--allow-empty", "--message", "Begin"]);
        site
    }

    pub fn pid(&self) -> Pid {
        self.0.server.process.pid()
    }

    pub fn clients(&self) -> Clients {
        Clients { mcp: self.session(WITH_SESSIONS), http: self.0.server.connect() }
    }

    fn session(&self, revision: &str) -> Session {
        Session::open(self.0.server.connect(), revision)
    }

    fn clone_url(&self) -> String {
        format!("http://lead:actor%3Alead@{}/services/github/acme/product.git", self.0.server.address)
    }

    fn git(&self, arguments: &[&str]) {
        let mut git = Command::new("git");
        git.current_dir(self.0.project.path("")).env("GIT_CONFIG_GLOBAL", "/dev/null").env("no_proxy", "*");
        git.args(["-c", "user.name=Lead", "-c", "user.email=lead@acme.local", "-c", "gc.auto=0"]).args(arguments);
        let output = git.output().expect("the soak needs git");
        assert!(output.status.success(), "git {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

fn slice(run: &str, name: &str) -> String {
    format!(r#"{{"sessionId":"{run}","sliceId":"{name}"}}"#)
}

/// One in ten is left to wait for its deadline, which is far off.
fn run(_: &Site, Clients { mcp, .. }: &mut Clients, count: u64) {
    let run = new_run_id();
    mcp.call("complete-slice", &slice(&run, "ask"));
    if !count.is_multiple_of(10) {
        let answer = mcp.call("complete-slice", &slice(&run, "grant"));
        mcp.await_completion(&run, answer);
    }
}

fn miss_a_deadline(_: &Site, Clients { mcp, .. }: &mut Clients, _: u64) {
    let run = new_run_id();
    let answer = mcp.call("complete-slice", &slice(&run, "make"));
    mcp.await_completion(&run, answer);
}

fn use_replicas_by_mcp(_: &Site, Clients { mcp, .. }: &mut Clients, count: u64) {
    mcp.call("github_create_issue", &format!(r#"{{{REPOSITORY},"title":"Issue {count}"}}"#));
    mcp.call("github_get_issue", &format!(r#"{{{REPOSITORY},"issue_number":{}}}"#, fastrand::u64(1..=count)));
}

fn use_replicas_by_rest(_: &Site, Clients { http, .. }: &mut Clients, count: u64) {
    let title = format!("Issue {count}");
    if count.is_multiple_of(2) {
        http.ask(&format!("POST {ISSUES}"), &json!({ "title": title }));
        http.ask(&format!("GET {ISSUES}?per_page=10"), &Value::Null);
    } else {
        let fields = json!({ "project": { "key": "PROD" }, "issuetype": { "name": "Task" }, "summary": title });
        let made = http.ask("POST /services/jira/rest/api/3/issue", &json!({ "fields": fields }));
        http.ask(&format!("GET /services/jira/rest/api/3/issue/{}", made["key"].as_str().unwrap()), &Value::Null);
    }
}

fn use_files(_: &Site, Clients { mcp, .. }: &mut Clients, count: u64) {
    mcp.call("json-write", &json!({ "collection": "users", "data": { "id": 1, "visits": count } }).to_string());
    mcp.call("json-read", r#"{"collection":"users","searchField":"id","find":"1"}"#);
}

/// Each commit takes the place of the last, so that a clone stays the same size.
fn push_and_clone(site: &Site, _: &mut Clients, count: u64) {
    let (project, text) = (&site.0.project, (0..1_000).map(|_| new_run_id() + "\n").collect::<String>());
    std::fs::write(project.path(".work/notes.txt"), &text).unwrap();
    site.git(&["-C", ".work", "add", "notes.txt"]);
    site.git(&["-C", ".work", "commit", "--amend", "--message", &format!("Edit {count}")]);
    site.git(&["-C", ".work", "push", "--force", "origin", "HEAD:refs/heads/soak"]);
    site.git(&["clone", "--branch", "soak", &site.clone_url(), ".clone"]);
    assert_eq!(std::fs::read_to_string(project.path(".clone/notes.txt")).unwrap(), text);
    std::fs::remove_dir_all(project.path(".clone")).unwrap();
}

/// Most are dropped without a word.
fn open_a_session(site: &Site, _: &mut Clients, count: u64) {
    let mut session = site.session(if count % 10 == 1 { WITHOUT_SESSIONS } else { WITH_SESSIONS });
    session.call("list-todos", r#"{"limit":5}"#);
    if count % 10 == 2 {
        session.end();
    }
}

/// Each version has a run, which pins it.
fn reload_a_skill(site: &Site, Clients { mcp, .. }: &mut Clients, count: u64) {
    site.0.project.add_slice("note", "jot", &format!("role: clerk\nthen: jotted-{count}"));
    let event = format!("jotted-{count}");
    await_reload(|| mcp.try_call("complete-slice", &slice(&new_run_id(), "jot")).body.contains(&event));
}

/// Each version has other bytes, and so is compiled. It is then run into its limit of time.
fn reload_a_connector(site: &Site, Clients { mcp, http }: &mut Clients, count: u64) {
    // A custom section: its kind, its length, a name of one letter, and the count.
    let wasm = [&probe(), &[0, 10, 1, b'v'][..], &count.to_be_bytes()].concat();
    let digest: String = Sha256::digest(&wasm).iter().map(|byte| format!("{byte:02x}")).collect();
    site.0.project.write("connectors/reloaded.wasm", wasm);
    site.0.project.write("connectors/reloaded.toml", "[limits]\ntime = '20ms'");
    await_reload(|| http.send("GET /api/environments/default/connectors", "", "").body.contains(&digest));
    await_reload(|| mcp.try_call("reloaded_probe-spin", "{}").body.contains("time limit"));
}

fn await_reload(mut is_loaded: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_loaded() {
        assert!(start.elapsed() < TIME_TO_RELOAD, "a changed file was not loaded");
        std::thread::sleep(Duration::from_millis(250));
    }
}

/// Every other one is deleted by another process, unless that is refused because the server still has it open.
fn use_an_environment(site: &Site, Clients { http, .. }: &mut Clients, count: u64) {
    let name = format!("trial-{count}");
    http.ask("POST /api/environments", &json!({ "name": name, "template": "github_default" }));
    let issue = json!({ "owner": "acme", "repo": "product", "title": "A trial" });
    http.ask(&format!("POST /api/environments/{name}/tools/github_create_issue"), &issue);
    http.ask(
        &format!("POST /api/environments/{name}/tools/complete-slice"),
        &json!({ "sessionId": "one", "sliceId": "ask" }),
    );
    let mut delete = site.0.project.command(&["env", "delete", &name]);
    if count.is_multiple_of(2) || !delete.output().unwrap().status.success() {
        http.ask(&format!("DELETE /api/environments/{name}"), &Value::Null);
    }
}

fn fail(_: &Site, Clients { mcp, http }: &mut Clients, count: u64) {
    let calls = [
        ("probe-trap", "{}".to_owned()),
        ("probe-hog", "{}".to_owned()),
        ("probe-count-then-fail", r#"{"key":"failures"}"#.to_owned()),
        ("complete-slice", slice(&new_run_id(), "grant")),
        (&format!("no-such-tool-{count}"), "{}".to_owned()),
    ];
    let (tool, arguments) = &calls[count as usize % calls.len()];
    assert!(is_refusal(&mcp.try_call(tool, arguments)), "{tool} should fail");
    assert_eq!(http.send(&format!("GET {ISSUES}/{}", 1_000_000_000 + count), "", "").status(), 404);
    assert_eq!(http.send(&format!("POST {ISSUES}"), "", "{not JSON").status(), 400);
}
