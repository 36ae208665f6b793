//! Brings the skills folder up to date with the project's repositories.
//!
//! A component lists and fetches the files, through ordinary calls. They are written here, because no tool may
//! write skills, and only once all of them have arrived.

mod folder;
mod plan;
mod remote;
mod state;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use sha1::{Digest, Sha1};
use stagehost_runtime::{Connection, Host};

use crate::output::one_line;
use folder::{Change, Folder};
use plan::Plan;
use remote::Remote;
use state::State;

const LONGEST_WARNING: usize = 1_000;

/// Which side is kept when a file has been edited locally.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Winner {
    Local,
    Repository,
}

/// Syncs and deploys the skills, waiting no longer than `patience`. A failure is only a warning.
pub fn sync(host: &Host, connection: Connection, winner: Winner, patience: Duration) {
    if host.is_a_tenants() {
        return warn("A tenant's skills are not synced. Sync its project, and deploy that.");
    }
    if let Err(error) = update(host, connection, winner, Instant::now() + patience) {
        warn(&format!("The skills were not synced, so the local ones are served. {error:#}"));
    }
    // Whatever came of it, another server may have synced while this one waited.
    if let Err(error) = host.reload() {
        tracing::warn!("{error}\nThe project as it last was keeps serving.");
    }
}

fn update(host: &Host, connection: Connection, winner: Winner, deadline: Instant) -> Result<()> {
    // Locked before the listing, so that an older listing can never be written over a newer one.
    let state = State::lock(host.root(), deadline)?;
    let synced = state.synced()?;
    let (remote, folder) = (Remote::new(connection, deadline), Folder::new(host.skills_folder()));
    let listed = remote.list()?;
    let first_look = Plan::new(&folder, &listed, &synced, winner)?;
    remote.fetch(first_look.wanted().filter(|file| state.fetched(&file.sha).is_err()), &state)?;

    // Made again, since someone may have edited a file during the download.
    let Plan { steps, synced, warnings } = Plan::new(&folder, &listed, &synced, winner)?;
    let mut changes = Vec::new();
    let mut edits = BTreeMap::new();
    for step in &steps {
        let new = step.new.map(|file| state.fetched(&file.sha)).transpose()?;
        edits.extend(step.old.as_deref().filter(|_| step.loses_an_edit).map(|old| (step.path, old)));
        changes.push(Change { path: step.path, old: step.old.as_deref(), new });
    }
    changes.retain(|change| change.old != change.new.as_deref());
    let kept_in = state.keep_replaced(&edits)?;
    folder.apply(&changes, || state.finish(synced))?;

    warnings.iter().for_each(|warning| warn(warning));
    if let Some(kept_in) = kept_in {
        for path in edits.keys() {
            warn(&format!("{path} had local edits, which are kept in {}.", kept_in.join(path).display()));
        }
    }
    let removed = changes.iter().filter(|change| change.new.is_none()).count();
    tracing::info!("Synced the skills: {} written, {removed} removed.", changes.len() - removed);
    Ok(())
}

/// What a repository or a server has named cannot drive the terminal.
fn warn(text: &str) {
    tracing::warn!("{}", one_line(text, LONGEST_WARNING));
}

/// The name that Git gives to a file with this content.
fn blob_sha(content: &[u8]) -> String {
    let digest = Sha1::new().chain_update(format!("blob {}\0", content.len())).chain_update(content).finalize();
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_blob_has_the_sha_that_git_gives_it() {
        assert_eq!(super::blob_sha(b"hello\n"), "ce013625030ba8dba906f756967f9e9ca394464a");
    }
}
