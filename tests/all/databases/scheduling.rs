//! Work in environments that no host has open.

use serde_json::json;

use super::run;
use crate::support::{Client, Project, eventually};

/// `begin` opens a slice that is late after `wait`, and that sets off a job.
fn with_a_tenant(wait: &str) -> Project {
    let project = Project::with_probe("");
    project.slice("timed/begin", "role: any\nthen: begun");
    project.slice(
        "timed/answer",
        &format!("role: any\ngiven: begun\nthen: answered\ndeadline: {{ after: {wait}, then: late }}"),
    );
    project.slice("timed/chase", "given: late\njobs: [{ tool: probe-count, with: { key: k } }]\nthen: chased");
    run(&project, "tenant create acme");
    run(&project, "deploy --tenant acme");
    project
}

fn host(project: &Project) -> Client {
    let host = Client::spawn(&mut project.command(&["serve", "--http", "127.0.0.1:0"]));
    host.wait_for_stderr("Serving MCP");
    host
}

fn begin(project: &Project, name: &str) {
    let arguments = json!({ "sessionId": "r", "sliceId": "begin", "facts": {} });
    run(project, &format!("call complete-slice {arguments} --tenant acme --env {name}"));
}

/// `log` does no work itself.
fn chases(project: &Project, name: &str) -> usize {
    run(project, &format!("log --json --tenant acme --env {name}")).stdout.matches(r#""tool":"probe-count""#).count()
}

fn await_one_chase(project: &Project, name: &str) {
    assert_eq!(eventually(name, || Some(chases(project, name)).filter(|chases| *chases > 0)), 1);
}

#[test]
fn hosts_find_the_deadlines_of_environments_that_nobody_has_asked_them_for() {
    let project = with_a_tenant("3s");
    for name in ["early", "frozen", "later"] {
        run(&project, &format!("env create {name} --tenant acme"));
    }
    begin(&project, "frozen");
    run(&project, "env freeze frozen --tenant acme");
    begin(&project, "early");
    run(&project, "env create copy --from early --tenant acme");
    let _hosts = [host(&project), host(&project)];
    begin(&project, "later");

    ["early", "copy", "later"].iter().for_each(|name| await_one_chase(&project, name));
    assert_eq!(chases(&project, "frozen"), 0);
    run(&project, "env thaw frozen --tenant acme");
    await_one_chase(&project, "frozen");
}

#[test]
#[cfg(target_os = "linux")]
fn a_host_keeps_no_file_open_for_an_environment_whose_work_is_done() {
    let project = with_a_tenant("1s");
    let host = host(&project);
    begin(&project, "default");
    await_one_chase(&project, "default");
    let is_a_tenants = |file: std::path::PathBuf| file.starts_with(project.path(".stagehost/tenants"));
    eventually("the files to be closed", || {
        let files = std::fs::read_dir(format!("/proc/{}/fd", host.id())).unwrap().flatten();
        (!files.filter_map(|file| file.path().read_link().ok()).any(is_a_tenants)).then_some(())
    });
}
