use anyhow::Result;
use serde_json::json;
use stagehost_runtime::{Entry, Filter, timestamp};

use crate::output::{Answer, one_line, print, reader_has_gone};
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
        match page.last().filter(|_| page.len() == filter.limit && !reader_has_gone()) {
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
    let error = &entry.result["error"];
    let of_a_service = error["message"].as_str().map(|message| match error["status"].as_u64() {
        Some(status) => format!("{status} {message}"),
        None => message.to_owned(),
    });
    let detail = match (error.as_str().or(of_a_service.as_deref()), request) {
        _ if !events.is_empty() => format!("-> {}", events.join(", ")),
        (error, _) if let Some(request) = request_to_a_service(entry) => {
            let status = entry.result["status"].as_u64().map(|status| format!(" {status}")).unwrap_or_default();
            format!("{request}{status} {}", error.unwrap_or_default())
        }
        (Some(error), _) => error.to_owned(),
        (_, Some((Some(method), Some(url)))) => format!("{method} {url}"),
        _ => String::new(),
    };
    let Entry { seq, actor, tool, status, .. } = entry;
    let line = format!("{seq:>4}  {}  {actor:<10}  {tool:<16}  {status:<8}  {place}  {detail}", timestamp(entry.at));
    one_line(line.trim_end(), 200)
}

/// As in `GET /user`, or a repository's path for Git.
fn request_to_a_service(entry: &Entry) -> Option<String> {
    let (service, text) = (&entry.connection["service"], |name: &str| entry.arguments[name].as_str());
    let Some((method, _)) = service["http"]["route"].as_str().and_then(|route| route.split_once(' ')) else {
        return match (service.is_object(), entry.tool.ends_with("_request")) {
            (true, _) => text("path").map(str::to_owned),
            // It fitted no route.
            (false, true) => Some(format!("{} {}", text("method")?, text("path")?)),
            (false, false) => None,
        };
    };
    let (path, query) = (service["http"]["path"].as_str()?, service["http"]["query"].as_str()?);
    Some(format!("{method} {path}{}{query}", if query.is_empty() { "" } else { "?" }))
}
