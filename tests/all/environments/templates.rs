//! What a template may say, and how its faults are reported.

use super::*;

const TWO: &str = r#"[template]
id = "two_books"

[[services]]
instance_id = "ledger"
plugin = "ledger"
seed = {}

[[services]]
instance_id = "petty-cash"
plugin = "ledger"

[[services.seed.entries]]
text = "stamps"

[[services.seed.entries]]
text = "coffee"
"#;

#[test]
fn a_fault_is_reported_with_its_file_line_and_fix_and_nothing_is_made() {
    let project = with_ledger(BOOKS, "");
    let live = |keys: &str| format!("mode = \"live\"\n{keys}");
    let cases = [
        ("id = \"two_books\"", "colour = \"red\"", 2, "unknown field `colour`"),
        ("id = \"two_books\"", "id = \"Two Books\"", 2, "is not an id"),
        ("id = \"two_books\"", "mcp_surfaces = [\"jira_rest_v3\"]", 2, "no service has the surface"),
        ("id = \"two_books\"", "id = ", 2, "error"),
        ("\"petty-cash\"", "\"ledger\"", 9, "another service has the instance_id"),
        ("\"petty-cash\"", "\"../cash\"", 10, "is not an id"),
        ("plugin = \"ledger\"", "plugin = \"gitlub\"", 4, "gitlab"),
        ("plugin = \"ledger\"", "", 4, "missing field `plugin`"),
        ("seed = {}", "", 4, "either a seed"),
        ("seed = {}", "seeds = {}", 7, "unknown field `seeds`"),
        ("seed = {}", "mode = \"real\"", 7, "`live`"),
        ("seed = {}", &live("url = \"https://a.example\"\nseed = {}"), 4, "either a seed"),
        ("seed = {}", &live("url = \"a.example\""), 4, "its url"),
        ("seed = {}", &live("url = \"https://me:word@a.example\""), 4, "its url"),
        ("seed = {}", &live("url = \"https://a.example\"\nsecret = \"ghp-123\""), 4, "name of a variable"),
        ("text = \"coffee\"", "text = 4", 17, "petty-cash cannot be filled: entries[1].text"),
        ("text = \"coffee\"", "text = \"coffee\"\n\n\"net.price\" = 4", 19, "unknown field `net.price`"),
        ("text = \"coffee\"", "", 16, "missing field `text`"),
    ];
    for (good, bad, line, why) in cases {
        project.write("bad.toml", TWO.replacen(good, bad, 1));
        refused(&project, "create a --template bad.toml", 2, &[&format!("bad.toml:{line}: error"), why, "fix:"]);
    }
    project.write("bad.toml", "");
    refused(&project, "create a --template bad.toml", 2, &["bad.toml:1", "services"]);
    refused(&project, "create a --template github_defualt", 2, &["no such template", "github_default"]);
    assert_eq!(names(&project), ["default"]);
}

#[test]
fn a_byte_order_mark_and_crlf_change_neither_the_state_nor_the_lines_of_errors() {
    let project = with_ledger(TWO, "");
    let as_on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    project.write("windows.toml", as_on_windows(TWO));
    env(&project, "create windows --template windows.toml");
    assert_eq!(image(&project, "windows"), image(&project, "default"));
    project.write("windows.toml", as_on_windows(&TWO.replace("\"coffee\"", "4")));
    refused(&project, "create bad --template windows.toml", 2, &["windows.toml:17:"]);
}

#[test]
fn a_bad_seed_leaves_default_without_even_its_good_services_until_it_is_mended() {
    let first = TWO.replace("seed = {}", "seed = { entries = [{ text = \"first\" }] }");
    let project = with_ledger(&first.replace("\"coffee\"", "4"), "");
    let output = project.run(&["tools"]);
    assert_eq!(output.code, 2);
    assert_says(&output.stderr, &["company.toml:17"]);
    project.write("company.toml", first.replace("first", "mended"));
    assert_eq!(entries(&project, "default"), ["mended"]);
    assert_eq!(project.journal()[0]["tool"], "deploy");
}

