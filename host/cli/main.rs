//! The `stagehost` command. Results go to stdout and all else to stderr.

mod commands;
mod compiler;
mod example;
mod help;
mod logging;
mod output;
mod progress;
mod project;
mod sync;
mod timeout;
mod variables;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use stagehost_runtime::Error;
use stagehost_server::Telemetry;

use commands::{
    backup, call, check, completions, connector, daemon, demo, deploy, env, init, log, proxy, record, replay, restore,
    run, secret, serve, tenant, test, token, tools,
};
use output::Answer;
use project::Options;

/// An MCP server that gates every step of a process, sandboxes connectors and journals every effect.
#[derive(Parser)]
#[command(name = "stagehost", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
    /// How stderr is written. With json, each call and request is logged too
    #[arg(
        long,
        global = true,
        value_name = "FORMAT",
        env = "STAGEHOST_LOG_FORMAT",
        default_value = "text",
        ignore_case = true
    )]
    log_format: logging::Format,
}

#[derive(Subcommand)]
enum Command {
    /// Run an example process and show each step, with no set-up
    Demo,
    /// Start a project and print the settings for your MCP client
    Init(init::Arguments),
    /// Speak MCP on stdio or over HTTP
    Serve(serve::Arguments),
    /// List the tools that an actor is offered
    Tools(tools::Offer),
    /// Call a tool, let the automation that it sets off finish, and print the result
    Call(call::Arguments),
    /// Start, add, list and remove connectors
    #[command(subcommand)]
    Connector(connector::Action),
    /// Make, copy, compare and throw away environments
    #[command(subcommand)]
    Env(env::Action),
    /// Print the journal
    Log(log::Arguments),
    /// Inspect and operate on runs and on calls in doubt
    #[command(subcommand)]
    Run(run::Action),
    /// Find faults in processes without running them
    Check(check::Arguments),
    /// Run the examples that are kept beside processes
    Test(test::Arguments),
    /// Write an environment's history as a recording
    Record(record::Arguments),
    /// Replay recordings against today's skills and connectors
    Replay(replay::Arguments),
    /// Speak MCP on stdio for a server that runs over HTTP
    Proxy(proxy::Arguments),
    /// Start, find and stop an HTTP server in the background
    #[command(subcommand)]
    Daemon(daemon::Action),
    /// Make, list and delete tenants, and set their quotas
    #[command(subcommand)]
    Tenant(tenant::Action),
    /// Store the project as a tenant's deployment
    Deploy(deploy::Arguments),
    /// Set, list and remove the stored secrets of a tenant or of the project
    #[command(subcommand)]
    Secret(secret::Action),
    /// Make, list and revoke tokens
    #[command(subcommand)]
    Token(token::Action),
    /// Write all state to one file
    Backup(backup::Arguments),
    /// Read a backup into an empty database
    Restore(restore::Arguments),
    /// Print a script that completes these commands in a shell
    Completions(completions::Arguments),
}

impl Command {
    fn applies_to_a_tenant(&self) -> bool {
        match self {
            Self::Connector(action) => matches!(action, connector::Action::List),
            Self::Demo | Self::Init(_) | Self::Check(_) | Self::Test(_) | Self::Replay(_) | Self::Proxy(_) => false,
            Self::Backup(_) | Self::Restore(_) => false,
            _ => true,
        }
    }

    /// The client that starts it may have the terminal that its stderr goes to.
    fn is_started_by_a_client(&self) -> bool {
        matches!(self, Self::Serve(_) | Self::Proxy(_)) && !std::io::stdin().is_terminal()
    }
}

fn main() -> ExitCode {
    // SAFETY: no thread has been started.
    #[allow(unsafe_code)]
    unsafe {
        variables::forget_the_unfilled();
    }
    if let Some(outcome) = compiler::run_if_asked() {
        return if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    let parsed = Cli::from_arg_matches_mut(&mut help::with_examples(Cli::command()).get_matches());
    let Cli { command, options, log_format } = parsed.unwrap_or_else(|error| error.exit());
    if !options.json && log_format == logging::Format::Text && !command.is_started_by_a_client() {
        progress::start();
    }
    logging::start(log_format);
    let outcome = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|reactor| {
        let telemetry = Telemetry::start(reactor.handle());
        let outcome = execute(command, &options, reactor.handle());
        drop(telemetry);
        // A blocked read of stdin cannot be cancelled, so threads are not waited for.
        reactor.shutdown_background();
        outcome
    });
    match outcome {
        Ok(Answer::Yes) => ExitCode::SUCCESS,
        Ok(Answer::No) => ExitCode::from(1),
        Err(error) => {
            match logging::is_json() {
                true => tracing::error!(target: logging::TOLD, "{error:#}"),
                false => output::tell(format_args!("stagehost: {error:#}")),
            }
            let is_a_no = matches!(error.downcast_ref(), Some(Error::Refused(_) | Error::OverQuota(_)));
            ExitCode::from(if is_a_no { 1 } else { 2 })
        }
    }
}

fn execute(command: Command, options: &Options, reactor: &tokio::runtime::Handle) -> anyhow::Result<Answer> {
    let _inside = reactor.enter();
    if options.tenant.is_some() && !command.applies_to_a_tenant() {
        anyhow::bail!(
            "this command is not about one tenant. Leave out --tenant; `stagehost deploy` sends a project to one"
        );
    }
    match command {
        Command::Demo => demo::execute(options),
        Command::Init(arguments) => init::execute(&arguments, options),
        Command::Serve(arguments) => serve::execute(arguments, options),
        Command::Tools(arguments) => tools::execute(arguments, options),
        Command::Call(arguments) => call::execute(&arguments, options),
        Command::Connector(action) => connector::execute(action, options),
        Command::Env(action) => env::execute(action, options),
        Command::Log(arguments) => log::execute(arguments, options),
        Command::Run(action) => run::execute(action, options),
        Command::Check(arguments) => check::execute(arguments, options),
        Command::Test(arguments) => test::execute(arguments, options),
        Command::Record(arguments) => record::execute(arguments, options),
        Command::Replay(arguments) => replay::execute(arguments, options),
        Command::Proxy(arguments) => proxy::execute(arguments, options),
        Command::Daemon(action) => daemon::execute(action, options),
        Command::Tenant(action) => tenant::execute(action, options),
        Command::Deploy(arguments) => deploy::execute(arguments, options),
        Command::Secret(action) => secret::execute(action, options),
        Command::Token(action) => token::execute(action, options),
        Command::Backup(arguments) => backup::execute(arguments, options),
        Command::Restore(arguments) => restore::execute(arguments, options),
        Command::Completions(arguments) => completions::execute(arguments, Cli::command(), options),
    }
}
