use serde_json::json;

use super::{Tenant, assert_fails, set_policy};
use crate::support::{Answer, Client, Mock, Project, assert_says, eventually, guest};

#[test]
fn a_private_address_needs_the_policy_as_well_as_a_grant_also_behind_a_name() {
    let (host, mock) = (Project::new(), Mock::start(|_| Answer::text(200, "reached")));
    let urls = [mock.url("/a"), format!("http://localhost:{}/a", mock.port)];
    let tenant = Tenant::with_probe(&host, "acme", &format!("[http]\nallow = {}", json!(urls)));
    let client = tenant.serve();
    let get = |url: &str| client.call("probe-get", json!({ "url": url }));
    urls.iter().for_each(|url| drop(get(url).refused(&["not public", "operator's policy"])));
    assert!(mock.received().is_empty());

    set_policy(&host, &format!("[http]\nprivate = [\"{}\"]", mock.url("")), &[]).success();
    urls.iter().for_each(|url| drop(eventually("the policy", || Some(get(url)).filter(|reply| !reply.is_error))));
    get(&mock.url("/b")).refused(&["connectors/probe.toml"]);

    let own = format!("[http]\nprivate = [\"{}\"]\ndeny = [\"{}\"]", mock.url(""), urls[0]);
    set_policy(&host, &own, &["--tenant", "acme"]).success();
    eventually("its own policy", || Some(get(&urls[0])).filter(|reply| reply.is_error)).refused(&["operator's policy"]);
    tenant.run(&["tenant", "policy", "--reset"]).success();
    eventually("the installation's", || Some(get(&urls[0])).filter(|reply| !reply.is_error));
}

#[test]
fn the_policy_holds_for_built_ins_and_live_services() {
    let (host, project, mock) = (Project::new(), Project::new(), Mock::start(|_| Answer::json(200, json!({}))));
    let live =
        format!("[[services]]\ninstance_id = \"jira\"\nplugin = \"jira\"\nmode = \"live\"\nurl = \"{}\"", mock.url(""));
    project.write("stagehost.toml", "template = \"live.toml\"").write("live.toml", live);
    let tenant = Tenant::create(&host, "acme", &[]);
    tenant.deploy(project.write("connectors/http-request.toml", mock.grant())).success();
    let client = tenant.serve();
    client.call("http-get", json!({ "url": mock.url("/") })).refused(&["operator's policy"]);
    client.call("jira_get_issue", json!({ "issueIdOrKey": "A-1" })).refused(&["operator's policy"]);
    assert!(mock.received().is_empty());
}

#[test]
fn the_hosts_variables_and_files_are_out_of_reach_unless_the_policy_names_them() {
    let (host, shared) = (Project::new(), Project::new());
    host.write(".env", "OF_DOTENV=host").write("data/own.txt", "host");
    shared.write("prices.txt", "shared");
    let [own, prices] = [host.path("data/own.txt"), shared.path("prices.txt")].map(|it| it.display().to_string());
    let folders = json!([host.path(""), shared.path(""), "..", "data"]);
    let grants = format!("[variables]\nOF_DOTENV = {{}}\nOF_PROCESS = {{}}\n[files]\nread = {folders}");
    let tenant = Tenant::create(&host, "acme", &[]);
    assert_says(&tenant.deploy(&Project::with_probe(&grants)).success().stderr, &["does not allow the folder .."]);
    let client = Client::connect(tenant.command(&["serve"]).env("OF_PROCESS", "host"));
    let variable = |name: &str| client.call("probe-variable", json!({ "name": name })).ok()["value"].take();
    let read = |path: &str| client.call("probe-read-file", json!({ "path": path }));
    assert_eq!([variable("OF_DOTENV"), variable("OF_PROCESS")], [json!(null), json!(null)]);
    assert_eq!(read("data/own.txt").ok()["text"], json!(null));
    assert!(read(&own).is_error && read(&prices).is_error);

    let policy = format!("variables = [\"OF_PROCESS\"]\nfolders = {}", json!([host.path(""), shared.path("")]));
    set_policy(&host, &policy, &[]).success();
    assert_eq!(eventually("the folder", || Some(read(&prices)).filter(|reply| !reply.is_error)).ok()["text"], "shared");
    assert_eq!([variable("OF_DOTENV"), variable("OF_PROCESS")], [json!(null), json!("host")]);
    assert!(read(&host.path(".env").display().to_string()).is_error);
}

