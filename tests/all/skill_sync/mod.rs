//! Skill sync and `get-github-methods`, against a stand-in for GitHub.

mod failures;
pub mod github;
mod tool;
mod updates;

use serde_json::json;

use crate::support::{Output, Project};
use github::GitHub;

const SOURCE: &str = "[[sync]]\nowner = \"acme\"\nrepo = \"methods\"\npath = \"models\"\n";
const ASK: &str = "leave/ask/SKILL.md";
const GRANT: &str = "leave/grant/SKILL.md";
const NOT_SYNCED: &str = "The skills were not synced";

/// A project that syncs from `models/` in acme/methods, which holds a process of two slices.
fn synced_project() -> (Project, GitHub) {
    let (project, github) = (Project::new(), GitHub::start());
    project.write("stagehost.toml", SOURCE).write(".env", github.variable());
    github
        .push(&format!("models/{ASK}"), slice("ask", "First."))
        .push(&format!("models/{GRANT}"), slice("grant", "First."));
    (project, github)
}

fn slice(name: &str, prompt: &str) -> String {
    let given = if name == "grant" { "given: [ask-done]\n" } else { "" };
    format!("---\nname: {name}\ndescription: A step.\nrole: any\n{given}then: {name}-done\n---\n{prompt}\n")
}

/// Starts a server, which syncs and then ends for want of a client, and returns what it said.
#[track_caller]
fn start(project: &Project, flags: &[&str]) -> String {
    let Output { stdout, stderr, .. } = project.run(&[&["serve", "--sync-timeout", "120"], flags].concat()).success();
    assert_eq!(stdout, "");
    stderr
}

fn skill(project: &Project, path: &str) -> Option<String> {
    std::fs::read_to_string(project.path(&format!("skills/{path}"))).ok()
}

#[test]
fn a_synced_process_can_be_run_from_the_first_request() {
    let (project, github) = synced_project();
    github
        .push("README.md", "Outside.")
        .push("models/README.md", "No process.")
        .push("models/leave/map.png", "Unread.");
    github.push("models/.drafts/a/SKILL.md", "Hidden.").push("models-old/a/SKILL.md", "Another folder.");
    let client = project.serve(&["--sync-timeout", "120", "--tools", "complete-slice"]);
    assert_eq!(client.complete("first", "ask", json!({})).ok()["open"], json!(["grant"]));
    assert_eq!(skill(&project, ASK), Some(slice("ask", "First.")));
    assert_eq!(std::fs::read_dir(project.path("skills")).unwrap().count(), 1);
    assert_eq!(github.requests().len(), 3, "one for the list, and one for each skill file");
    let journal = project.journal();
    assert!(journal.iter().any(|entry| entry["tool"] == "get-github-methods" && entry["status"] == "ok"));
}

#[test]
fn the_settings_of_mmc_mcp_name_the_source_the_branch_and_the_skills_folder() {
    let (project, github) = (Project::new(), GitHub::start());
    github.push_to("acme/methods", "release/2 #b", ASK, slice("ask", "Released.")).push(ASK, slice("ask", "Main."));
    let source = json!({ "owner": "acme", "repo": "methods", "path": "", "branch": "release/2 #b" });
    project.write("config/config.json", json!({ "skillsDir": "./flows", "mmcGithubServer": [source] }).to_string());
    project.write(".env", github.variable());
    start(&project, &[]);
    assert_eq!(project.read(&format!("flows/{ASK}")), slice("ask", "Released."));
}

#[test]
fn the_token_reaches_github_and_no_file_or_log() {
    const TOKEN: &str = "ghp_not4RealToken";
    let (project, github) = synced_project();
    github.state().token = Some(TOKEN);
    project.write(".env", format!("{}GITHUB_PERSONAL_ACCESS_TOKEN={TOKEN}\n", github.variable()));
    let mut seen = start(&project, &[]);
    assert_eq!(skill(&project, ASK), Some(slice("ask", "First.")));

    github.push(&format!("models/{ASK}"), slice("ask", TOKEN));
    seen += &start(&project, &[]);
    assert!(seen.contains("holds no secret"), "{seen}");
    seen += &(project.run(&["log", "--json"]).stdout + &skill(&project, ASK).unwrap());
    assert!(!seen.contains(TOKEN), "{seen}");
}

#[test]
fn no_sync_fetches_nothing_and_conflicts_with_force_sync() {
    let (project, github) = synced_project();
    start(&project, &["--no-sync"]);
    let both = project.run(&["serve", "--no-sync", "--force-sync"]);
    assert!(both.code == 2 && both.stderr.contains("cannot be used with"), "{both:?}");
    assert_eq!((github.requests().len(), skill(&project, ASK)), (0, None));
}

#[test]
fn force_sync_without_a_source_says_how_to_name_one() {
    let (project, github) = (Project::new(), GitHub::start());
    project.write(".env", github.variable());
    assert_eq!(start(&project, &[]), "");
    assert!(start(&project, &["--force-sync"]).contains("[[sync]]"));
}

#[test]
fn servers_that_start_together_fetch_each_file_once_and_all_serve_it() {
    let (project, github) = synced_project();
    let clients = std::thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(|| project.serve(&["--sync-timeout", "120"]))).map(|thread| thread.join().unwrap())
    });
    clients.iter().for_each(|client| assert!(client.tool_names().contains(&"leave--ask".into())));
    assert_eq!(github.blob_requests(), 2);
    github.push(&format!("models/{ASK}"), slice("ask", "Second."));
    start(&project, &[]);
    assert_eq!(skill(&project, ASK), Some(slice("ask", "Second.")));
}
