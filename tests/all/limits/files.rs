//! The sizes and names of a project's files.

use super::{assert_fails, numbered, sparse};
use crate::sandbox::assembled;
use crate::support::{Project, assert_says};

#[test]
fn a_file_that_is_too_large_is_reported_by_name_and_the_rest_loads() {
    let project = Project::new();
    project.slice("fine/go", "role: any");
    sparse(&project, "skills/large/go/SKILL.md", (4 << 20) + 1);
    sparse(&project, "connectors/large.wasm", (128 << 20) + 1);
    for name in ["a", "b", "c", "d", "e"] {
        project.write(&format!("skills/long/go/{name}.md"), "x".repeat(4 << 20));
    }
    let doubling: String = (1..=11).map(|number| format!("V{number}=$V{0}$V{0}\n", number - 1)).collect();
    let output = project.write(".env", format!("V0={}\n{doubling}", "x".repeat(1_000))).run(&["tools"]).success();
    let faults = [
        "large/go/SKILL.md:1: error: it is larger than 4 MiB",
        "large.wasm:1: error: it is larger than 128 MiB",
        "e.md:1: error: with this file, the process has more than 16 MiB",
        ".env:12: error",
        "the value is over 1 MiB",
    ];
    assert_says(&output.stderr, &faults);
    assert_says(&output.stdout, &["fine--go"]);
}

#[test]
fn grants_and_exports_that_are_too_large_are_not_taken() {
    let project = Project::new();
    sparse(project.write("new.wasm", assembled::returning(1, &["one"])), "new.toml", (1 << 20) + 1);
    assert_fails(&project, &["connector", "add", "new.wasm", "--grant"], &["new.toml", "1 MiB"]);
    sparse(&project, "export.json", (128 << 20) + 1);
    assert_fails(&project, &["env", "import", "old", "export.json"], &["export.json", "128 MiB"]);
}

#[test]
fn skills_are_looked_for_six_levels_down() {
    let project = Project::new();
    project.slice("shop/a/b/c/near", "role: any").slice("shop/a/b/c/d/far", "role: any");
    let tools = project.run(&["tools"]).success().stdout;
    assert!(tools.contains("shop--near") && !tools.contains("shop--far"), "{tools}");
}

#[test]
fn a_name_that_is_too_long_is_refused_with_its_limit() {
    let (project, name) = (Project::new(), |length| "n".repeat(length));
    assert_fails(&project, &["call", "list-todos", "--actor", &name(129)], &["128 bytes"]);
    assert_fails(&project, &["tenant", "create", &name(64)], &["63 letters"]);
    project.write("long.toml", format!("[[services]]\ninstance_id = '{}'\nplugin = 'jira'", name(64)));
    assert_fails(&project, &["env", "create", "a", "--template", "long.toml"], &["long.toml:2", "62 more"]);
    project.write("faults.toml", format!("[[faults]]\nfault = 'timeout'\ntool = '{}'", name(257)));
    assert_fails(&project, &["env", "faults", "default", "faults.toml"], &["256 bytes"]);
    assert_fails(project.write(&format!("connectors/{}.wasm", name(101)), ""), &["check"], &["100 bytes"]);
    project.write("stagehost.toml", format!("servers.{}.command = 'a'", name(65)));
    assert_fails(&project, &["tools"], &["stagehost.toml:1", "64 bytes"]);
}

#[test]
fn a_template_has_up_to_64_services() {
    let project = Project::new();
    project.write("many.toml", format!("services = [{}]", numbered(65, "{ instance_id = 's#', plugin = 'jira' }")));
    assert_fails(&project, &["env", "create", "a", "--template", "many.toml"], &["1 to 64"]);
}

#[test]
fn a_component_with_too_many_tools_or_too_much_time_is_not_served() {
    let (project, tool) = (
        Project::new(),
        |name: String, about: String| serde_json::json!({ "name": name, "description": about, "effect": "read", "inputSchema": { "type": "object" } }),
    );
    let many = (0..1_001).map(|number| tool(format!("t{number}"), String::new())).collect();
    project.connector("many", &assembled::listing(many), "");
    project.connector("patient", &assembled::returning(1, &["one"]), "limits.time = '61m'");
    let wordy = serde_json::json!([tool("wordy".into(), "x".repeat(4 << 20))]);
    project.connector("wordy", &assembled::listing(wordy), "");
    let faults = ["many.wasm:1: error: it has over 1000 tools", "wordy.wasm:1: error: it has", "4 MiB", "1ms to 1h"];
    assert_fails(&project, &["check"], &faults);
}
