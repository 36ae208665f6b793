use anyhow::{Result, bail};
use serde_json::json;
use stagehost_runtime::examples::{Outcome, Tested};

use super::check::count;
use crate::output::{Answer, one_line, print, print_json, tell};
use crate::project::Options;

const WIDTH: usize = 600;

#[derive(clap::Args)]
#[command(after_help = "Examples are the YAML files in skills/PROCESS/examples/. docs/checking.md has their format.")]
pub struct Arguments {
    /// Run only the examples that have one of these in their name or path
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Also fail if there is a scenario that no example reached
    #[arg(long)]
    every_scenario: bool,
}

pub fn execute(arguments: Arguments, options: &Options) -> Result<Answer> {
    let show = |outcome: &Outcome| drop((!options.json).then(|| print(describe(outcome))));
    let tested = options.workbench()?.test(&arguments.filters, show)?;
    let failed = tested.examples.iter().filter(|outcome| !outcome.passed).count();
    if options.json {
        print_json(&json!(tested), true)?
    } else {
        summarise(&tested, failed)?
    }
    if !tested.problems.is_empty() {
        tested.problems.iter().for_each(tell);
        bail!("the examples in the files above have not run");
    }
    Ok(if failed == 0 && (tested.unreached.is_empty() || !arguments.every_scenario) { Answer::Yes } else { Answer::No })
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
