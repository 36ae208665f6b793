use std::process::Command;

use crate::support::{Output, Project};

/// What the completion offers for the last word of `line`.
fn offered_in_bash(project: &Project, line: &str) -> Vec<String> {
    let ask = r#"source completions; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        read -ra how <<<"$(complete -p stagehost)"; "${how[-2]}" stagehost "${@: -1}" "${@: -2:1}"
        printf '%s\n' "${COMPREPLY[@]}""#;
    let mut bash = Command::new("bash");
    bash.current_dir(project.path("")).args(["--norc", "-c", ask, "bash"]).args(line.split(' '));
    Output::of(&mut bash).success().stdout.split_whitespace().map(String::from).collect()
}

#[test]
#[ignore = "needs bash"]
fn bash_completes_commands_options_and_values_and_nothing_that_is_hidden() {
    let project = Project::new();
    project.write("completions", project.run(&["completions", "Bash"]).success().stdout);
    for (line, offered) in [
        ("stagehost re", &["record", "replay", "restore"][..]),
        ("stagehost env sn", &["snapshot"]),
        ("stagehost env create one --te", &["--template", "--tenant"]),
        ("stagehost connector new weather --lang ", &["rust", "python", "js"]),
        ("stagehost tenant c", &["create"]),
        ("stagehost tenant policy --r", &[]),
    ] {
        assert_eq!(offered_in_bash(&project, line), offered, "{line}");
    }
}
