use anyhow::Result;
use serde_json::{Value, json};
use stagehost_runtime::{ConnectorInfo, ConnectorOrigin};

use super::{harmless, permissions};
use crate::output::{Answer, one_line, tell};
use crate::project::Options;

const NO_SANDBOX: &str = "do whatever the server can: it runs outside the sandbox";

pub fn execute(options: &Options) -> Result<Answer> {
    let host = options.open()?;
    if let Err(error) = host.refresh_servers() {
        tell(harmless(error));
    }
    let connectors = host.connectors()?;
    options
        .report(connectors.iter().map(to_json).collect(), Vec::from_iter(connectors.iter().map(describe)).join("\n\n"))
}

pub fn to_json(connector: &ConnectorInfo) -> Value {
    let mut value = json!(connector);
    value["may"] = json!(may(connector));
    value
}

/// A heading, and a labelled line for each thing that is known of it.
pub fn describe(connector: &ConnectorInfo) -> String {
    let kind = json!(connector.kind);
    let kind = kind.as_str().unwrap_or_default();
    let (what, pinned) = match (&connector.origin, &connector.pin) {
        (ConnectorOrigin::BuiltIn, _) => (format!("built-in {kind}"), ""),
        (ConnectorOrigin::Server, _) => ("child server".to_owned(), ""),
        (ConnectorOrigin::DropIn, None) => (kind.to_owned(), " (not pinned)"),
        (ConnectorOrigin::DropIn, Some(pin)) if connector.digest.as_ref() == Some(&pin.digest) => {
            (kind.to_owned(), " (pinned)")
        }
        (ConnectorOrigin::DropIn, Some(_)) => (kind.to_owned(), " (its pin names another)"),
    };
    let tools = if connector.tools.is_empty() { "none".to_owned() } else { connector.tools.join(", ") };
    let rows = [
        ("server", connector.server.iter().map(harmless).collect()),
        ("source", connector.pin.iter().map(|pin| harmless(&pin.source)).collect()),
        ("digest", connector.digest.iter().map(|digest| format!("{digest}{pinned}")).collect()),
        ("tools", vec![one_line(&tools, usize::MAX)]),
        ("may", may(connector)),
    ];
    let mut text = format!("{} ({what})", harmless(&connector.name));
    for (label, lines) in rows {
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        text.extend(labels.zip(lines).map(|(label, line)| format!("\n  {label:6}  {line}")));
    }
    text
}

fn may(connector: &ConnectorInfo) -> Vec<String> {
    connector.grants.as_ref().map_or_else(|| vec![NO_SANDBOX.into()], permissions)
}
