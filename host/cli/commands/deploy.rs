use anyhow::{Context, Result};
use serde_json::json;
use stagehost_runtime::hosting::{Bundle, Deployed, Release};
use stagehost_runtime::timestamp;

use crate::output::{Answer, one_line, tell};
use crate::progress::Task;
use crate::project::Options;

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder to deploy. By default the project's, which is also where SQLite keeps the tenants
    #[arg(value_name = "DIR", conflicts_with_all = ["history", "rollback"])]
    folder: Option<std::path::PathBuf>,
    /// List the releases that are kept, and deploy nothing
    #[arg(long, conflicts_with = "rollback")]
    history: bool,
    /// Go back to the release before the current one, or to the one with this number
    #[arg(long, value_name = "NUMBER")]
    rollback: Option<Option<u64>>,
}

pub fn execute(arguments: Arguments, options: &Options) -> Result<Answer> {
    let without = "name a tenant with --tenant. The project's own environments follow its folder with no deploy";
    let tenant = options.tenant.as_deref().context(without)?;
    if arguments.history {
        let releases = options.hosting()?.releases(tenant)?;
        return options.list(json!(releases), releases.iter().map(describe), "Nothing has been deployed yet.");
    }
    let task = Task::begin(format_args!("Deploying to {tenant}"));
    let hosting = options.hosting()?;
    let release = match arguments.rollback {
        Some(to) => hosting.roll_back(tenant, to, options.actor())?,
        None => {
            let folder = arguments.folder.as_ref().unwrap_or(&options.project);
            let bundle = Bundle::of_folder(folder, hosting.installation().built_ins)?;
            let Deployed { release, is_new, warnings } = hosting.deploy(tenant, bundle, options.actor())?;
            warnings.iter().for_each(tell);
            if !is_new {
                tell("Nothing has changed since the current release.");
            }
            release
        }
    };
    drop(task);
    options.report(json!(release), describe(&release))
}

fn describe(Release { number, digest, at, by, files, bytes, rollback_to }: &Release) -> String {
    let (short, by) = (&digest.as_str()[..12], one_line(by, 128));
    let back = rollback_to.map(|earlier| format!(", back to release {earlier}")).unwrap_or_default();
    format!(
        "release {number}  {short}  {}  {files} files, {} KiB, by {by}{back}",
        timestamp(*at),
        bytes.div_ceil(1 << 10)
    )
}
