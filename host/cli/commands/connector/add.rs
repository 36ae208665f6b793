use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result, anyhow, bail};
use serde_json::json;
use stagehost_runtime::grants::Grants;
use stagehost_runtime::{ConnectorInfo, ConnectorOrigin, Host, Pin, check_connector_name};

use super::installed::Installed;
use super::source::{GrantsFile, Package, Source};
use super::verify::passes;
use super::{harmless, list, permissions};
use crate::output::{Answer, one_line, print, tell};
use crate::project::Options;

#[derive(clap::Args)]
pub struct Arguments {
    /// A .wasm file, or oci://HOST/REPOSITORY with :TAG or @sha256:DIGEST
    #[arg(value_name = "FILE|REFERENCE")]
    source: String,
    /// What to call it [default: the name of the file or repository]
    #[arg(long)]
    name: Option<String>,
    /// Give it the grants that it asks for, in place of any that it has
    #[arg(long)]
    grant: bool,
    /// Replay this environment's history on it first, and keep the old version if that diverges
    #[arg(long, value_name = "ENV")]
    verify: Option<String>,
}

pub fn execute(arguments: &Arguments, options: &Options) -> Result<Answer> {
    let source = Source::parse(&arguments.source)?;
    let name = arguments.name.clone().unwrap_or_else(|| source.name());
    let Package { wasm, source, asked } = source.fetch(&name)?;
    check_connector_name(&name).map_err(|why| anyhow!("{why}. Give another with --name."))?;
    let host = options.open()?;
    if find(&host, &name)?.is_some_and(|taken| taken.origin != ConnectorOrigin::DropIn) {
        bail!("{name} is the name of a built-in connector or a child server. Give another with --name.");
    }
    let asked = usable(asked, arguments.grant)?;
    let listing =
        host.inspect(wasm.clone()).map_err(|why| anyhow!("{} cannot be added: {}", arguments.source, harmless(why)))?;

    if !options.json {
        tell(format_args!("{name} has these tools:"));
        for tool in &listing.tools {
            let effect = json!(tool.effect);
            let (name, about) = (one_line(&tool.name, 128), one_line(&tool.description, 100));
            tell(format_args!("  {name} ({}): {about}", effect.as_str().unwrap_or_default()));
        }
    }
    let installed = Installed::new(&options.project, &name);
    let held = installed.grants();
    let is_held = |asked: &GrantsFile| match &held {
        Some(held) => held.as_ref().is_ok_and(|held| held.grants == asked.grants),
        None => asked.grants == Grants::default(),
    };
    let wanted = asked.as_ref().filter(|asked| !is_held(asked));
    let granted = match wanted {
        Some(wanted) if agrees(wanted, arguments.grant, options.json)? => Some(wanted),
        _ => None,
    };
    if granted.is_none() {
        held.transpose().context("the grants that it has now cannot be used")?;
    }

    if let Some(environment) = &arguments.verify
        && !passes(environment, (&name, &wasm, granted.map(|it| it.grants.clone())), options)?
    {
        return Ok(Answer::No);
    }

    let pin = Pin::of(&wasm, source);
    installed.replace(&wasm, &pin, granted)?;
    let Some(added) = deploy(&host, &name, &pin)? else { return Ok(Answer::No) };

    let is_withheld = wanted.is_some() && granted.is_none();
    if options.json {
        let mut report = list::to_json(&added);
        report["asked"] = json!(asked.as_ref().map(|asked| &asked.grants));
        report["granted"] = json!(asked.is_some() && !is_withheld);
        print(report)?;
    } else {
        print(format_args!("\nAdded {}", list::describe(&added)))?;
    }
    if is_withheld {
        tell(format_args!(
            "\nWhat it asks for was not granted. To grant it, run this command again with --grant. \
             To grant a part, write it in connectors/{name}.toml."
        ));
    }
    Ok(Answer::Yes)
}

fn find(host: &Host, name: &str) -> Result<Option<ConnectorInfo>> {
    Ok(host.connectors()?.into_iter().find(|connector| connector.name == name))
}

/// Grants that cannot be read stand in the way only if they were to be installed.
fn usable(asked: Option<Result<GrantsFile>>, is_to_be_granted: bool) -> Result<Option<GrantsFile>> {
    match asked.transpose().context("the grants that it asks for cannot be used") {
        Err(error) if !is_to_be_granted => tell(format_args!("Nothing is granted, because {error:#}")),
        Ok(None) if is_to_be_granted => tell("No grants come with it, so --grant changes nothing."),
        asked => return asked,
    }
    Ok(None)
}

/// Shows what is asked for, and finds out whether the user grants it.
fn agrees(asked: &GrantsFile, has_flag: bool, is_for_a_program: bool) -> io::Result<bool> {
    tell(format_args!("In {}, it asks to:", harmless(&asked.name)));
    permissions(&asked.grants).iter().for_each(|line| tell(format_args!("  {line}")));
    if has_flag || is_for_a_program || !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        return Ok(has_flag);
    }
    write!(io::stderr(), "Grant this? [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// The connector as the host now serves it, unless the host would not have it.
fn deploy(host: &Host, name: &str, pin: &Pin) -> Result<Option<ConnectorInfo>> {
    let known = host.problems();
    host.reload()?;
    host.problems().iter().filter(|problem| !known.contains(problem)).for_each(|problem| tell(harmless(problem)));
    let added = find(host, name)?.filter(|connector| connector.digest.as_ref() == Some(&pin.digest));
    if added.is_none() {
        tell(format_args!("The files of {name} are in connectors/, but this version is not served."));
    }
    Ok(added)
}
