//! Making, listing and deleting.

use super::*;

#[test]
fn an_environment_is_made_listed_used_and_deleted() {
    let project = with_ledger(BOOKS, "");
    let made = env(&project, "create Trial --template company.toml --json").json();
    let expected = json!({
        "name": "trial", "kind": "environment", "services": ["ledger"], "live": {}, "seq": 1,
        "isFrozen": false, "isIsolated": false, "origin": "company.toml", "clock": null,
    });
    assert_eq!(made, expected);
    assert_says(&env(&project, "create bare").stdout, &["bare", "no services"]);
    assert_eq!(names(&project), ["bare", "default", "trial"]);

    add_entry(&project, "TRIAL", "lunch");
    assert_eq!(entries(&project, "trial"), ["opening", "rent", "lunch"]);
    assert_eq!(entries(&project, "default"), ["opening", "rent"]);
    call(&project, "bare", "ledger_list_entries", json!({})).refused(&["not offered"]);

    assert_eq!(env(&project, "delete trial --json").json(), json!({ "deleted": "trial" }));
    assert_eq!(names(&project), ["bare", "default"]);
    env(&project, "create trial --template company.toml");
    assert_eq!(entries(&project, "trial"), ["opening", "rent"]);
}

#[test]
fn every_command_has_one_json_value_for_programs() {
    let project = Project::new();
    let field = |words: &str, name: &str| env(&project, &format!("{words} --json")).json()[name].take();
    assert_eq!(field("create a --seed 7", "clock")["seed"], 7);
    assert_eq!(field("advance a 1s", "clock")["now"], 1_767_225_601_000_i64);
    assert_eq!([field("freeze a", "isFrozen"), field("thaw a", "isFrozen")], [true, false]);
    assert_eq!([field("disconnect a", "isIsolated"), field("connect a", "isIsolated")], [true, false]);
    assert_eq!(field("snapshot a s", "kind"), "snapshot");
    assert_eq!(field("diff a s", "differ"), false);
    assert_eq!(field("export s -o s.image", "file"), "s.image");
    assert_eq!(field("import b s.image", "origin"), "s.image");
}

#[test]
fn a_name_cannot_leave_the_state_folder_or_be_taken_twice() {
    let project = Project::new();
    for name in ["../outside", "a/b", "a\\b", ".hidden", "", "käse", "(new)", &"a".repeat(64)] {
        for words in [format!("create {name}"), format!("snapshot default {name}"), format!("delete {name}")] {
            refused(&project, &words, 2, &["cannot be the name", "63"]);
        }
    }
    env(&project, "create v1.db");
    env(&project, "create v1");
    env(&project, "snapshot v1 kept");
    refused(&project, "create V1", 2, &["an environment \"v1\" already", "env delete v1"]);
    refused(&project, "create kept", 2, &["a snapshot \"kept\" already"]);
    refused(&project, "snapshot v1 kept", 2, &["already"]);
    refused(&project, "snapshot v1 default", 2, &["already"]);
    env(&project, "delete v1");
    assert_eq!(names(&project), ["default", "v1.db", "kept"]);
}

#[test]
fn an_unknown_environment_is_bad_usage_everywhere_and_is_not_made_by_naming_it() {
    let project = Project::new();
    env(&project, "create staging");
    let uses = ["delete X", "freeze X", "thaw X", "connect X", "snapshot X s", "diff staging X", "advance X 1h"];
    for words in uses.into_iter().chain(["export X -o out", "create copy --from X"]) {
        refused(&project, &words.replace('X', "stagign"), 2, &["no environment \"stagign\"", "staging"]);
    }
    for command in ["tools", "log", "serve"] {
        assert_eq!(project.run(&[command, "--env", "stagign"]).code, 2);
    }
    assert_eq!(names(&project), ["default", "staging"]);
    assert!(!project.path("out").exists());
}

#[test]
fn options_that_do_not_go_together_are_refused() {
    let project = Project::new();
    refused(&project, "create a --from default --template github_default", 2, &["--from", "--template"]);
    refused(&project, "create a --at 1", 2, &["--from"]);
    refused(&project, "create a --seed many", 2, &["--seed"]);
}

#[test]
fn an_environment_that_is_being_served_is_not_deleted() {
    let project = with_ledger(BOOKS, "").on_sqlite();
    let server = project.serve(&[]);
    server.call("ledger_add_entry", json!({ "text": "lunch" })).ok();
    refused(&project, "delete default", 1, &["in use"]);
    assert_eq!(entries(&project, "default").len(), 3);
    server.kill();
    env(&project, "delete default");
    assert_eq!(entries(&project, "default"), ["opening", "rent"]);
}

#[test]
fn of_several_processes_that_make_one_name_exactly_one_succeeds() {
    let project = Project::new();
    let codes: Vec<i32> = std::thread::scope(|scope| {
        let threads = [(); 5].map(|()| scope.spawn(|| try_env(&project, "create one --template gitlab_default").code));
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert_eq!(codes.iter().filter(|code| **code == 0).count(), 1, "{codes:?}");
    assert_eq!(call(&project, "one", "gitlab_get_project", json!({ "project": "acme/product" })).result()["id"], 1);
}

#[test]
fn a_kill_while_an_environment_is_made_leaves_all_of_it_or_nothing() {
    let many: String = (0..200).map(|number| format!("{{ text = \"{number}\" }},")).collect();
    let project = with_ledger(&BOOKS.replace("[{", &format!("[{many} {{")), "").on_sqlite();
    let unfinished = || std::fs::read_dir(project.path(".stagehost/unfinished")).map_or(0, Iterator::count);
    env(&project, "create whole --template company.toml");
    let whole = image(&project, "whole");

    for delay in [0, 2, 8, 30] {
        let left = unfinished();
        let mut command = project.command(&["env", "create", "cut", "--template", "company.toml"]);
        let mut maker = command.stdout(std::process::Stdio::null()).spawn().unwrap();
        while unfinished() == left && maker.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
        // Each kill lands at another stage of the writing.
        std::thread::sleep(std::time::Duration::from_millis(delay));
        maker.kill().unwrap();
        maker.wait().unwrap();
        if !names(&project).contains(&"cut".to_owned()) {
            env(&project, "create cut --template company.toml");
        }
        assert!(image(&project, "cut") == whole);
        env(&project, "delete cut");
    }
}
