//! What holds for every command.

use serde_json::{Value, json};

use super::assert_fails;
use crate::support::{Output, Project, assert_says, guest};

fn run(project: &Project, words: &str) -> Output {
    project.run(&Vec::from_iter(words.split(' ')))
}

#[test]
fn every_help_has_the_common_options_and_ends_in_examples_of_its_own() {
    let (project, mut paths, mut seen) = (Project::new(), vec![String::new()], Vec::new());
    while let Some(path) = paths.pop() {
        let help = run(&project, &format!("{path}--help")).success().stdout;
        assert_says(&help, &["--project <DIR>", "--database <URL>", "--json", "--env <NAME>", "--actor <NAME>"]);
        let (_, examples) = help.split_once("\nExamples:\n").expect(&path);
        assert_says(&examples.replace('\n', " \n"), &[&format!("\n  stagehost {path}")]);
        let listed = help.split_once("Commands:\n").map_or("", |(_, rest)| rest).lines();
        let names = listed.map_while(|line| line.split_whitespace().next()).filter(|name| *name != "help");
        paths.extend(names.map(|name| format!("{path}{name} ")));
        seen.push(path);
    }
    assert!(seen.contains(&"env import ".to_owned()), "{seen:?}");
}

#[test]
fn with_json_stdout_is_one_json_value() {
    let project = Project::example();
    project.write("notes.wasm", guest("notes"));
    let commands = "check; test; completions bash; connector new weather; connector add notes.wasm; connector list; \
        connector remove notes; env create one --seed 1; env advance one 1h; env freeze one; env thaw one; \
        env disconnect one; env connect one; env faults one; env snapshot one base; env diff one base; \
        env export one -o image; env import two image; env prune one --keep 1; env list; env delete two; \
        record -o recording; replay recording; tenant list; tenant create acme; tenant quota acme --calls 5; \
        tenant usage; tenant policy; deploy --tenant acme; deploy --tenant acme --history; secret list; \
        token list; token create --operator; tenant delete acme; backup -o backup; daemon stop";
    for words in commands.split("; ") {
        let output = run(&project, &format!("{words} --json")).success();
        assert!(output.stdout.lines().count() == 1 && output.json() != Value::Null, "{words}");
    }
}

#[test]
fn a_closed_stdout_is_no_error_and_does_not_turn_a_no_into_a_yes() {
    let project = Project::new();
    project.slice("broken/step", "role: any\ngiven: [nothing-publishes-this]\nthen: done");
    run(&project, "env create one").success();
    let cases = [
        ("--help", 0),
        ("completions zsh", 0),
        ("tools", 0),
        ("env export default", 0),
        ("backup -o -", 0),
        ("record -o -", 0),
        ("check", 1),
        ("call no-such-tool", 1),
        ("daemon status", 1),
    ];
    for (words, code) in cases {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let closed = Output::of(project.command(&Vec::from_iter(words.split(' '))).stdout(writer));
        assert_eq!((closed.code, closed.stderr), (code, run(&project, words).stderr), "{words}");
    }
}

#[test]
fn a_file_is_written_with_its_folder_and_through_a_link() {
    let project = Project::new();
    for (index, words) in ["backup -o", "env export default -o", "record -o", "test --junit"].iter().enumerate() {
        run(&project, &format!("{words} new/{index}/file")).success();
        assert!(project.path(&format!("new/{index}/file")).is_file(), "{words}");
        assert_fails(run(&project, &format!("{words} new/{index}/file/under")), 2, &["under cannot be written"]);
    }
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(project.write("target", "").path("target"), project.path("link")).unwrap();
        run(&project, "env export default -o link").success();
        assert_eq!(project.read("target"), project.read("new/1/file"));
    }
}

#[test]
fn variables_stand_in_for_the_options_that_are_not_given() {
    let (project, elsewhere) = (Project::new().on_sqlite(), Project::new().on_sqlite());
    run(&project, "env create one").success();
    for flags in [&[][..], &["--actor", "bob"]] {
        let mut command = elsewhere.command(&[&["call", "list-todos"], flags].concat());
        command.env("STAGEHOST_PROJECT", project.path("")).env("MCP_PROJECT_ROOT", "missing");
        Output::of(command.envs([("STAGEHOST_ENV", "one"), ("STAGEHOST_ACTOR", "ann")]));
    }
    for actor in ["ann", "bob"] {
        assert_says(&run(&project, &format!("log --env one --by {actor}")).stdout, &["list-todos"]);
    }
}

#[test]
fn a_blank_or_unfilled_variable_counts_as_unset() {
    let project = Project::with_probe(
        "[http]\nallow = [\"https://api.example.com\"]\n[secrets]\nTOKEN = { hosts = [\"https://api.example.com\"] }\n",
    )
    .on_sqlite();
    let ours = ["PROJECT", "ENV", "ACTOR", "DATABASE", "LOG_FORMAT"].map(|name| format!("STAGEHOST_{name}"));
    let call = || project.command(&["call", "probe-variable", r#"{"name": "TOKEN"}"#]);
    assert!(Output::of(call().env("TOKEN", "sesame")).json()["value"].is_string());
    for value in ["", " ", "${user_config.key}"] {
        let output = Output::of(call().envs(ours.iter().map(|name| (name, value))).env("TOKEN", value)).success();
        assert_eq!(output.json()["value"], Value::Null, "{value}");
    }
}

#[test]
fn a_timeout_is_a_duration_or_seconds_and_earlier_names_still_work() {
    let project = Project::new();
    for words in [
        "serve --request-timeout 2M --drain-timeout 0",
        "serve --request-timeout 90",
        "tenant policy --clear",
        "tenant policy --reset",
        "token create --operator --ttl 1h",
    ] {
        run(&project, words).success();
    }
    assert_fails(run(&project, "serve --request-timeout 0"), 2, &["from 1s to 1h"]);
    for flag in ["--connect-timeout", "--wait"] {
        assert_fails(run(&project, &format!("proxy {flag} 2h")), 2, &["from 0s to 1h"]);
    }
}

#[test]
fn init_keeps_to_the_database_the_environment_and_the_actor_that_it_is_given() {
    let project = Project::new();
    let settings = run(&project, "init new --env rehearsal --actor supervisor").success().json();
    let server = &settings["mcpServers"]["supervisor"];
    assert_eq!(settings["mcpServers"].as_object().unwrap().len(), 1);
    assert_eq!(json!(server["args"].as_array().unwrap()[3..]), json!(["--actor", "supervisor", "--env", "rehearsal"]));
    assert_eq!(server["env"]["STAGEHOST_DATABASE"], json!(project.database));
    assert_eq!(project.path("new/.stagehost/environments/default.db").exists(), project.database.is_none());
}

#[test]
fn init_adds_no_example_to_a_project_of_records() {
    let project = Project::new();
    run(&project, "init --records").success();
    assert_says(&run(&project, "init").success().stderr, &["a project already"]);
    assert!(!project.path("skills").exists());
}
