use anyhow::Result;
use serde_json::json;
use stagehost_runtime::{Entry, Filter, timestamp};

use crate::output::{Answer, one_line, print};
use crate::project::Options;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only entries after this one
    #[arg(long, value_name = "SEQ", default_value_t = 0, hide_default_value = true)]
    after: u64,
    /// Only this actor's
    #[arg(long, value_name = "ACTOR")]
    by: Option<String>,
    /// Only this run's
    #[arg(long, value_name = "ID")]
    run: Option<String>,
}

pub fn execute(arguments: Arguments, options: &Options) -> Result<Answer> {
    let host = options.open()?;
    let actor = arguments.by.map(|name| name.trim().to_lowercase());
    let run = arguments.run.map(|id| id.trim().to_owned());
    let mut filter = Filter { after: arguments.after, actor, run, limit: 256 };
    loop {
        let page = host.environment().journal(&filter)?;
        for entry in &page {
            print(if options.json { json!(entry).to_string() } else { summary(entry) })?;
        }
        match page.last().filter(|_| page.len() == filter.limit) {
            Some(last) => filter.after = last.seq,
            None => return Ok(Answer::Yes),
        }
    }
}

pub fn summary(entry: &Entry) -> String {
    let place = [&entry.run, &entry.slice].into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join("/");
    let events: Vec<&str> = entry.events.iter().filter_map(|event| event["type"].as_str()).collect();
    let request =
        entry.effects.last().map(|effect| (effect.request["method"].as_str(), effect.request["url"].as_str()));
    let detail = match (entry.result["error"].as_str(), request) {
        _ if !events.is_empty() => format!("-> {}", events.join(", ")),
        (Some(error), _) => error.to_owned(),
        (_, Some((Some(method), Some(url)))) => format!("{method} {url}"),
        _ => String::new(),
    };
    let Entry { seq, actor, tool, status, .. } = entry;
    let line = format!("{seq:>4}  {}  {actor:<10}  {tool:<16}  {status:<8}  {place}  {detail}", timestamp(entry.at));
    one_line(line.trim_end(), 200)
}
