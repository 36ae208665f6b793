use std::io::{IsTerminal, Read};

use anyhow::{Result, anyhow};
use serde_json::json;
use stagehost_runtime::hosting::{KEY_VARIABLE, MAX_SECRET_BYTES};
use stagehost_runtime::{decode_text, timestamp};

use crate::output::{Answer, tell};
use crate::project::Options;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Store a secret, encrypted. Its value is read from stdin
    Set {
        /// The variable's name, as in a connector's grants
        name: String,
    },
    /// List the secrets' names. No command shows a value
    List,
    /// Remove a secret
    Remove {
        /// A name from `stagehost secret list`
        name: String,
    },
}

pub fn execute(action: Action, options: &Options) -> Result<Answer> {
    let (hosting, tenant) = (options.hosting()?, options.tenant.as_deref());
    match action {
        Action::Set { name } => {
            if let Some(file) = hosting.set_secret(tenant, &name, &read_value()?)? {
                tell(format_args!(
                    "Made the key {}. Keep a copy: no secret can be read without it. Any other host needs its text in \
                     {KEY_VARIABLE}.",
                    file.display()
                ));
            }
            options.report(json!({ "set": name }), format_args!("Set {name}."))
        }
        Action::List => {
            let all = hosting.secrets(tenant)?;
            let width = all.iter().map(|secret| secret.name.len()).max().unwrap_or(0);
            let lines = all.iter().map(|secret| format!("{:width$}  set {}", secret.name, timestamp(secret.at)));
            options.list(json!(all), lines, "There are no secrets. Store one with `stagehost secret set`.")
        }
        Action::Remove { name } => {
            hosting.remove_secret(tenant, &name)?;
            options.report(json!({ "removed": name }), format_args!("Removed {name}."))
        }
    }
}

/// Without the line end that `echo` and editors add.
fn read_value() -> Result<String> {
    if std::io::stdin().is_terminal() {
        tell("Paste the value, and then press Enter and Ctrl-D.");
    }
    let mut bytes = Vec::new();
    // Enough for the longest value in UTF-16, and for knowing that one is longer.
    std::io::stdin().take(4 * MAX_SECRET_BYTES as u64).read_to_end(&mut bytes)?;
    let text =
        decode_text(&bytes).map_err(|_| anyhow!("the value is not UTF-8 text. Encode other bytes, as with base64"))?;
    Ok(text.trim_end_matches('\n').to_owned())
}
