//! Both formats of a process, with all that `stagehost check` does with one.

use stagehost_process::check::{Graph, Surroundings, check};
use stagehost_process::{Problem, Process, Severity, SourceFile, example, load_folder};
use stagehost_runtime::decode_text;

/// A form feed starts each file, and its first line is its path.
pub fn skills(input: &[u8]) {
    let Ok(text) = decode_text(input) else { return };
    let files = text.split('\x0c').filter_map(|file| file.split_once('\n'));
    let files = std::collections::BTreeMap::from_iter(files);
    let (examples, files): (Vec<_>, Vec<_>) = files.into_iter().partition(|(path, _)| path.ends_with(".yaml"));
    for (path, text) in examples {
        let problems = example::read(path, text).err().unwrap_or_default();
        problems.iter().for_each(|problem| is_placed(problem, &[(path, text)]));
    }
    load(&files);
}

pub fn model(input: &[u8]) {
    if let Ok(text) = decode_text(input) {
        load(&[("shop.json", &text)]);
    }
}

/// Loads and checks it.
pub fn load(files: &[(&str, &str)]) -> Option<Process> {
    let sources = Vec::from_iter(files.iter().map(|&(path, text)| SourceFile { path: path.into(), text: text.into() }));
    let loaded = load_folder("shop", &sources);
    loaded.problems.iter().for_each(|problem| is_placed(problem, files));
    let process = loaded.process?;
    assert!(loaded.problems.iter().all(|problem| problem.severity == Severity::Warning));
    for finding in check(&process, &sources, &Surroundings::default()).findings {
        is_placed(&finding.problem, files);
    }
    Graph::of(&process).to_mermaid();
    for fact in process.slices.iter().flat_map(|slice| &slice.facts) {
        fact.schema();
        let _ = fact.accept(&"1".into());
    }
    Some(process)
}

/// A problem names a line that is there, a cause and a fix.
#[track_caller]
pub fn is_placed(problem: &Problem, files: &[(&str, &str)]) {
    let lines = files.iter().find(|(path, _)| *path == problem.file).map_or(0, |(_, text)| text.lines().count());
    assert!((1..=lines + 1).contains(&problem.line), "the file has {lines} lines: {problem}");
    assert!(!problem.message.is_empty() && !problem.fix.is_empty(), "{problem}");
}
