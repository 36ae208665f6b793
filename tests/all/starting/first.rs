//! The very first start: a new project, and nothing in the cache of compiled code.

use std::fs::File;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::sha256;
use crate::support::{Client, Company, Project, assert_says, guest};

const COMPANY: &str = "software_company_default";
const REPLICAS: [&str; 6] = ["bitbucket", "github", "gitlab", "jira", "linear", "youtrack"];

/// An empty cache, in which another process seems to be compiling every replica.
struct ColdCache {
    folder: tempfile::TempDir,
    turns: Vec<File>,
}

impl ColdCache {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let take_turn = |replica| {
            let lock = File::create(folder.path().join(format!("{}.lock", sha256(guest(replica))))).unwrap();
            lock.lock().unwrap();
            lock
        };
        Self { turns: REPLICAS.map(take_turn).into(), folder }
    }

    fn serve(&self, project: &Project, flags: &[&str]) -> Client {
        Client::connect(project.command(&[&["serve"], flags].concat()).env("STAGEHOST_CACHE", self.folder.path()))
    }

    fn folders(&self) -> Vec<PathBuf> {
        folders_in(self.folder.path())
    }

    /// That process ends its work. The code is what the other tests have compiled.
    fn fill(&mut self) {
        for folder in folders_in(&Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")) {
            std::os::unix::fs::symlink(&folder, self.folder.path().join(folder.file_name().unwrap())).unwrap();
        }
        self.turns.iter().for_each(|lock| lock.unlock().unwrap());
    }
}

fn folders_in(folder: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect()
}

fn company(template: &str) -> Project {
    let project = Project::from_template(template, "");
    project.slice("leave/ask", "role: any\nthen: asked");
    project
}

fn send_call(server: &Client, tool: &str, arguments: Value) {
    let params = json!({ "name": tool, "arguments": arguments });
    server.send_line(json!({ "jsonrpc": "2.0", "id": "early", "method": "tools/call", "params": params }).to_string());
}

#[test]
fn the_lists_are_whole_before_any_replica_is_compiled_and_calls_wait() {
    let (warm, cold, mut cache) = (company(COMPANY), company(COMPANY), ColdCache::new());
    let usual = warm.serve(&[]);
    let expected = usual
        .request("tools/call", json!({ "name": "github_list_repositories", "arguments": { "organization": "acme" } }));
    assert_eq!(expected["isError"], false, "{expected}");
    let servers = [cache.serve(&cold, &[]), cache.serve(&cold, &[])];
    for server in &servers {
        send_call(server, "github_list_repositories", json!({ "organization": "acme" }));
        assert_eq!(server.tools(), usual.tools());
        assert_eq!(server.request("prompts/list", json!({})), usual.request("prompts/list", json!({})));
        assert_eq!(server.untaken(), [""; 0]);
    }
    assert!(REPLICAS.iter().all(|replica| usual.tool_names().iter().any(|tool| tool.starts_with(replica))));
    assert_eq!(cache.folders(), Vec::<PathBuf>::new());

    cache.fill();
    for server in &servers {
        let answer = server.take(|message| message["id"] == "early").unwrap_or_default();
        assert_eq!(answer["result"], expected, "{}", server.stderr());
    }
    let tools: Vec<_> = cold.journal().iter().map(|entry| entry["tool"].clone()).collect();
    assert_eq!(tools, ["deploy", "github_list_repositories", "github_list_repositories"]);
    let image = |project: &Project| project.run(&["env", "export", "default"]).success().stdout;
    assert_eq!(image(&cold), image(&warm));
}

#[test]
fn such_a_server_goes_on_as_any_other_and_its_history_replays() {
    company("github_default").run(&["tools"]).success();
    let (project, mut cache) = (company("github_default"), ColdCache::new());
    let server = cache.serve(&project, &["--http", "127.0.0.1:0", "--stdio"]);
    let said = server.wait_for_stderr("/mcp");
    let url = said.split_whitespace().find(|word| word.ends_with("/mcp")).unwrap();
    let over_http = Client::connect(&mut project.command(&["proxy", "--url", url]));
    assert!(over_http.tool_names().contains(&"github_create_issue".to_owned()));

    let company = Company { server, origin: url.trim_end_matches("/mcp").to_owned(), project };
    std::thread::scope(|scope| {
        let request = "POST /services/github/repos/acme/product/issues";
        let created = scope.spawn(|| company.rest("lead", request, json!({ "title": "First" })).is(201));
        cache.fill();
        assert_eq!(created.join().unwrap()["number"], 1);
    });
    let Company { server, project, .. } = &company;
    project.slice("leave/grant", "role: any\ngiven: [asked]\nthen: granted");
    crate::support::eventually("the new slice", || server.tool_names().into_iter().find(|it| it == "leave--grant"));
    project.run(&["record", "-o", "first.jsonl"]).success();
    project.run(&["replay", "first.jsonl"]).success();
}

#[test]
fn a_seed_that_turns_out_wrong_ends_the_server_and_makes_no_service() {
    company("github_default").run(&["tools"]).success();
    let template = "[[services]]\ninstance_id = \"github\"\nplugin = \"github\"\nseed = { users = 4 }\n";
    let (project, mut cache) = (company(template), ColdCache::new());
    let server = cache.serve(&project, &[]);
    assert!(server.tool_names().contains(&"github_create_issue".to_owned()));
    cache.fill();
    assert_eq!(server.take(|_| false), None);
    assert_says(&server.wait_for_stderr("cannot be filled"), &["company.toml:"]);

    project.write("stagehost.toml", "template = \"github_default\"");
    project.call("github_get_repository", json!({ "owner": "acme", "repo": "product" })).ok();
}
