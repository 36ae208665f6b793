//! Checks what an image holds, since anyone may have written it and the host trusts its own store.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use stagehost_process::run::{Event, Run};
use stagehost_store::{Digest, encode};

use crate::calls::ComponentCall;
use crate::conditions::{EPOCH, LATEST, VirtualClock};
use crate::project::Source;
use crate::services::{Live, Service, template};
use crate::state::{OpeningId, Todo, keys};
use crate::tools::Cursor;
use crate::tools::completion::Receipt;
use crate::work::Work;

/// Far more than any environment has had, and far from overflowing.
const LARGEST_COUNT: u64 = 1 << 60;

/// Takes an image's documents in their order, and then its blobs.
#[derive(Default)]
pub(super) struct Scrutiny {
    last_key: String,
    /// The processes that runs have pinned, and that have not come yet.
    pinned: BTreeSet<Digest>,
    /// The work that the runs have pending, by its key.
    work: BTreeMap<String, Work>,
}

#[derive(Deserialize)]
struct StoredEvent {
    event: Event,
    previous: u64,
}

impl Scrutiny {
    /// The document as it is to be stored, or what is wrong with it.
    pub(super) fn document(&mut self, key: &str, value: Vec<u8>) -> Result<Vec<u8>, String> {
        if std::mem::replace(&mut self.last_key, key.to_owned()).as_str() >= key {
            return Err("its key is repeated or out of order".into());
        }
        let is_sound = match key.split_inclusive('/').next().unwrap_or_default() {
            "data/" | "file/" | stagehost_git::FOLDER => true,
            "cursor/" => read::<Cursor>(&value).map(|_| true)?,
            "following/" => read::<String>(&value).map(|_| true)?,
            "layout/" => read::<u32>(&value).map(|_| true)?,
            "todo/" => read::<Todo>(&value)?.key() == key,
            "usage/" => read::<u64>(&value).map(|_| true)?,
            keys::REQUESTS => read::<Receipt>(&value).map(|_| true)?,
            keys::UNLOCKS => read::<OpeningId>(&value).map(|_| true)?,
            keys::EVENTS => {
                let StoredEvent { event, previous } = read(&value)?;
                keys::event(event.sequence) == key && previous < event.sequence && event.sequence < LARGEST_COUNT
            }
            keys::RUNS => self.run(read(&value)?) == key,
            keys::WORK => self.work.remove(key) == Some(read(&value)?),
            keys::SERVICES => check_services(&read::<Vec<Service>>(&value)?).map(|()| true)?,
            keys::CALLS => {
                let call = read::<ComponentCall>(&value)?.inherited().ok_or("it is no job's call")?;
                return Ok(encode(&call));
            }
            _ => return Err(format!("no environment has the key {key:?}")),
        };
        if is_sound { Ok(value) } else { Err(format!("its document does not belong under {key:?}")) }
    }

    pub(super) fn blob(&mut self, digest: &Digest, content: &[u8]) -> Result<(), String> {
        if Digest::of(content) != *digest || !self.pinned.remove(digest) {
            return Err("its blob is not the process of any run".into());
        }
        read::<Source>(content).map(drop)
    }

    pub(super) fn end(&self, clock: Option<VirtualClock>) -> Result<(), String> {
        if !self.pinned.is_empty() || !self.work.is_empty() {
            Err("a run lacks its process or its pending work".into())
        } else if clock.is_some_and(|clock| !(EPOCH..LATEST).contains(&clock.now) || clock.writes > LARGEST_COUNT) {
            Err("its clock is not between the years 2026 and 9000".into())
        } else {
            Ok(())
        }
    }

    /// Gives its key.
    fn run(&mut self, run: Run) -> String {
        for opening in &run.openings {
            let work = Work::Opening(OpeningId { run: run.id.clone(), number: opening.number });
            self.work.extend(opening.due().map(|due| (keys::work(due, &work.id()), work)));
        }
        self.pinned.extend(run.process.map(|pin| pin.digest.into()));
        keys::run(&run.id)
    }
}

/// By the rules of a template.
pub(super) fn check_services(services: &[Service]) -> Result<(), String> {
    if services.len() > template::MAX_SERVICES {
        return Err(format!("it has more than {} services", template::MAX_SERVICES));
    }
    let mut ids = BTreeSet::new();
    for Service { id, plugin, live, seed, .. } in services {
        template::checked_id(plugin.clone())?;
        if !ids.insert(template::checked_id(id.clone())?) {
            return Err(format!("two services have the id \"{id}\""));
        }
        let checked = live.clone().map(|Live { url, secret, user }| Live::new(url, secret, user)).transpose();
        checked.map_err(|why| format!("the service {id} is live, and {why}"))?;
        if seed.as_ref().is_some_and(|seed| !["$seed", "$import"].contains(&seed.operation.as_str())) {
            return Err(format!("the service {id} has a seed of no known kind"));
        }
    }
    Ok(())
}

fn read<T: DeserializeOwned>(document: &[u8]) -> Result<T, String> {
    serde_json::from_slice(document).map_err(|error| format!("its document cannot be read: {error}"))
}
