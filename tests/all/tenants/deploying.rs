use serde_json::{Value, json};

use super::{Tenant, assert_fails, is_on_disk};
use crate::support::{Client, Output, Project, assert_says, eventually, guest};

const FILES: &str = "[files]\nread = [\".\", \"./prices/\"]\nwrite = [\"data\"]\n";

fn text_of(client: &Client, path: &str) -> Value {
    client.call("probe-read-file", json!({ "path": path })).ok()["text"].take()
}

#[test]
fn a_deployment_runs_with_no_project_folder_and_keeps_its_writes_in_its_store() {
    let (host, project) = (Project::new(), Project::with_probe(FILES));
    project.slice("leave/ask", "role: clerk\nthen: asked").write("stagehost.toml", "[actors.ann]\nroles = [\"clerk\"]");
    project.write("data/start.txt", "first").write("context/notes/.hidden", "kept").write("notes.txt", "not carried");
    project
        .write("prices/today.txt", "granted")
        .write(".env", "TOKEN=from-the-dotenv")
        .write("data/.env", "TOKEN=from-the-dotenv");
    let tenant = Tenant::create(&host, "acme", &[]);
    assert_says(&tenant.deploy(&project).success().stdout, &["release 1"]);
    drop(project);

    let client = Client::connect(&mut tenant.command(&["serve", "--actor", "ann"]));
    assert_eq!(client.complete("one", "ask", json!({})).ok()["status"], "completed");
    let read =
        ["data/start.txt", "context/notes/.hidden", "prices/today.txt", "notes.txt"].map(|path| text_of(&client, path));
    assert_eq!(read, [json!("first"), json!("kept"), json!("granted"), json!(null)]);
    client.call("probe-write-file", json!({ "path": "data/start.txt", "text": "second" })).ok();
    drop(client);
    assert!(!is_on_disk(&host, "from-the-dotenv"));

    std::fs::remove_dir_all(host.path(".stagehost/deployments")).unwrap();
    assert_eq!(text_of(&tenant.serve(), "data/start.txt"), "second");
    tenant.run(&["env", "create", "other"]).success();
    assert_eq!(text_of(&Client::connect(&mut tenant.command(&["serve", "--env", "other"])), "data/start.txt"), "first");
    assert_says(&tenant.run(&["run", "list"]).success().stdout, &["one"]);
    assert_says(&tenant.run(&["log", "--by", "ann"]).success().stdout, &["complete-slice"]);
    assert_eq!(host.run(&["run", "list", "--json"]).success().stdout.matches("one").count(), 0);
}

#[test]
fn a_running_server_follows_deploys_and_rollbacks_and_a_broken_project_changes_nothing() {
    let (host, project) = (Project::new(), Project::new());
    let tenant = Tenant::create(&host, "acme", &[]);
    let client = tenant.serve();
    let wait_for = |tool: &str, is_offered| {
        eventually(tool, || (client.tool_names().iter().any(|name| name == tool) == is_offered).then_some(()));
    };
    assert_fails(tenant.run(&["deploy", "--rollback"]), 2, &["no earlier release"]);
    tenant.deploy(project.slice("leave/ask", "role: any\nthen: asked")).success();
    wait_for("leave--ask", true);
    client.take(|message| message["method"] == "notifications/tools/list_changed").unwrap();
    assert_says(&tenant.deploy(&project).success().stderr, &["Nothing has changed"]);

    project.slice("order/place", "role: any\nthen: placed").write("connectors/half.wasm", &guest("probe")[..999]);
    assert_fails(tenant.deploy(&project), 1, &["Nothing was deployed", "connectors/half.wasm", "not a whole"]);
    assert!(!tenant.run(&["tools"]).success().stdout.contains("order--place"));
    std::fs::remove_file(project.path("connectors/half.wasm")).unwrap();
    tenant.deploy(&project).success();
    wait_for("order--place", true);

    assert_says(&tenant.run(&["deploy", "--rollback"]).success().stdout, &["release 3", "back to release 1"]);
    wait_for("order--place", false);
    tenant.run(&["deploy", "--rollback", "2"]).success();
    wait_for("order--place", true);
    let history = tenant.run(&["deploy", "--history", "--json"]).success().json();
    let digests: Vec<_> = history.as_array().unwrap().iter().map(|release| &release["digest"]).collect();
    assert_eq!(digests, [digests[0], digests[1], digests[0], digests[1]]);
}

