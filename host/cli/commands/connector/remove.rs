use anyhow::{Result, bail};
use serde_json::json;
use stagehost_runtime::ConnectorOrigin;

use super::harmless;
use super::installed::Installed;
use crate::output::Answer;
use crate::project::Options;

pub fn execute(name: &str, options: &Options) -> Result<Answer> {
    let installed = Installed::new(&options.project, name);
    // Otherwise the project is not opened, so that a connector that is broken or slow to compile is no obstacle.
    if !installed.has_code() {
        match options.open()?.connectors()?.iter().find(|connector| connector.name == name).map(|it| it.origin) {
            Some(ConnectorOrigin::BuiltIn) => bail!("{name} is built in. To hide its tools, use `serve --tools`."),
            Some(ConnectorOrigin::Server) => bail!("{name} is a child server. Remove it from the project's settings."),
            _ => {}
        }
    }
    let removed = installed.remove()?;
    if removed.is_empty() {
        bail!("there is no connector {name}. `stagehost connector list` shows those that there are.");
    }
    let text = harmless(format_args!("Removed {}. What it stored is kept.", removed.join(", ")));
    options.report(json!({ "name": name, "removed": removed }), text)
}