#[test]
fn preopens_need_the_policy_and_are_never_written() {
    let (host, project) = (Project::new(), Project::new());
    project.connector("foreign", &guest("foreign"), "[files]\nwrite = [\"data\"]").write("data/a.txt", "start");
    let (tenant, path) = (Tenant::create(&host, "acme", &[]), json!({ "path": "data/a.txt" }));
    tenant.deploy(&project).success();
    tenant.call("read-file", path.clone()).refused(&["operator's policy"]);
    set_policy(&host, "preopens = true", &[]).success();
    assert!(tenant.call("write-file", json!({ "path": "data/a.txt", "text": "changed" })).is_error);
    assert_says(&tenant.call("read-file", path).text, &["start"]);
}

#[test]
fn a_child_server_runs_only_as_the_policy_sets_it_up() {
    let (host, project, inner) = (Project::new(), Project::new(), Project::new());
    let server = |root: &Project| {
        let (program, arguments) =
            (json!(env!("CARGO_BIN_EXE_stagehost")), json!(["serve", "--project", root.path("")]));
        format!("[servers.inner]\ncommand = {program}\nargs = {arguments}\n")
    };
    let tenant = Tenant::create(&host, "acme", &[]);
    let warnings = tenant.deploy(project.write("stagehost.toml", server(&project))).success().stderr;
    assert_says(&warnings, &["stagehost.toml:1", "does not allow the server inner"]);
    assert!(!tenant.run(&["tools"]).success().stdout.contains("inner_"));

    set_policy(&host, &server(&inner), &[]).success();
    assert_says(&tenant.run(&["tools"]).success().stdout, &["inner_"]);
    assert!(inner.path(".stagehost").exists() && !project.path(".stagehost").exists());
}

#[test]
fn limits_are_cut_to_the_policys() {
    let host = Project::new();
    set_policy(&host, "[limits]\ntime = \"200ms\"", &[]).success();
    let tenant = Tenant::create(&host, "acme", &[]);
    assert_says(&tenant.deploy(&Project::with_probe("[limits]\ntime = \"1h\"")).success().stderr, &["more than 200ms"]);
    tenant.call("probe-spin", json!({})).refused(&["200ms"]);
}

#[test]
fn a_wrong_policy_is_refused_at_its_line() {
    let host = Project::new();
    assert_fails(set_policy(&host, "\n[http]\nprivate = [\"nowhere\"]", &[]), 2, &["policy.toml:3", "nowhere"]);
    assert_fails(set_policy(&host, "preopen = true", &[]), 2, &["policy.toml:1", "preopens"]);
    assert_fails(set_policy(&host, "variables = [\"STAGEHOST_SECRET_KEY\"]", &[]), 2, &["host's own"]);
    assert_fails(set_policy(&host, "folders = [\"data\"]", &[]), 2, &["full path"]);
    assert_fails(host.run(&["tenant", "policy", "none.toml"]), 2, &["no file none.toml"]);
}

#[test]
fn a_tenant_is_granted_no_program() {
    let (host, project) = (Project::new(), Project::new());
    project.connector("runner", &guest("runner"), "[programs]\nrun = [\"touch *\"]");
    let tenant = Tenant::create(&host, "acme", &[]);
    assert_says(
        &tenant.deploy(&project).success().stderr,
        &["connectors/runner.toml", "does not allow running programs"],
    );
    let (mark, touch) = (host.path("ran"), json!({ "command": ["touch", host.path("ran")] }));
    tenant.call("runner-run", touch.clone()).refused(&["touch"]);
    assert!(!mark.exists());
    project.call("runner-run", touch).ok();
    assert!(mark.exists(), "the grant has to work outside a tenant, for the refusal to mean anything");
}
