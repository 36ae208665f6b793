//! The state that a recording starts from. Where that is a template, the seeds are kept and not what they came to,
//! so the recording is small and outlives a change to how a replica stores its data.

use std::path::Path;
use std::sync::Arc;

use sha2::{Digest as _, Sha256};
use stagehost_sandbox::STATE_FOLDERS;
use stagehost_store::{Document, Scan, View, Writes, decode, encode};

use super::scratch::{OWN, Scratch};
use crate::calls::ComponentCall;
use crate::conditions::Conditions;
use crate::deployment::{Draft, Manifest};
use crate::environments::contents;
use crate::host::BEING_MADE;
use crate::project::Project;
use crate::services::{self, Service, template};
use crate::state::{each_document, history, keys};
use crate::{Environment, Host, Result};

/// The latest `seq` up to `wanted` at which no call is outside, unless that is before the environment is whole.
pub(super) fn state_at(view: &dyn View, mut wanted: u64) -> Result<(u64, Arc<Scratch>)> {
    loop {
        let (state, mut seq) = (Scratch::new(), 0);
        let mut is_starting = true;
        for item in history(view, 0) {
            let (entry, writes) = item?;
            is_starting &= contents::is_starting(&entry);
            if entry.seq > wanted && !is_starting && !contents::is_a_sequel(&entry) {
                break;
            }
            seq = entry.seq;
            writes.into_iter().try_for_each(|(key, value)| state.set(key, value))?;
        }
        let mut earliest = None;
        for document in each_document(&*state.view(), Scan::under(keys::CALLS, 64)) {
            let (key, value) = document?;
            let first = decode::<ComponentCall>(&key, &value)?.entries.into_iter().find(|seq| *seq > 0);
            earliest = earliest.into_iter().chain(first).min();
        }
        match earliest.filter(|first| *first <= wanted) {
            Some(first) => wanted = first - 1,
            None => return Ok((seq, state)),
        }
    }
}

/// What a deployment has written of the services that it gave the environment.
pub(super) fn of_services(writes: Writes) -> Result<Arc<Scratch>> {
    let state = Scratch::new();
    let mut writes = writes.into_iter().filter(|(key, _)| is_of_a_service(key));
    writes.try_for_each(|(key, value)| state.set(key, value))?;
    Ok(state)
}

pub(super) fn documents(view: &dyn View) -> impl Iterator<Item = Result<Document>> {
    each_document(view, Scan { start: String::new(), end: OWN.into(), limit: 64, reverse: false })
}

pub(super) fn is_of_a_service(key: &str) -> bool {
    let inside = STATE_FOLDERS.iter().chain(&["layout/"]).find_map(|folder| key.strip_prefix(folder));
    key == keys::SERVICES || inside.is_some_and(|inside| inside.starts_with(services::PREFIX))
}

/// The services of the template that comes to exactly what `state` has of them, if there is one.
pub(super) fn seeds(host: &Host, manifest: &Manifest, state: &dyn View) -> Result<Option<Vec<Service>>> {
    let Some(stored) = services::stored(state)?.filter(|stored| !stored.is_empty()) else { return Ok(None) };
    let (folder, is_a_tenants) = (host.project_folder(), host.environment().shared.meter.is_some());
    let of_the_project = std::iter::once_with(|| Project::read(&folder).ok()?.settings.template).flatten();
    let built_in = template::BUILT_IN.iter().map(|(id, _)| (*id).to_owned());
    // A tenant can import any origin, so that is never taken as a path on the host.
    let origin = Conditions::of(state)?.origin.filter(|_| !is_a_tenants);
    let names = origin.into_iter().chain(of_the_project).chain(built_in);
    let elsewhere = |name: &str| (!is_a_tenants).then(|| template::read(Path::new(""), name).ok())?;
    let read = |name: String| template::read(&folder, &name).ok().or_else(|| elsewhere(&name));
    let unseeded = |all: &[Service]| Vec::from_iter(all.iter().map(|it| Service { seed: None, ..it.clone() }));
    let wanted = fingerprint(state)?;
    for mut services in names.filter_map(read).filter(|services| unseeded(services) == unseeded(&stored)) {
        let trial = Scratch::new();
        let environment = Environment::new(host.environment().shared.clone(), trial.clone(), Some(BEING_MADE));
        let mut draft = Draft { manifest: manifest.without_skills(), has_new_services: true, ..Draft::default() };
        if environment.activate(&mut draft, &services).is_ok() && fingerprint(&*trial.view())? == wanted {
            services
                .iter_mut()
                .filter_map(|service| service.seed.as_mut())
                .for_each(|seed| seed.origin = "seed".into());
            return Ok(Some(services));
        }
    }
    Ok(None)
}

fn fingerprint(state: &dyn View) -> Result<Vec<u8>> {
    let mut sum = Sha256::new();
    for document in documents(state) {
        let (key, value) = document?;
        if is_of_a_service(&key) && key != keys::SERVICES {
            sum.update(encode(&(key, value.len())));
            sum.update(value);
        }
    }
    Ok(sum.finalize().to_vec())
}
