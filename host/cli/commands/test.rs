use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, bail};
use serde_json::json;
use stagehost_runtime::examples::{Outcome, Tested};

use super::replay::junit::{self, Case};
use crate::output::{Answer, count, one_line, print, tell};
use crate::progress::{Measure, Task};
use crate::project::Options;

const WIDTH: usize = 600;

#[derive(clap::Args)]
pub struct Arguments {
    /// Run only the examples that have one of these in their name or path
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Also fail if there is a scenario that no example reached
    #[arg(long)]
    every_scenario: bool,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

pub fn execute(arguments: Arguments, options: &Options) -> Result<Answer> {
    let (mut cases, mut began) = (Vec::new(), Instant::now());
    let task = Task::measured("Running the examples", Measure::Items);
    let tested = options.workbench()?.test(&arguments.filters, |outcome| {
        let (seconds, report) =
            (std::mem::replace(&mut began, Instant::now()).elapsed().as_secs_f64(), describe(outcome));
        drop((!options.json).then(|| print(&report)));
        task.advance(1);
        let (suite, name) = (outcome.process.clone(), outcome.name.clone());
        cases.push(Case { suite, name, seconds, failure: (!outcome.passed).then_some(report), error: None });
    })?;
    drop(task);
    if let Some(path) = &arguments.junit {
        cases.extend(beside_the_examples(&tested, arguments.every_scenario));
        junit::write(path, "stagehost test", &cases)?;
    }
    let failed = tested.examples.iter().filter(|outcome| !outcome.passed).count();
    if options.json {
        print(json!(tested))?
    } else {
        summarise(&tested, failed)?
    }
    if !tested.problems.is_empty() {
        tested.problems.iter().for_each(tell);
        bail!("the examples in the files above have not run");
    }
    Ok(if failed == 0 && (tested.unreached.is_empty() || !arguments.every_scenario) { Answer::Yes } else { Answer::No })
}

/// The other reasons for the command to fail.
fn beside_the_examples(tested: &Tested, wants_every_scenario: bool) -> impl Iterator<Item = Case> {
    let unread = tested.problems.iter().map(|problem| Case {
        suite: "files of examples".into(),
        name: format!("{}:{}", problem.file, problem.line),
        error: Some(problem.to_string()),
        ..Case::default()
    });
    let unreached = tested.unreached.iter().filter(move |_| wants_every_scenario).map(|it| Case {
        suite: "scenarios".into(),
        name: format!("{}/{}, {}", it.process, it.slice, it.scenario),
        failure: Some(format!("{}:{}: no example reached it.", it.file, it.line)),
        ..Case::default()
    });
    unread.chain(unreached)
}

fn describe(outcome: &Outcome) -> String {
    let verdict = if outcome.passed { "ok    " } else { "FAILED" };
    let failures = outcome.failures.iter().flat_map(|failure| {
        [
            format!("  {}:{}: {}", outcome.file, failure.line, failure.what),
            format!("    expected: {}", failure.expected),
            format!("    got:      {}", failure.got),
        ]
    });
    let lines = [format!("{verdict} {}: {}", outcome.process, outcome.name)].into_iter().chain(failures);
    lines.map(|line| one_line(&line, WIDTH)).collect::<Vec<_>>().join("\n")
}

fn summarise(tested: &Tested, failed: usize) -> Result<()> {
    if !tested.unreached.is_empty() {
        print(format_args!("\nNo example reached {}:", count(tested.unreached.len(), "scenario")))?;
    }
    for it in &tested.unreached {
        print(one_line(&format!("  {}:{}: {}, {}", it.file, it.line, it.slice, it.scenario), WIDTH))?;
    }
    Ok(match tested.examples.len() {
        0 if tested.problems.is_empty() => {
            print("\nThere are no examples. Put some in skills/PROCESS/examples/NAME.yaml.")
        }
        all => print(format_args!("\n{} passed, {failed} failed.", all - failed)),
    }?)
}
