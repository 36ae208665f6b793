//! One history: two servers on one environment, and a shuffled deck of things that happen to them.

use std::process::Command;

use fastrand::Rng;

use super::*;
use crate::support::{Client, Company, eventually};

pub(super) const SECRET: &str = "made-up-key-7f3a91";
const APPROVE: &str = "skills/order/approve/SKILL.md";

struct Stage<'a> {
    seed: u64,
    random: Rng,
    mock: &'a Mock,
    /// Its server is the clerk's.
    company: Company,
    manager: Client,
    environment: &'static str,
    runs: Vec<String>,
}

/// An odd seed has a virtual clock, and every other pair of seeds has a crash.
pub(super) fn history(seed: u64, mock: &Mock) -> String {
    let mut stage = Stage::set(seed, mock);
    stage.order("lamp");
    stage.manager.settled(&stage.runs[0]);
    stage.restore_the_rule();

    let usual = [Stage::place, Stage::approve, Stage::look, Stage::request, Stage::rest, Stage::ask, Stage::edit];
    let mut deck = [&usual[..], &usual[..3], &usual[..2], &[Stage::push, Stage::operate]].concat();
    deck.extend((0..stage.random.usize(..12)).map(|_| usual[stage.random.usize(..usual.len())]));
    deck.extend((seed % 4 < 2).then_some(Stage::crash as fn(&mut _)));
    stage.random.shuffle(&mut deck);
    deck.into_iter().for_each(|act| act(&mut stage));
    stage.finish()
}

