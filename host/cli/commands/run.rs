use std::convert::Infallible;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use stagehost_runtime::{Host, Resolution, RunStatus};

use crate::output::{Answer, one_line, print, tell};
use crate::project::{Options, finish_automation};

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the latest runs, and all calls in doubt
    List {
        /// cancelled, failed, running, waiting or completed
        #[arg(long, value_parser = parse_status)]
        status: Option<RunStatus>,
        /// How many runs
        #[arg(long, value_name = "N", default_value_t = 1000)]
        limit: usize,
    },
    /// Show a run's status, open slices, facts and events
    Show {
        /// The run's sessionId
        #[arg(value_parser = trimmed)]
        id: String,
    },
    /// Resume a failed run at the job that failed, or send a call in doubt again
    Retry {
        /// A run's id, or the seq of a call in doubt
        #[arg(value_name = "ID|SEQ", value_parser = trimmed)]
        target: String,
    },
    /// End a call in doubt without sending it again. By default, as having taken effect
    Resolve {
        /// The seq of the call, or the id of a run that has just one
        #[arg(value_name = "ID|SEQ", value_parser = trimmed)]
        target: String,
        /// What stands for the call's result
        #[arg(long, value_name = "JSON", default_value = "{}", conflicts_with = "failed")]
        result: String,
        /// It did not take effect, and fails for this reason
        #[arg(long, value_name = "REASON")]
        failed: Option<String>,
    },
    /// End a run where it stands
    Cancel {
        /// The run's sessionId
        #[arg(value_parser = trimmed)]
        id: String,
    },
}

pub fn execute(action: Action, options: &Options) -> Result<Answer> {
    let host = options.open()?;
    let (environment, operator) = (host.environment(), options.actor());
    let is_a_retry = matches!(action, Action::Retry { .. });
    let (target, run) = match action {
        Action::List { status, limit } => return list(&host, status, limit, options.json),
        Action::Show { id } => return show(&environment.show_run(&id)?, options.json).map(|()| Answer::Yes),
        Action::Retry { target } => (target.clone(), environment.retry(operator, &target)?),
        Action::Resolve { target, result, failed } => {
            let result = serde_json::from_str(&result).context("--result is not JSON")?;
            let resolution = failed.map_or(Resolution::Succeeded(result), Resolution::Failed);
            (target.clone(), environment.resolve(operator, &target, resolution)?)
        }
        Action::Cancel { id } => (id.clone(), environment.cancel(operator, &id).map(|()| Some(id))?),
    };
    let Some(run) = run else { return report_call(&host, &target, options.json) };
    finish_automation(&host, Some(&run))?;
    let run = environment.show_run(&run)?;
    show(&run, options.json)?;
    let is_in_doubt = run["openings"].as_array().into_iter().flatten().any(|opening| opening["state"] == "in-doubt");
    Ok(if is_a_retry && (run["status"] == "failed" || is_in_doubt) { Answer::No } else { Answer::Yes })
}

/// Sees an actor's own call to its end, and prints that.
fn report_call(host: &Host, seq: &str, as_json: bool) -> Result<Answer> {
    let ending = host.environment().finish_call(seq.parse()?)?;
    print(if as_json { json!(ending).to_string() } else { super::log::summary(&ending) })?;
    Ok(if ending.status == stagehost_runtime::EntryStatus::Ok { Answer::Yes } else { Answer::No })
}

fn list(host: &Host, status: Option<RunStatus>, limit: usize, as_json: bool) -> Result<Answer> {
    let ((runs, total), doubts) = (host.environment().runs(status, limit)?, host.environment().calls_in_doubt()?);
    if as_json {
        print(json!({ "runs": runs, "total": total, "inDoubt": doubts }))?;
        return Ok(Answer::Yes);
    }
    for run in &runs {
        let line = format!(
            "{}  {:<9}  {}  {}  {}",
            run.started_at,
            run.status,
            run.session_id,
            run.process,
            run.open.join(", ")
        );
        print(one_line(line.trim_end(), 400))?;
    }
    for call in &doubts {
        let place = call.run.as_ref().map(|run| format!(" in run {run}")).unwrap_or_default();
        print(one_line(
            &format!("in doubt: seq {}, {} by {}{place}: {}", call.seq, call.tool, call.actor, call.why),
            400,
        ))?;
    }
    match runs.len() {
        0 if total == 0 => tell("There are no such runs."),
        shown if shown < total => {
            tell(format_args!("These are the latest {shown} of {total}. Raise --limit for more."))
        }
        _ => {}
    }
    Ok(Answer::Yes)
}

fn show(run: &Value, as_json: bool) -> Result<()> {
    if as_json {
        return Ok(print(run)?);
    }
    let text = |value: &Value| one_line(&value.as_str().map_or_else(|| value.to_string(), str::to_owned), 400);
    print(format_args!("Run {} of {} is {}.", text(&run["sessionId"]), text(&run["process"]), text(&run["status"])))?;
    for opening in run["openings"].as_array().into_iter().flatten() {
        let details = ["role", "claimedBy", "deadline", "seq", "reason"].into_iter();
        let details: String = details.filter_map(|key| Some(format!(", {key} {}", text(opening.get(key)?)))).collect();
        print(format_args!("  {}: {}{details}", text(&opening["slice"]), text(&opening["state"])))?;
    }
    print("\nFacts")?;
    for (name, value) in run["facts"].as_object().into_iter().flatten() {
        print(format_args!("  {}: {}", one_line(name, 100), text(value)))?;
    }
    print("\nEvents")?;
    for event in run["events"].as_array().into_iter().flatten() {
        print(format_args!(
            "  {}  {}  from {}",
            text(&event["timestamp"]),
            text(&event["type"]),
            text(&event["source"])
        ))?;
    }
    Ok(())
}

/// As the tools read a `sessionId`.
fn trimmed(text: &str) -> Result<String, Infallible> {
    Ok(text.trim().to_owned())
}

fn parse_status(text: &str) -> Result<RunStatus, &'static str> {
    serde_json::from_value(text.to_lowercase().into())
        .map_err(|_| "give cancelled, failed, running, waiting or completed")
}
