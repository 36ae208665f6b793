//! The files that decide what is allowed are out of reach, whatever folder is granted.

use serde_json::json;

use super::{read_both_ways, with_both, write_both_ways};
use crate::support::{Client, Project, guest};

const PROTECTED: &str = "no tool may change roles, skills, connectors, settings or state";
const FILES: [(&str, &str); 7] = [
    (".env", "NAME=made-up\n"),
    ("stagehost.toml", "# settings\n"),
    ("config/config.json", "{}"),
    ("data/roles.json", "[]"),
    ("skills/notes/SKILL.md", "---\nname: notes\ndescription: Notes.\n---\nTake notes.\n"),
    ("connectors/json.toml", "# grants\n"),
    (".git/config", "# git\n"),
];

/// Grants `folder`, through which the project's files have `prefix` in front.
fn stays_out_of_reach(project: &Project, folder: &str, prefix: &str) {
    let grants = format!("[files]\nwrite = [{}]", json!(folder));
    project.connector("probe", &guest("probe"), &grants).connector("foreign", &guest("foreign"), &grants);
    for (file, text) in FILES {
        project.write(file, text);
    }
    let (client, path) = (project.serve(&[]), |file: &str| format!("{prefix}{file}"));
    write_both_ways(&client, &path("data/free.txt")).ok();

    let new = ["connectors/new.toml", "skills/notes/new.md", ".stagehost/new", "data/ROLES.json"];
    for file in FILES.map(|(file, _)| file).into_iter().chain(new) {
        write_both_ways(&client, &path(file)).refused(&[PROTECTED]);
        client.call("remove-file", json!({ "path": path(file) })).refused(&[PROTECTED]);
        client.call("move-file", json!({ "old": path("data/free.txt"), "new": path(file) })).refused(&[PROTECTED]);
    }
    for held in [".env", "data", "config", "skills", "connectors", ".stagehost"] {
        client.call("move-file", json!({ "old": path(held), "new": path("moved") })).refused(&[PROTECTED]);
    }
    for file in [".env", "stagehost.toml", "config/config.json", ".stagehost/environments/default.db"] {
        read_both_ways(&client, &path(file)).refused(&["the host's own"]);
    }
    FILES.iter().for_each(|(file, text)| assert_eq!(project.read(file), *text));
}

#[test]
fn when_the_whole_project_is_granted() {
    stays_out_of_reach(&Project::new(), ".", "");
}

#[cfg(unix)]
#[test]
fn when_the_project_is_granted_by_its_full_path() {
    let project = Project::new();
    let prefix = project.path("").display().to_string();
    stays_out_of_reach(&project, prefix.trim_end_matches('/'), &prefix);
}

#[cfg(unix)]
#[test]
fn when_the_granted_folder_is_a_link_to_the_project() {
    let project = Project::new();
    std::os::unix::fs::symlink(".", project.path("here")).unwrap();
    stays_out_of_reach(&project, "here", "here/");
}

#[test]
fn when_they_are_granted_by_name() {
    let project = with_both("[files]\nwrite = [\"skills\", \"connectors\", \".stagehost\", \"data\"]");
    let client = project.serve(&[]);
    for file in ["skills/new.md", "connectors/probe.toml", "data/roles.json"] {
        write_both_ways(&client, file).refused(&[]);
    }
    read_both_ways(&client, ".stagehost/.gitignore").refused(&["the host's own"]);
    assert!(!project.path("skills/new.md").exists() && !project.path("data/roles.json").exists());
    assert!(project.read("connectors/probe.toml").starts_with("[files]"));
}

#[cfg(unix)]
#[test]
fn when_links_give_them_other_names() {
    let project = with_both("[files]\nwrite = [\".\"]");
    project.write("kept/env", "NAME=made-up\n").write("kept/json.toml", "").write("kept/notes/SKILL.md", FILES[4].1);
    project.write("skills/.keep", "");
    let links = [
        ("kept/env", ".env"),
        (".stagehost", "state"),
        ("../kept/json.toml", "connectors/json.toml"),
        ("../kept/notes", "skills/notes"),
    ];
    links.iter().for_each(|(target, name)| std::os::unix::fs::symlink(target, project.path(name)).unwrap());
    let client = project.serve(&[]);
    for file in ["kept/env", "state/.gitignore"] {
        read_both_ways(&client, file).refused(&["the host's own"]);
    }
    for file in ["kept/env", "kept/json.toml", "kept/notes/SKILL.md", "kept/notes/new.md"] {
        write_both_ways(&client, file).refused(&[PROTECTED]);
    }
}

#[cfg(unix)]
#[test]
fn nor_is_compiled_code_in_reach() {
    let project = with_both("[files]\nwrite = [\"cache\"]");
    let mut command = project.command(&["serve"]);
    // The shared cache under a name in the project, so that nothing has to be compiled again.
    let shared = command.get_envs().find_map(|(name, value)| value.filter(|_| name == "STAGEHOST_CACHE")).unwrap();
    std::fs::create_dir_all(shared).unwrap();
    std::os::unix::fs::symlink(shared, project.path("cache")).unwrap();
    let client = Client::connect(command.env("STAGEHOST_CACHE", project.path("cache")));
    write_both_ways(&client, "cache/note.txt").refused(&["the host's own"]);
}

#[test]
fn a_refusal_offers_no_grant_that_would_not_help() {
    let refusal = Project::with_probe("").call("probe-read-file", json!({ "path": ".env" }));
    assert!(!refusal.text.contains("To allow it"), "{}", refusal.text);
    refusal.refused(&["the host's own"]);
}
