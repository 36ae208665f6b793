use std::io::{IsTerminal, Read};

use anyhow::{Result, anyhow};
use serde_json::json;
use stagehost_runtime::hosting::{KEY_VARIABLE, MAX_SECRET_BYTES};
use stagehost_runtime::{decode_text, timestamp};

use crate::output::{Answer, print, tell};
use crate::project::Options;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Store a secret, encrypted. Its value is read from stdin
    #[command(after_help = "Example: stagehost secret set API_TOKEN --tenant acme < token.txt")]
    Set { name: String },
    /// List the secrets' names. No command shows a value
    List,
    /// Remove a secret
    Remove { name: String },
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
            print(if options.json { json!({ "set": name }).to_string() } else { format!("Set {name}.") })?;
        }
        Action::List if options.json => print(json!(hosting.secrets(tenant)?))?,
        Action::List => {
            let all = hosting.secrets(tenant)?;
            let width = all.iter().map(|secret| secret.name.len()).max().unwrap_or(0);
            all.iter()
                .try_for_each(|secret| print(format_args!("{:width$}  set {}", secret.name, timestamp(secret.at))))?;
        }
        Action::Remove { name } => {
            hosting.remove_secret(tenant, &name)?;
            print(if options.json { json!({ "removed": name }).to_string() } else { format!("Removed {name}.") })?;
        }
    }
    Ok(Answer::Yes)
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
