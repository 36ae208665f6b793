use std::path::Path;

use super::assert_bad_input;
use crate::support::{Project, assert_says};

#[test]
fn each_language_gets_a_named_project_and_steps_that_end_in_a_call() {
    for (language, tools) in [("rust", "src/lib.rs"), ("Python", "src/tools.py"), ("javascript", "src/tools.js")] {
        let project = Project::new();
        let made = project.run(&["connector", "new", "weather", "--lang", language, "--json"]).success().json();
        let files: Vec<String> = serde_json::from_value(made["files"].clone()).unwrap();
        for wanted in [tools, "README.md", "weather.toml", ".gitignore"] {
            assert!(files.iter().any(|file| file == wanted), "{wanted} is not in {files:?}");
        }
        for file in &files {
            assert!(!project.read(&format!("weather/{file}")).contains("my-connector"), "{file}");
        }
        let steps = made["next"].as_array().unwrap();
        assert_eq!(steps[0], "cd weather");
        assert_eq!(steps[steps.len() - 2], "stagehost connector add weather.wasm --grant --project ..");
        assert_eq!(steps[steps.len() - 1], r#"stagehost call greet '{"name": "Ada"}' --project .."#);
    }
}

#[test]
fn the_vendored_sdk_inherits_nothing_from_this_repository() {
    let project = Project::new();
    project.run(&["connector", "new", "weather", "--lang", "rust"]).success();
    let manifest = project.read("weather/stagehost/guests/sdk/Cargo.toml");
    assert!(!manifest.contains("workspace"), "{manifest}");
    assert_says(&manifest, &["edition = \"2024\"", "wit-bindgen = { version = "]);
    let wit = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("wit/stagehost.wit")).unwrap();
    assert_eq!(project.read("weather/stagehost/wit/stagehost.wit"), wit);
}

#[test]
fn nothing_is_overwritten() {
    let project = Project::new();
    project.write("weather/README.md", "mine").write("file", "mine too");
    assert_bad_input(&project.run(&["connector", "new", "weather"]), &["weather is there already", "--dir"]);
    assert_bad_input(&project.run(&["connector", "new", "file"]), &["file is there already"]);
    assert_eq!((project.read("weather/README.md"), project.read("file")), ("mine".into(), "mine too".into()));
    assert_eq!(std::fs::read_dir(project.path("weather")).unwrap().count(), 1);
}

#[test]
fn an_empty_folder_will_do_and_its_name_is_quoted_in_the_steps() {
    let project = Project::new();
    std::fs::create_dir(project.path("Ada's tools")).unwrap();
    let output = project.run(&["connector", "new", "weather", "--dir", "Ada's tools"]).success();
    assert_says(&output.stdout, &[r"cd 'Ada'\''s tools'", "cargo build-wasm"]);
    assert!(project.path("Ada's tools/weather.toml").is_file());
}

#[test]
fn a_name_that_would_break_the_project_makes_nothing() {
    let project = Project::new();
    for name in ["", "a/b", "..", "a b", "a\"b", "a.b", "-a", "wätter", "Cargo", "pyproject", &"a".repeat(300)] {
        assert_bad_input(&project.run(&["connector", "new", "--", name]), &["name"]);
    }
    assert_bad_input(&project.run(&["connector", "new", "a", "--lang", "go"]), &["rust, python, js"]);
    assert_eq!(std::fs::read_dir(project.path("")).unwrap().count(), 0);
}
