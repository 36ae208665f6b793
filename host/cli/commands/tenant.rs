use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use stagehost_runtime::grants::{Size, Time};
use stagehost_runtime::hosting::{Hosting, Policy, Quotas, Tenant, Usage, compile_for_a_host};
use stagehost_runtime::timestamp;

use crate::output::{Answer, print, print_json};
use crate::project::Options;

/// What this program is started with in order to compile a tenant's component.
pub const COMPILE: &[&str] = &["tenant", "compile"];

#[derive(clap::Subcommand)]
pub enum Action {
    /// Make a tenant
    Create {
        name: String,
        #[command(flatten)]
        quotas: QuotaFlags,
    },
    /// List the tenants
    List,
    /// Delete a tenant with its environments, deployments, secrets and tokens
    Delete { name: String },
    /// Change a tenant's quotas. `default` in place of an amount goes back to the policy's
    Quota {
        name: String,
        #[command(flatten)]
        quotas: QuotaFlags,
    },
    /// Show what a tenant has used, beside its quotas. Without a name, every tenant
    Usage { name: Option<String> },
    /// Show or set the most that tenants may grant their components. With --tenant, that tenant's own
    Policy {
        /// The new policy, as in docs/hosting.md
        file: Option<PathBuf>,
        /// Go back to the installation's policy, or to the built-in one
        #[arg(long, conflicts_with = "file")]
        reset: bool,
    },
    #[command(hide = true)]
    Compile { bytes: u64, seconds: u64 },
}

#[derive(clap::Args)]
pub struct QuotaFlags {
    /// Calls and jobs a minute
    #[arg(long, value_name = "N", value_parser = amount::<u64>)]
    calls: Option<Amount<u64>>,
    /// Calls and jobs at once, on each host
    #[arg(long, value_name = "N", value_parser = amount::<u64>)]
    concurrency: Option<Amount<u64>>,
    /// Its components' CPU time a minute, as in 30s
    #[arg(long, value_name = "TIME", value_parser = amount::<Time>)]
    cpu: Option<Amount<Time>>,
    /// Its running components' memory on each host, as in 512MiB
    #[arg(long, value_name = "SIZE", value_parser = amount::<Size>)]
    memory: Option<Amount<Size>>,
    /// Its environments, snapshots and deployments, as in 10GiB
    #[arg(long, value_name = "SIZE", value_parser = amount::<Size>)]
    storage: Option<Amount<Size>>,
    /// Environments and snapshots, counting `default`
    #[arg(long, value_name = "N", value_parser = amount::<u64>)]
    environments: Option<Amount<u64>>,
}

/// `None` for the policy's.
#[derive(Clone)]
struct Amount<T>(Option<T>);

pub fn execute(action: Action, options: &Options) -> Result<Answer> {
    let (hosting, as_json) = (|| options.hosting(), options.json);
    match action {
        Action::Create { name, quotas } => {
            let tenant = hosting()?.create_tenant(&name, quotas.over(Quotas::default()))?;
            print(if as_json { json!(tenant).to_string() } else { describe(&tenant, 0) })?;
        }
        Action::Quota { name, quotas } => {
            let tenant = hosting()?.set_quotas(&name, quotas.over(hosting()?.tenant(&name)?.quotas))?;
            print(if as_json { json!(tenant).to_string() } else { describe(&tenant, 0) })?;
        }
        Action::List if as_json => print(json!(hosting()?.tenants()?))?,
        Action::List => {
            let all = hosting()?.tenants()?;
            let width = all.iter().map(|tenant| tenant.name.len()).max().unwrap_or(0);
            all.iter().try_for_each(|tenant| print(describe(tenant, width)))?;
        }
        Action::Delete { name } => {
            hosting()?.delete_tenant(&name)?;
            print(if as_json { json!({ "deleted": name }).to_string() } else { format!("Deleted {name}.") })?;
        }
        Action::Usage { name } => show_usage(hosting()?, name.as_deref().or(options.tenant.as_deref()), as_json)?,
        Action::Policy { file, reset } => {
            if file.is_some() || reset {
                hosting()?.set_policy(options.tenant.as_deref(), file.as_deref().map(Policy::read).transpose()?)?;
            }
            print_json(&json!(hosting()?.policy(options.tenant.as_deref())?), as_json)?;
        }
        Action::Compile { bytes, seconds } => {
            compile_for_a_host(Size(bytes), Duration::from_secs(seconds)).context("the component was not compiled")?;
        }
    }
    Ok(Answer::Yes)
}

fn describe(Tenant { name, created, quotas, deployment, .. }: &Tenant, width: usize) -> String {
    let release = deployment.map_or("nothing deployed".into(), |number| format!("release {number}"));
    let quotas = json!(quotas);
    let own = quotas.as_object().into_iter().flatten().filter(|(_, amount)| !amount.is_null());
    let own: String = own.map(|(quota, amount)| format!("; {quota} {}", plain(amount))).collect();
    format!("{name:width$}  made {}; {release}{own}", timestamp(*created))
}

fn show_usage(hosting: &Hosting, name: Option<&str>, as_json: bool) -> Result<()> {
    let all: Vec<Usage> = match name {
        Some(name) => vec![hosting.usage(name)?],
        None => hosting.tenants()?.iter().map(|tenant| hosting.usage(&tenant.name)).collect::<Result<_, _>>()?,
    };
    if as_json {
        return Ok(print(if name.is_some() { json!(all.first()) } else { json!(all) })?);
    }
    for Usage { tenant, calls, refused, cpu_seconds, storage_bytes, environments, quotas } in all {
        print(tenant)?;
        let rows = [
            ("calls", format!("{calls}, and {refused} refused"), " a minute"),
            ("cpu", format!("{cpu_seconds:.3}s"), " a minute"),
            ("storage", format!("{:.1}MiB", storage_bytes as f64 / f64::from(1 << 20)), ""),
            ("environments", environments.to_string(), ""),
            ("concurrency", String::new(), " on each host"),
            ("memory", String::new(), " on each host"),
        ];
        for (quota, used, per) in rows {
            let amount = Some(json!(quotas)[quota].take()).filter(|amount| !amount.is_null());
            let limit = amount.map_or("no quota".into(), |amount| format!("quota {}{per}", plain(&amount)));
            print(format_args!("  {quota:12}  {used:28}  {limit}"))?;
        }
    }
    Ok(())
}

fn plain(amount: &Value) -> String {
    amount.as_str().map_or_else(|| amount.to_string(), str::to_owned)
}

fn amount<T: DeserializeOwned>(text: &str) -> Result<Amount<T>, String> {
    if text.trim().eq_ignore_ascii_case("default") {
        return Ok(Amount(None));
    }
    let written = text.trim().parse::<u64>().map_or_else(|_| json!(text), |number| json!(number));
    serde_json::from_value(written).map(|amount| Amount(Some(amount))).map_err(|error| {
        if error.to_string().contains("expected u64") {
            "write a whole number, or `default`".into()
        } else {
            error.to_string()
        }
    })
}

impl QuotaFlags {
    fn over(self, earlier: Quotas) -> Quotas {
        Quotas {
            calls: self.calls.map_or(earlier.calls, |it| it.0),
            concurrency: self.concurrency.map_or(earlier.concurrency, |it| it.0),
            cpu: self.cpu.map_or(earlier.cpu, |it| it.0),
            memory: self.memory.map_or(earlier.memory, |it| it.0),
            storage: self.storage.map_or(earlier.storage, |it| it.0),
            environments: self.environments.map_or(earlier.environments, |it| it.0),
        }
    }
}