#[test]
fn two_services_of_one_plugin_have_their_own_tools_and_stores() {
    let project = with_ledger(TWO, "");
    add_entry(&project, "default", "lunch");
    assert_eq!(entries(&project, "default"), ["lunch"]);
    assert_eq!(column(&project.call("petty-cash_list_entries", json!({})).result(), "text"), ["stamps", "coffee"]);
}

#[test]
fn the_gate_does_not_keep_a_seed_from_moving_its_refs() {
    let project = with_ledger(BOOKS, "[gate]\nrefs = [\"refs/heads/main\"]");
    project.call("ledger_add_entry", json!({ "text": "lunch" })).fails(403);
    assert_eq!(entries(&project, "default"), ["opening", "rent"]);
}

#[test]
fn an_edited_template_is_built_again_and_default_says_that_it_is_older() {
    let template = include_str!("../../../replicas/templates/gitlab_default.toml");
    let project = Project::from_template(template, "");
    assert_eq!(project.run(&["tools"]).success().stderr, "");
    env(&project, "create before --template company.toml");
    project.write("company.toml", template.replace("instance_id = \"gitlab\"", "instance_id = \"forge\""));
    assert_eq!(env(&project, "create after --template company.toml --json").json()["services"], json!(["forge"]));
    assert_says(&project.run(&["tools"]).success().stderr, &["warning", "forge", "env delete default"]);
}

#[test]
fn a_replica_that_cannot_be_loaded_is_named_as_the_cause() {
    let project = with_ledger(BOOKS, "");
    project.write("connectors/ledger.wasm", &guest("ledger")[..1_000]);
    refused(&project, "create a --template company.toml", 2, &["connectors/ledger.wasm", "not a whole"]);
}

#[test]
fn every_built_in_template_makes_its_services() {
    let project = Project::new();
    let cases = [
        ("github_default", json!(["github"])),
        ("gitlab-default", json!(["gitlab"])),
        ("JIRA_DEFAULT", json!(["jira"])),
        ("bitbucket_default", json!(["bitbucket"])),
        ("linear_default", json!(["linear"])),
        ("youtrack_default", json!(["youtrack"])),
        ("aabench_gitlab_jira", json!(["gitlab", "jira"])),
        ("software_company_default", json!(["github", "gitlab", "jira", "bitbucket", "linear", "youtrack"])),
    ];
    for (id, services) in cases {
        let made = env(&project, &format!("create {id} --template {id} --json"));
        assert_eq!((&made.json()["services"], &*made.stderr), (&services, ""));
    }
}

#[test]
fn the_built_in_replicas_point_at_the_line_of_a_bad_key() {
    let project = Project::new();
    let templates = [
        include_str!("../../../replicas/templates/github_default.toml"),
        include_str!("../../../replicas/templates/gitlab_default.toml"),
        include_str!("../../../replicas/templates/jira_default.toml"),
        include_str!("../../../replicas/templates/bitbucket_default.toml"),
        include_str!("../../../replicas/templates/linear_default.toml"),
        include_str!("../../../replicas/templates/youtrack_default.toml"),
    ];
    for template in templates {
        let line = 1 + template.lines().position(|line| line.contains("qa@acme.local")).unwrap();
        project.write("bad.toml", template.replace("email = \"qa@", "emial = \"qa@"));
        refused(&project, "create a --template bad.toml", 2, &[&format!("bad.toml:{line}:"), "emial"]);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn mcpsystems_templates_load_unchanged() {
    let project = Project::new();
    let files: Vec<_> = std::fs::read_dir(shared("samples/templates")).unwrap().map(|it| it.unwrap().path()).collect();
    assert_eq!(files.len(), 8);
    for file in files {
        let name = file.file_stem().unwrap().to_str().unwrap();
        let made = project.run(&["env", "create", name, "--json", "--template", file.to_str().unwrap()]).success();
        let tools = project.run(&["tools", "--env", name]).success();
        assert_eq!((&*made.stderr, &*tools.stderr), ("", ""));
        for service in made.json()["services"].as_array().unwrap().iter().map(|id| id.as_str().unwrap()) {
            assert!(tools.stdout.contains(&format!("{service}_")), "{name}: {service}");
        }
    }
}
