use std::collections::BTreeMap;

use super::{Page, pages};
use crate::support::Project;

/// The arguments of each `stagehost` in a shell script. Nothing is expanded.
fn invocations(script: &str) -> Vec<Vec<String>> {
    let (mut commands, mut words, mut word) = (Vec::new(), Vec::new(), String::new());
    let script = script.replace("\\\n", " ") + "\n";
    let mut letters = script.chars();
    while let Some(mut letter) = letters.next() {
        if letter == '#' && word.is_empty() {
            letter = letters.find(|it| *it == '\n').unwrap_or('\n');
        }
        if "'\"".contains(letter) {
            word.extend(letters.by_ref().take_while(|it| *it != letter));
        } else if " \n|&;()<>".contains(letter) {
            words.extend((!word.is_empty()).then(|| std::mem::take(&mut word)));
            commands.extend((letter != ' ').then(|| std::mem::take(&mut words)));
        } else {
            word.push(letter);
        }
    }
    let arguments = |words: Vec<String>| {
        let mut after_variables = words.into_iter().skip_while(|word| word.contains('='));
        (after_variables.next()? == "stagehost").then(|| after_variables.collect())
    };
    commands.into_iter().filter_map(arguments).collect()
}

fn scripts(page: &Page) -> Vec<&str> {
    let is_a_synopsis = |span: &str| span.contains(['[', '|']) || span.contains("...");
    let mut scripts: Vec<_> = page.code_spans().filter(|span| !is_a_synopsis(span)).collect();
    for (language, text) in &page.blocks {
        match language.as_str() {
            "sh" => scripts.push(text),
            "console" => scripts.extend(text.lines().filter_map(|line| line.strip_prefix("$ "))),
            "yaml" => scripts.extend(text.lines().filter_map(|line| line.trim().strip_prefix("- run: "))),
            _ => {}
        }
    }
    scripts
}

/// The real parser reads up to `--help`, and then nothing runs. A placeholder may stand where it wants a value.
fn fault(project: &Project, arguments: &[String]) -> Option<String> {
    let output = project.run(&Vec::from_iter(arguments.iter().map(String::as_str).chain(["--help"])));
    let is_a_placeholder = output.stderr.contains("invalid value") || output.stderr.contains("a value is required");
    (output.code != 0 && !is_a_placeholder).then(|| output.stderr.lines().next().unwrap_or_default().to_owned())
}

#[test]
fn every_command_in_the_manual_has_real_subcommands_and_flags() {
    let mut shown = BTreeMap::new();
    for page in pages() {
        shown.extend(scripts(&page).into_iter().flat_map(invocations).map(|it| (it, page.path.clone())));
    }
    assert!(shown.contains_key(&vec!["demo".to_owned()]), "the README's first command was not found");
    let project = Project::new().on_sqlite();
    let faults = shown.iter().filter_map(|(arguments, page)| {
        Some(format!("{}: stagehost {}: {}", page.display(), arguments.join(" "), fault(&project, arguments)?))
    });
    let faults: Vec<_> = faults.collect();
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn a_misspelt_command_or_flag_is_found_wherever_it_stands_in_a_script() {
    let script = "A=$(stagehost token mint)\n\
                  echo '#' | B=1 stagehost call x '{\n}' \\\n --as me  # stagehost nothing\n\
                  stagehost log --by me > file";
    let project = Project::new().on_sqlite();
    let are_faulty: Vec<_> = invocations(script).iter().map(|it| fault(&project, it).is_some()).collect();
    assert_eq!(are_faulty, [true, true, false]);
}
