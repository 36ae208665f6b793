use anyhow::{Result, bail};
use serde_json::json;
use stagehost_runtime::check::Checked;

use crate::output::{Answer, count, print, tell};
use crate::project::Options;

#[derive(clap::Args)]
pub struct Arguments {
    /// Draw each process as a Mermaid flowchart. Findings then go to stderr
    #[arg(long)]
    graph: bool,
}

pub fn execute(arguments: Arguments, options: &Options) -> Result<Answer> {
    let Checked { graphs, report } = options.workbench()?.check()?;
    if arguments.graph && graphs.is_empty() && report.findings.is_empty() {
        bail!("there is no process to draw. Each is a folder in skills/, and `stagehost init` makes one.");
    }
    if options.json {
        let processes: Vec<&str> = graphs.iter().map(|graph| graph.process.as_str()).collect();
        let mut answer = json!({ "processes": processes, "findings": report.findings, "notes": report.notes });
        if arguments.graph {
            let drawn = graphs.iter().map(|graph| {
                json!({ "process": graph.process, "nodes": graph.nodes, "edges": graph.edges, "mermaid": graph.to_mermaid() })
            });
            answer["graphs"] = drawn.collect();
        }
        print(answer)?;
    } else {
        let findings = report.findings.iter().map(|finding| finding.problem.to_string());
        let summary = format!("{} in {}.", count(report.findings.len(), "finding"), count(graphs.len(), "process"));
        let lines = findings.chain(report.notes.iter().map(ToString::to_string)).chain([summary]).collect::<Vec<_>>();
        if arguments.graph {
            graphs.iter().try_for_each(|graph| print(format_args!("```mermaid\n{}\n```\n", graph.to_mermaid())))?;
            lines.iter().for_each(tell);
        } else {
            lines.iter().try_for_each(print)?;
        }
    }
    Ok(if report.findings.is_empty() { Answer::Yes } else { Answer::No })
}