#[test]
fn twenty_releases_are_kept_and_each_still_has_its_files() {
    let (host, project) = (Project::new(), Project::new());
    let tenant = Tenant::create(&host, "acme", &[]);
    project.write("data/same.json", r#"[{"id": 1, "name": "same"}]"#);
    for number in 1..=21 {
        tenant.deploy(project.write("data/own.json", json!([{ "id": number }]).to_string())).success();
    }
    assert_fails(tenant.run(&["deploy", "--rollback", "1"]), 2, &["no release 1"]);
    tenant.run(&["deploy", "--rollback", "2"]).success();
    let find = |name: &str, id: &str| json!({ "collection": name, "searchField": "id", "find": id });
    assert_eq!(tenant.call("json-read", find("own", "2")).ok()["record"]["id"], 2);
    assert_eq!(tenant.call("json-read", find("same", "1")).ok()["record"]["name"], "same");
}

#[test]
fn default_starts_from_the_deployed_template() {
    let (host, project) = (Project::new(), Project::new());
    let tenant = Tenant::create(&host, "acme", &[]);
    let live = "[[services]]\ninstance_id = \"jira\"\nplugin = \"jira\"\nmode = \"live\"\nurl = \"http://127.0.0.1:1\"";
    tenant
        .deploy(project.write("stagehost.toml", "template = \"own/company.toml\"").write("own/company.toml", live))
        .success();
    assert_eq!(tenant.run(&["env", "list", "--json"]).success().json()[0]["services"], json!(["jira"]));
}

#[test]
fn records_start_from_the_deployed_context_and_outlast_a_deploy() {
    let (host, project) = (Project::new(), Project::new());
    let tenant = Tenant::create(&host, "acme", &[]);
    std::fs::create_dir(project.path("context")).unwrap();
    assert_eq!(tenant.deploy(&project).success().stderr, "");
    let client = tenant.serve();
    client.call("create_workitem", json!({ "title": "Mend the roof" })).ok();
    tenant.deploy(project.slice("leave/ask", "role: any\nthen: asked")).success();
    assert_says(&tenant.call("query_workitems", json!({})).text, &["Mend the roof"]);
    assert!(!host.path("context").exists() && project.path("context").read_dir().unwrap().next().is_none());
}

#[test]
fn settings_that_lead_out_of_the_project_are_refused() {
    let (host, project) = (Project::new(), Project::new());
    let tenant = Tenant::create(&host, "acme", &[]);
    for key in ["skills", "template"] {
        for path in ["../elsewhere".to_owned(), host.path("skills").display().to_string()] {
            project.write("stagehost.toml", format!("{key} = '{path}'"));
            assert_fails(tenant.deploy(&project), 2, &["stagehost.toml", "outside the project"]);
        }
    }
    assert_fails(host.run(&["deploy"]), 2, &["--tenant"]);
}

#[test]
fn a_component_is_compiled_in_a_process_whose_time_is_bounded() {
    let (host, project) = (Project::new(), Project::with_probe(""));
    let tenant = Tenant::create(&host, "acme", &[]);
    let deploy = |time: &str| {
        let mut command = tenant.command(&["deploy", project.path("").to_str().unwrap()]);
        Output::of(command.env("STAGEHOST_CACHE", host.path("cache")).env("STAGEHOST_COMPILE_TIME", time))
    };
    assert_fails(deploy("1ms"), 1, &["connectors/probe.wasm", "cannot be compiled within", "1ms"]);
    assert_fails(deploy("soon"), 2, &["STAGEHOST_COMPILE_TIME"]);
    deploy("10m").success();
    let mut call = tenant.command(&["call", "probe-instance"]);
    assert_eq!(Output::of(call.env("STAGEHOST_CACHE", host.path("cache"))).success().json()["calls"], 1);
}

#[test]
fn what_a_tenants_own_replica_has_seeded_is_never_kept_for_other_tenants() {
    let (host, project) = (Project::new().on_sqlite(), Project::new());
    let create = ["env", "create", "work", "--template", "linear_default"];
    let kept_templates = || std::fs::read_dir(host.path(".stagehost/templates")).map_or(0, Iterator::count);
    let tenant = Tenant::create(&host, "acme", &[]);
    tenant.deploy(project.write("connectors/linear.WASM", guest("linear"))).success();
    tenant.run(&create).success();
    assert_eq!(kept_templates(), 0);

    Tenant::create(&host, "other", &[]).run(&create).success();
    assert_ne!(kept_templates(), 0);
}