impl<'a> Stage<'a> {
    fn set(seed: u64, mock: &'a Mock) -> Self {
        let (project, url) = (shop(), mock.url(""));
        let variables = format!("SHOP_URL={url}\nOPENROUTER_BASE_URL={url}\n");
        project.write(".env", format!("{variables}SHOP_TOKEN={SECRET}\nOPENROUTER_API_KEY={SECRET}\n"));
        project.write("data/items.json", r#"[{"id": "lamp", "price": 20}, {"id": "desk", "price": 180.5}]"#);
        project.write("data/payments.json", "[]").write("server.sh", include_str!("../../outside/server.sh"));
        project.write("desk/tools.json", r#"[{"name": "post", "inputSchema": {"type": "object"}}]"#);
        project.write("desk/post.sh", "say \"Posted by $$\"");
        edit(&project, APPROVE, "total < 500", "total < 400");
        let environment = if seed.is_multiple_of(2) { "default" } else { "trial" };
        if environment == "trial" {
            project
                .run(&["env", "create", "trial", "--template", "github_default", "--seed", &seed.to_string()])
                .success();
        }
        let (server, origin) = serve(&project, environment);
        let manager = project.serve(&["--env", environment, "--actor", "lead"]);
        let company = Company { server, origin, project };
        Self { seed, random: Rng::with_seed(seed), mock, company, manager, environment, runs: Vec::new() }
    }

    /// The history ends on the project as it is committed.
    fn restore_the_rule(&self) {
        let project = &self.company.project;
        edit(project, APPROVE, "total < 400", "total < 500");
        // It deploys, unless a server has been quicker.
        self.command(&["call", "list-todos"]).success();
    }

    fn finish(mut self) -> String {
        // One run goes all the way, unless its deadline is quicker, and another is left to its deadline.
        let (paid, late) = (self.order("lamp"), self.order("lamp"));
        self.manager.settled(&paid);
        self.manager.complete(&paid, "approve", json!({ "approved": true }));
        for run in [&paid, &late] {
            self.manager.settled(run);
        }
        if self.environment == "trial" {
            self.command(&["env", "advance", "trial", "3s"]).success();
        }
        let from = self.random.u64(1..40).to_string();
        let flags = if self.seed % 5 == 4 { vec!["--from", &from] } else { Vec::new() };
        self.command(&[&["record", "-o", "-"], &flags[..]].concat()).success().stdout
    }

    fn command(&self, arguments: &[&str]) -> Output {
        self.company.project.run(&[arguments, &["--env", self.environment]].concat())
    }

    /// Does not always wait for the reply, so that calls overlap.
    fn call(&mut self, tool: &str, arguments: Value) {
        let client = if self.random.u8(..5) == 0 { &self.company.server } else { &self.manager };
        if self.random.bool() { drop(client.call(tool, arguments)) } else { send(client, tool, arguments) }
    }

    fn any_run(&mut self) -> String {
        self.runs[self.runs.len() - 1 - self.random.usize(..self.runs.len().min(3))].clone()
    }

    fn order(&mut self, item: &str) -> String {
        let run = self.company.server.call("start-workflow", json!({})).ok()["sessionId"].as_str().unwrap().to_owned();
        let facts = json!({ "item": item, "amount": self.random.u8(1..5), "supplier": self.mock.url("") });
        self.company.server.complete(&run, "place", facts).ok();
        self.runs.push(run.clone());
        run
    }

    fn place(&mut self) {
        let item = self.random.choice(["lamp", "desk", "desk", "sofa"]).unwrap();
        self.order(item);
    }

    fn approve(&mut self) {
        let (run, facts) = (self.any_run(), json!({ "approved": self.random.u8(..4) > 0 }));
        self.call("probe-put", json!({ "url": self.mock.url("/hold"), "body": run }));
        self.call("complete-slice", json!({ "sessionId": run, "sliceId": "approve", "facts": facts }));
    }

    fn look(&mut self) {
        let tools =
            ["get-run", "get-next-event", "list-todos", "get-session-events", "handle-latest-event", "probe-echo"];
        let (tool, run) = (self.random.choice(tools).unwrap(), self.any_run());
        let arguments = match self.random.bool() {
            true => json!({ "timeout": 0.05, "sessionId": run }),
            false => json!({ "timeout": 0.05 }),
        };
        self.call(tool, arguments);
    }

    fn request(&mut self) {
        let (tool, times) = (self.random.choice(["probe-get", "probe-post"]).unwrap(), self.random.u8(1..4));
        self.call(tool, json!({ "url": self.mock.url("/stock"), "times": times, "secret": "SHOP_TOKEN" }));
        self.call("probe-count", json!({ "key": "verdicts" }));
    }

    fn rest(&mut self) {
        let (request, body) = match self.random.u8(..3) {
            0 => (
                "POST /services/github/repos/acme/product/labels",
                json!({ "name": format!("l{}", self.random.u8(..3)) }),
            ),
            1 => ("GET /services/github/repos/acme/product/labels?per_page=1", Value::Null),
            _ => ("GET /services/github/repos/acme/product/issues/9", Value::Null),
        };
        self.company.rest("engineer", request, body);
    }

    fn ask(&mut self) {
        let (run, message) = (format!("question-{}", self.random.u8(..4)), format!("Hello {}", self.random.u8(..)));
        self.call("complete-slice", json!({ "sessionId": run, "sliceId": "ask", "facts": { "message": message } }));
    }

    fn edit(&mut self) {
        let items =
            json!([{ "id": "lamp", "price": self.random.u8(1..99) }, { "id": "desk", "price": 9, "by-hand": true }]);
        self.company.project.write("data/items.json", format!("{items:#}"));
    }

    /// The first push makes `main`. The second is refused there, since it is gated, and lands on a branch or nowhere.
    fn push(&mut self) {
        let (folder, remote) = (tempfile::tempdir().unwrap(), self.company.url("github") + "/acme/product.git");
        let git = |words: &str| {
            let mut git = Command::new("git");
            git.current_dir(folder.path()).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
            git.env("GIT_CONFIG_NOSYSTEM", "1").args(["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]);
            Output::of(git.args(["-c", "http.extraHeader=Authorization: Bearer actor:engineer"]).args(words.split(' ')))
        };
        git("init --quiet").success();
        for refs in
            ["HEAD:refs/heads/main", if self.random.bool() { "HEAD:main HEAD:refs/heads/fix" } else { "HEAD:main" }]
        {
            std::fs::write(folder.path().join("stock"), self.random.u64(..).to_le_bytes()).unwrap();
            git("add stock").success();
            git("commit --quiet --message Count").success();
            git(&format!("push {remote} {refs}"));
        }
    }

    fn operate(&mut self) {
        let run = self.any_run();
        match self.random.u8(..4) {
            0 => self.command(&["run", "cancel", &run]),
            1 => self.command(&["run", "retry", &run]),
            2 => self.command(&["run", "resolve", &run, "--result", "{}"]),
            _ => {
                self.command(&["env", "freeze", self.environment]).success();
                self.approve();
                self.command(&["env", "thaw", self.environment]).success()
            }
        };
    }

    /// Kills the clerk's server while it has a write outside, and whatever else it happens to be doing.
    fn crash(&mut self) {
        let path = format!("/silent-{}", self.seed);
        send(&self.company.server, "probe-post", json!({ "url": self.mock.url(&path) }));
        eventually("the write to leave", || self.mock.received().iter().find(|it| it.path == path).map(drop));
        self.place();
        std::thread::sleep(Duration::from_millis(self.random.u64(..20)));
        self.company.server.kill();
        (self.company.server, self.company.origin) = serve(&self.company.project, self.environment);
        let seq = eventually("the write to be in doubt", || {
            std::thread::sleep(Duration::from_secs(1));
            let log = self.command(&["log", "--json", "--by", "engineer"]).stdout;
            let line = log.lines().find(|line| line.contains("in-doubt") && line.contains(&path))?;
            Some(serde_json::from_str::<Value>(line).unwrap()["seq"].to_string())
        });
        self.command(&["run", "resolve", &seq, "--result", "{}"]).success();
    }
}

fn serve(project: &Project, environment: &str) -> (Client, String) {
    let server = project.serve(&["--env", environment, "--actor", "engineer", "--http", "127.0.0.1:0", "--stdio"]);
    let said = server.wait_for_stderr("/mcp");
    let origin = said.split_whitespace().find_map(|word| word.strip_suffix("/mcp")).unwrap().to_owned();
    (server, origin)
}

fn send(client: &Client, tool: &str, arguments: Value) {
    let (id, params) = (format!("unawaited-{}", fastrand::u64(..)), json!({ "name": tool, "arguments": arguments }));
    client.send_line(json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params }).to_string());
}
