//! The call path, deployments, environments and automation.
//!
//! A [`Host`] serves a project. A transport makes a [`Connection`] for each client and hands it calls; it
//! needs to know nothing of the gate, and nothing here knows of MCP.

mod calls;
pub mod check;
mod conditions;
mod connection;
mod connectors;
mod deployment;
mod environment;
mod environments;
pub mod examples;
mod history;
mod host;
pub mod hosting;
mod installation;
pub mod observation;
mod operator;
mod project;
pub mod replay;
mod scheduler;
mod services;
mod state;
mod tools;
mod waiters;
mod work;

pub use conditions::{Conditions, VirtualClock};
pub use connection::{Answered, Connection, ConnectionOptions, Exchange, OWNER, Reply, Transport};
pub use connectors::ConnectorInfo;
pub use deployment::ConnectorOrigin;
pub use environment::Environment;
pub use environments::{Change, Difference, EnvironmentInfo, Environments, Keep, Start};
pub use history::{EntryDetail, Page, Query};
pub use host::{BuiltIn, Host};
pub use installation::Installation;
pub use operator::{CallInDoubt, Resolution, RunSummary};
pub use project::{Pin, check_connector_name, decode_text, make_state_folder, parse_grants};
pub use services::{Fault, FaultRule, Faults, ServiceRequest, ServiceResponse, git};
pub use stagehost_process::facts::coerce_arguments;
pub use stagehost_process::run::{Status as RunStatus, timestamp};
pub use stagehost_process::{Problem, Severity};
pub use stagehost_sandbox::{
    Declared, Form, Kind, Listing, Progress, ProgressListener, ToolEffect, client_for, grants,
};
pub use stagehost_store::{Entry, Error as StoreError, Filter, Key, Origin, Sort, Status as EntryStatus, disk};
pub use tools::{PromptInfo, ToolInfo, on_a_thread};

use stagehost_process::engine::Refusal;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The answer is no.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The project or the way in which the host was started is wrong.
    #[error("{0}")]
    Setup(String),
    /// There is no such tenant, environment, release or secret.
    #[error("{0}")]
    Missing(String),
    #[error(transparent)]
    OverQuota(#[from] hosting::OverQuota),
    #[error(transparent)]
    Store(#[from] stagehost_store::Error),
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self::Setup(problem.to_string())
    }
}

impl Error {
    /// What it is to a caller whose earlier steps have been stored.
    fn midway(self) -> Self {
        match self {
            Self::Store(StoreError::Unavailable(cause) | StoreError::Database(cause)) => {
                StoreError::Unconfirmed(cause).into()
            }
            other => other,
        }
    }
}

fn refuse<T>(reason: impl Into<String>) -> Result<T> {
    Err(Refusal::new(reason).into())
}

/// Milliseconds since the Unix epoch.
fn real_time() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// Where one call's random bytes come from.
fn new_seed() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| Error::Setup(format!("The system gives no random bytes: {error}")))?;
    Ok(format!("{:032x}", u128::from_be_bytes(bytes)))
}
