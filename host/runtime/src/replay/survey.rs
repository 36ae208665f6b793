//! Which entries a recording has, and what has to be known of them all before its first line is written.

use std::collections::{BTreeMap, BTreeSet};

use stagehost_store::{Digest, EffectKind, Entry, Origin, Status, View, Writes, decode};

use super::performing::OPERATORS_TOOLS;
use crate::deployment::Manifest;
use crate::state::{history, keys};
use crate::{ConnectorOrigin, Result};

/// What links start with in a recording, whichever address the host was served at.
const ORIGIN: &str = "http://stagehost.test";
/// The host's tools that only describe others, or tell how the host is doing.
const DESCRIBING_TOOLS: [&str; 6] =
    ["list-tools", "search-tools", "describe-tool", "list_gateway_tools", "list_aggregate_tools", "gateway_health"];

#[derive(Default)]
pub(super) struct Survey {
    /// The deployment that the last entry ran on.
    pub last: Manifest,
    /// Each component that was called, and for a dropped-in one the entry at which it last ran other code.
    pub components: BTreeMap<String, Option<u64>>,
    /// What each address that the host was served at becomes.
    pub origins: BTreeMap<String, String>,
    /// The names of all the secrets that were ever granted.
    pub secrets: BTreeSet<String>,
    /// Those that components have required.
    pub folders: BTreeSet<String>,
}

impl Survey {
    pub(super) fn of(view: &dyn View, after: u64, mut manifest: Manifest) -> Result<Self> {
        let (mut survey, mut is_new, mut reached) = (Self::default(), true, BTreeSet::new());
        let mut code = BTreeMap::<String, Digest>::new();
        for item in history(view, after) {
            let (entry, writes) = item?;
            if let Some(deployed) = deployment(&writes, view)? {
                (manifest, is_new) = (deployed, true);
            }
            if !is_a_step(&entry, &writes) {
                continue;
            }
            if std::mem::take(&mut is_new) {
                for entry in manifest.components.values() {
                    survey.secrets.extend(entry.grants.secrets.keys().cloned());
                    survey.folders.extend(entry.grants.files.required.iter().cloned());
                }
                survey.last.clone_from(&manifest);
            }
            survey.origins.extend(entry.given["origin"].as_str().map(|origin| (origin.into(), ORIGIN.into())));
            let urls = entry.effects.iter().filter_map(|effect| effect.request["url"].as_str());
            reached.extend(urls.map(|url| url.splitn(4, '/').take(3).collect::<Vec<_>>().join("/")));
            let nested = entry.effects.iter().filter(|effect| effect.kind == EffectKind::Call);
            let nested = nested.filter_map(|effect| effect.request["component"].as_str());
            for digest in entry.component.iter().map(Digest::as_str).chain(nested) {
                let mut components = manifest.components.iter().filter(|(_, it)| it.code.as_str() == digest);
                let has_the_tool =
                    components.clone().find(|(_, it)| it.tools.iter().any(|(name, _)| *name == entry.tool));
                let Some((name, used)) = has_the_tool.or(components.next()) else { continue };
                if used.origin != ConnectorOrigin::Server {
                    let name = used.service.as_ref().map_or(name, |service| &service.plugin);
                    let has_changed = code.insert(name.clone(), used.code.clone()).is_some_and(|old| old != used.code);
                    let changed = survey.components.entry(name.clone()).or_default();
                    *changed =
                        Some(entry.seq).filter(|_| has_changed && used.origin == ConnectorOrigin::DropIn).or(*changed);
                }
            }
        }
        if survey.last == Manifest::default() {
            survey.last = manifest;
        }
        // A connector's grants name such an address, so it has to stay.
        survey.origins.retain(|origin, _| !reached.contains(origin));
        Ok(survey)
    }
}

/// The one that `writes` activate.
pub(super) fn deployment(writes: &Writes, view: &dyn View) -> Result<Option<Manifest>> {
    let Some(Some(digest)) = writes.get(keys::DEPLOYMENT) else { return Ok(None) };
    Ok(Some(decode("deployment", &view.known_blob(&decode("deployment", digest)?)?)?))
}

/// Whether a replay makes the entry again. Of any other it is given the writes, if there are any.
pub(super) fn is_a_step(entry: &Entry, writes: &Writes) -> bool {
    match (entry.origin, entry.status) {
        (Origin::Operator, _) => OPERATORS_TOOLS.contains(&entry.tool.as_str()),
        (Origin::Caller, _) if DESCRIBING_TOOLS.contains(&entry.tool.as_str()) => false,
        // The answer came after the call had been taken away.
        (_, Status::Answered) => !writes.is_empty(),
        // Not one that was turned away before it became a call, or whose arguments could not be kept.
        (Origin::Caller, Status::Refused) => entry.result["success"] == false && !entry.arguments.is_null(),
        // Another connection had taken the event.
        (Origin::Caller, Status::Ok) => entry.tool != "get-next-event" || !writes.is_empty(),
        _ => true,
    }
}
