use std::path::PathBuf;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use stagehost_runtime::grants::{Size, Time};
use stagehost_runtime::hosting::{Hosting, Policy, Quotas, Tenant, Usage};
use stagehost_runtime::timestamp;

use crate::output::Answer;
use crate::project::Options;

const NO_TENANTS: &str = "There are no tenants. Make one with `stagehost tenant create`.";

#[derive(clap::Subcommand)]
pub enum Action {
    /// Make a tenant
    Create {
        /// What to call it
        name: String,
        #[command(flatten)]
        quotas: QuotaFlags,
    },
    /// List the tenants
    List,
    /// Delete a tenant with its environments, deployments, secrets and tokens
    Delete {
        /// The tenant
        name: String,
    },
    /// Change a tenant's quotas. `default` in place of an amount goes back to the policy's
    Quota {
        /// The tenant
        name: String,
        #[command(flatten)]
        quotas: QuotaFlags,
    },
    /// Show what a tenant has used, beside its quotas
    Usage {
        /// The tenant. Without one, every tenant
        name: Option<String>,
    },
    /// Show or set the most that tenants may grant their components. With --tenant, that tenant's own
    Policy {
        /// The new policy, as in docs/hosting.md
        file: Option<PathBuf>,
        /// Go back to the installation's policy, or to the built-in one
        #[arg(long, alias = "reset", conflicts_with = "file")]
        clear: bool,
    },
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
    #[arg(long, value_name = "DURATION", value_parser = amount::<Time>)]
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
    /// Its admins' changes to tokens, secrets and releases a minute, on each host
    #[arg(long, value_name = "N", value_parser = amount::<u64>)]
    changes: Option<Amount<u64>>,
}

/// `None` for the policy's.
#[derive(Clone)]
struct Amount<T>(Option<T>);

pub fn execute(action: Action, options: &Options) -> Result<Answer> {
    let (hosting, tenant) = (options.hosting()?, options.tenant.as_deref());
    let show = |tenant: Tenant| options.report(json!(tenant), describe(&tenant, 0));
    match action {
        Action::Create { name, quotas } => show(hosting.create_tenant(&name, quotas.over(Quotas::default()))?),
        Action::Quota { name, quotas } => show(hosting.set_quotas(&name, quotas.over(hosting.tenant(&name)?.quotas))?),
        Action::List => {
            let all = hosting.tenants()?;
            let width = all.iter().map(|tenant| tenant.name.len()).max().unwrap_or(0);
            options.list(json!(all), all.iter().map(|tenant| describe(tenant, width)), NO_TENANTS)
        }
        Action::Delete { name } => {
            hosting.delete_tenant(&name)?;
            options.report(json!({ "deleted": name }), format_args!("Deleted {name}."))
        }
        Action::Usage { name } => show_usage(hosting, name.as_deref().or(tenant), options),
        Action::Policy { file, clear } => {
            if file.is_some() || clear {
                hosting.set_policy(tenant, file.as_deref().map(Policy::read).transpose()?)?;
            }
            let policy = json!(hosting.policy(tenant)?);
            options.report(policy.clone(), format_args!("{policy:#}"))
        }
    }
}

fn describe(Tenant { name, created, quotas, deployment, .. }: &Tenant, width: usize) -> String {
    let release = deployment.map_or("nothing deployed".into(), |number| format!("release {number}"));
    let quotas = json!(quotas);
    let own = quotas.as_object().into_iter().flatten().filter(|(_, amount)| !amount.is_null());
    let own: String = own.map(|(quota, amount)| format!("; {quota} {}", plain(amount))).collect();
    format!("{name:width$}  made {}; {release}{own}", timestamp(*created))
}

fn show_usage(hosting: &Hosting, name: Option<&str>, options: &Options) -> Result<Answer> {
    if let Some(name) = name {
        let usage = hosting.usage(name)?;
        return options.report(json!(usage), describe_usage(&usage));
    }
    let all: Vec<_> = hosting.tenants()?.iter().map(|tenant| hosting.usage(&tenant.name)).collect::<Result<_, _>>()?;
    options.list(json!(all), all.iter().map(describe_usage), NO_TENANTS)
}

fn describe_usage(
    Usage { tenant, calls, refused, cpu_seconds, storage_bytes, environments, quotas }: &Usage,
) -> String {
    let rows = [
        ("calls", format!("{calls}, and {refused} refused"), " a minute"),
        ("cpu", format!("{cpu_seconds:.3}s"), " a minute"),
        ("storage", format!("{:.1}MiB", *storage_bytes as f64 / f64::from(1 << 20)), ""),
        ("environments", environments.to_string(), ""),
        ("concurrency", String::new(), " on each host"),
        ("memory", String::new(), " on each host"),
        ("changes", String::new(), " a minute on each host"),
    ];
    let lines = rows.map(|(quota, used, per)| {
        let amount = Some(json!(quotas)[quota].take()).filter(|amount| !amount.is_null());
        let limit = amount.map_or("no quota".into(), |amount| format!("quota {}{per}", plain(&amount)));
        format!("\n  {quota:12}  {used:28}  {limit}")
    });
    format!("{tenant}{}", lines.concat())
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
            changes: self.changes.map_or(earlier.changes, |it| it.0),
        }
    }
}
