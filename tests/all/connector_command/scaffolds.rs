//! Follows the steps that `connector new` prints, with each language's real tools.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use super::*;
use crate::support::{Answer, Client, Mock};

const TOKEN: &str = "made-up-token-4711";

#[test]
#[ignore = "needs crates.io"]
fn the_rust_scaffold_works_even_inside_another_workspace() {
    let project = Project::new();
    project.write("Cargo.toml", "[workspace]\nmembers = []\n");
    let steps = start(&project, "rust");
    follow(&project, "rust", &steps);
    check_the_examples(&project, &api(&project));
}

#[test]
#[ignore = "needs python3 and PyPI"]
fn the_python_scaffold_works() {
    let project = Project::new();
    let steps = start(&project, "python");
    project.write("shop/src/extra_tools.py", include_str!("extra_tools.py"));
    project.write("shop/src/tools.py", project.read("shop/src/tools.py") + "import extra_tools\n");
    follow(&project, "python", &steps);
    check_the_helpers(&project);
}

#[test]
#[ignore = "needs node and npm"]
fn the_javascript_scaffold_works() {
    let project = Project::new();
    let steps = start(&project, "js");
    project.write("shop/src/extra_tools.js", include_str!("extra_tools.js"));
    project.write("shop/src/tools.js", project.read("shop/src/tools.js") + "import \"./extra_tools.js\";\n");
    follow(&project, "js", &steps);
    check_the_helpers(&project);
}

fn start(project: &Project, language: &str) -> Vec<String> {
    let mut made = project.run(&["connector", "new", "shop", "--lang", language, "--json"]).success().json();
    serde_json::from_value(made["next"].take()).unwrap()
}

/// Runs the steps in a shell, and leaves the component as `scaffold_LANGUAGE.wasm` for the benchmarks.
fn follow(project: &Project, language: &str, steps: &[String]) {
    let (kept, stagehost) = (Path::new(env!("CARGO_TARGET_TMPDIR")), project.command(&[]));
    let mut path: Vec<PathBuf> = std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect();
    path.insert(0, Path::new(stagehost.get_program()).parent().unwrap().into());
    let mut shell = Command::new("sh");
    shell.args(["-ec", &steps.join("\n")]).current_dir(project.path(""));
    shell.envs(stagehost.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.env("PATH", std::env::join_paths(path).unwrap()).env("CARGO_TARGET_DIR", kept.join("scaffold-target"));
    // A variable of the build must not be one of the component.
    let output = Output::of(shell.env("EXAMPLE_API_URL", "http://frozen.invalid")).success();
    assert_says(&output.stdout, &["Added shop", "Hello, Ada!"]);
    assert_says(
        &(output.stdout + &output.stderr),
        &[match language {
            "rust" => "2 passed",
            "python" => "Ran 3 tests",
            _ => "pass 3",
        }],
    );
    std::fs::copy(project.path("shop/shop.wasm"), kept.join(format!("scaffold_{language}.wasm"))).unwrap();
}

fn api(project: &Project) -> Mock {
    let api = Mock::start(|request| match request.path.as_str() {
        "/items/1" => Answer::json(200, json!({ "title": "Kühlschrank" })),
        _ => Answer::text(404, ""),
    });
    project.write(".env", format!("EXAMPLE_API_URL={}\nEXAMPLE_API_TOKEN={TOKEN}\n", api.url("")));
    api
}

fn input_schema(client: &Client, tool: &str) -> Value {
    client.tools().into_iter().find(|it| it["name"] == tool).unwrap()["inputSchema"].take()
}

fn check_the_examples(project: &Project, api: &Mock) -> Client {
    let client = project.serve(&[]);
    let name = json!({ "name": { "type": "string", "description": "Who to greet." } });
    assert_eq!(input_schema(&client, "greet"), json!({ "type": "object", "properties": name, "required": ["name"] }));
    assert_eq!(client.call("greet", json!({ "name": "Zoë 😀", "x": 1 })).ok(), json!({ "greeting": "Hello, Zoë 😀!" }));
    client.call("greet", json!({ "name": " " })).refused(&["blank"]);
    client.call("greet", json!({})).refused(&["name"]);
    client.call("greet", json!({ "name": null })).refused(&["name"]);
    for visits in 1..=2 {
        assert_eq!(client.call("count-visit", json!({ "page": "home" })).ok(), json!({ "visits": visits }));
    }
    assert_eq!(client.call("get-item", json!({ "number": "1" })).ok(), json!({ "title": "Kühlschrank" }));
    assert_eq!(api.received()[0].header("authorization"), Some(&*format!("Bearer {TOKEN}")));
    client.call("get-item", json!({ "number": 2 })).refused(&["404"]);
    client
}

fn check_the_helpers(project: &Project) {
    let grants = project.read("connectors/shop.toml") + "[files]\nread = [\"data\"]\nwrite = [\"out\"]\n";
    project.write("connectors/shop.toml", grants).write("data/note.txt", "Grüße");
    let api = api(project);
    let client = check_the_examples(project, &api);

    let schema = input_schema(&client, "echo");
    assert_eq!(schema["required"], json!(["place"]));
    assert_eq!(schema["properties"]["place"]["required"], json!(["city"]));
    assert_eq!(schema["properties"]["tags"], json!({ "type": "array", "items": { "type": "string" } }));
    assert_eq!(schema["properties"]["speed"]["enum"], json!(["slow", "fast"]));
    let echoed = client.call("echo", json!({ "place": { "city": "Köln" }, "speed": null })).ok();
    assert_eq!(echoed, json!({ "place": { "city": "Köln" }, "tags": null, "speed": "slow" }));

    let before = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() as f64;
    let [first, second] = [(); 2].map(|()| client.call("use-host", json!({})).ok());
    let expected = json!({
        "scan": [["a/2", { "key": "a/2" }], ["a/1", { "key": "a/1" }]],
        "entries": [{ "name": "note.txt", "kind": "file" }],
        "isMissing": true,
        "actor": "owner",
        "contentType": "application/json",
        "ungranted": "unseen",
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&first[key], value, "{key}");
    }
    assert!(first["token"].is_string() && !first.to_string().contains(TOKEN));
    assert!(first["random"] != second["random"] && first["seconds"].as_f64().unwrap() >= before, "{first} {second}");
    assert_eq!(project.read("out/copy.txt"), "Grüße");
    assert!(!project.path("out/gone.txt").exists());
    let posted = api.received().pop().unwrap();
    assert_eq!(posted.header("content-type"), Some("application/json"));
    assert_eq!(serde_json::from_str::<Value>(&posted.body).unwrap(), json!({ "city": "Köln" }));
    client.wait_for_stderr("a word for the operator");

    let fail = |how: &str| client.call("fail", json!({ "how": how }));
    fail("file").refused(&["private", "[files]"]);
    fail("call").refused(&["job"]);
    fail("bug").refused(&["TypeError: a bug"]);
    assert_eq!(fail("body").refused(&[]), json!({ "wait": 1 }));
}
