//! From what a user types to the store that it names.

use std::sync::Arc;

use stagehost_process::names::did_you_mean;
use stagehost_store::{Database, Key, LONGEST_NAME, Sort, Store, plain_name};

use crate::host::DEFAULT_ENVIRONMENT;
use crate::{Error, Result};

pub(super) fn key(tenant: Option<&str>, sort: Sort, typed: &str) -> Result<Key> {
    let name = plain_name(typed).ok_or_else(|| {
        Error::Setup(format!(
            "{typed:?} cannot be the name of an environment or a snapshot. Use up to {LONGEST_NAME} letters, digits, _, - \
             and dots, with a letter or a digit first."
        ))
    })?;
    Ok(Key::new(tenant, sort, &name))
}

/// The name and the store of an environment, and never of a snapshot. `default` is made if need be.
pub(crate) fn open_live(
    database: &dyn Database,
    tenant: Option<&str>,
    typed: &str,
) -> Result<(String, Arc<dyn Store>)> {
    let key = key(tenant, Sort::Environment, typed)?;
    let store = match database.open(&key)? {
        Some(store) => store,
        None if key.name == DEFAULT_ENVIRONMENT => database.open_or_make(&key)?,
        None => return Err(unknown(database, &key)),
    };
    Ok((key.name, store))
}

/// A tenant's environments, and then its snapshots.
pub(crate) fn all(database: &dyn Database, tenant: Option<&str>) -> Result<Vec<Key>> {
    let is_listed = |key: &Key| matches!(key.sort, Sort::Environment | Sort::Snapshot);
    Ok(database.list(tenant)?.into_iter().filter(is_listed).collect())
}

pub(super) fn unknown(database: &dyn Database, Key { tenant, name, .. }: &Key) -> Error {
    let keys = match all(database, tenant.as_deref()) {
        Ok(keys) => keys,
        Err(error) => return error,
    };
    Error::Missing(if keys.iter().any(|key| key.sort == Sort::Snapshot && key.name == *name) {
        format!("{name} is a snapshot, which never changes. Work on a copy: `stagehost env create NAME --from {name}`.")
    } else {
        let guess = did_you_mean(name, keys.iter().map(|key| key.name.as_str()));
        format!("There is no environment \"{name}\".{guess} `stagehost env list` shows those that there are.")
    })
}

pub(super) fn taken(Key { sort, name, .. }: &Key) -> Error {
    let sort = if *sort == Sort::Snapshot { "a snapshot" } else { "an environment" };
    Error::Setup(format!(
        "There is {sort} \"{name}\" already. Choose another name. `stagehost env delete {name}` would free this one, and lose all that it holds."
    ))
}

pub(super) fn if_taken(key: &Key, error: stagehost_store::Error) -> Error {
    if matches!(error, stagehost_store::Error::Taken(_)) { taken(key) } else { error.into() }
}
