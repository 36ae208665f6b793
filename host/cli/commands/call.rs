use std::io::Read;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Value, json};
use stagehost_runtime::{Connection, ConnectionOptions, Exchange, decode_text};
use stagehost_server::MAX_MESSAGE_BYTES;

use crate::output::{Answer, one_line, print, tell};
use crate::project::{Options, finish_automation};

#[derive(clap::Args)]
pub struct Arguments {
    /// A name from `stagehost tools`
    tool: String,
    /// Its arguments as a JSON object, or - to read that from stdin
    #[arg(value_name = "JSON")]
    arguments: Option<String>,
}

pub fn execute(call: &Arguments, options: &Options) -> Result<Answer> {
    let arguments = call.arguments.as_deref().map_or(Ok(json!({})), parse)?;
    let host = options.open()?;
    host.find_server_of(&call.tool)?;
    let as_an_operator = ConnectionOptions { is_an_operators: true, ..options.connection_options(Vec::new()) };
    let connection = Connection::new(host.environment(), &as_an_operator)?;
    // No server may have been running to fire the deadlines that have passed.
    host.environment().catch_up()?;
    if call.tool == "get-next-event" {
        host.start()?;
    }
    let answered =
        tokio::runtime::Handle::current().block_on(connection.call_over(&Exchange::default(), &call.tool, arguments));
    let reply = &answered.reply;
    let finished = finish_automation(&host, connection.following().as_deref());
    host.stop(crate::commands::serve::GRACE);
    match &reply.body {
        body if options.json => print(body)?,
        Value::String(text) if answered.structured().is_none() => print(text)?,
        body => print(format_args!("{body:#}"))?,
    }
    finished?;
    // The reply is from before the automation that it set off.
    if let Some(run) = reply.body["sessionId"].as_str().filter(|_| reply.body["status"] == "running" && !options.json) {
        let now = host.environment().show_run(run).unwrap_or_default();
        now["next"].as_str().into_iter().for_each(|next| tell(one_line(&format!("Since then: {next}"), 1_000)));
    }
    Ok(if reply.is_error { Answer::No } else { Answer::Yes })
}

fn parse(argument: &str) -> Result<Value> {
    let mut bytes = argument.as_bytes().to_vec();
    if argument == "-" {
        bytes.clear();
        std::io::stdin().take(MAX_MESSAGE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    }
    if bytes.len() > MAX_MESSAGE_BYTES {
        bail!("the arguments are larger than {} MiB, which is the limit", MAX_MESSAGE_BYTES >> 20);
    }
    let text = decode_text(&bytes).map_err(|line| anyhow!("line {line} of the arguments is not UTF-8"))?;
    let example = r#"the arguments must be a JSON object in single quotes, such as '{"sessionId": "first"}'"#;
    Some(serde_json::from_str(&text).context(example)?).filter(Value::is_object).context(example)
}
