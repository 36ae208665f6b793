//! Deploying: each release is checked, and then stored and made the current one in a single commit.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use stagehost_process::{Problem, Severity};
use stagehost_store::{Digest, View, Writes};

use super::account::Account;
use super::bundle::Index;
use super::control::{keys, load, stored};
use super::provision::Provision;
use super::{Bundle, Hosting, Tenant, tenants};
use crate::services::template;
use crate::{Error, Host, Result, real_time, refuse};

/// How many can be rolled back to.
const KEPT_RELEASES: usize = 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Release {
    pub number: u64,
    /// Of its files.
    pub digest: Digest,
    pub at: i64,
    pub by: String,
    pub files: usize,
    pub bytes: u64,
    /// The release that it has gone back to.
    pub rollback_to: Option<u64>,
}

#[derive(Debug)]
pub struct Deployed {
    pub release: Release,
    /// It is not if the tenant was running these very files.
    pub is_new: bool,
    pub warnings: Vec<Problem>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct History {
    /// Oldest first. The last one runs.
    pub releases: Vec<Release>,
    /// Of their files, each counted once.
    pub bytes: u64,
}

impl Hosting {
    /// It is refused if the project has any error, and the tenant then runs what it did before. Earlier releases
    /// make room for it where the storage quota has none, since nothing else frees theirs.
    pub fn deploy(&self, tenant: &str, bundle: Bundle, by: &str) -> Result<Deployed> {
        let account = self.account(tenant)?;
        account.measure()?;
        // So that one which cannot fit is not compiled.
        account.releases_that_fit(&bundle.index, &*self.control.view()?)?;
        let mut warnings = account.try_out(&bundle)?;
        let (digest, mut deployed) = (bundle.index.digest(), None);
        self.change("deploy", json!({ "tenant": account.name, "digest": digest, "by": by }), |view| {
            let (tenant, history) = (account.tenant_in(view)?, History::of(&account.id, view)?);
            if let Some(current) = history.releases.last().filter(|current| current.digest == digest) {
                deployed = Some((current.clone(), false));
                return Ok(Writes::new());
            }
            let staying = account.releases_that_fit(&bundle.index, view)?;
            if let Some(lost) = history.latest().nth(staying) {
                let why =
                    format!("the storage quota is full, so release {} and those before it are not kept", lost.number);
                warnings.push(Problem::warning("releases", 1, why, "Delete environments, or ask the operator."));
            }
            let (release, writes) = add_release(view, tenant, (bundle, staying), (by, None))?;
            deployed = Some((release, true));
            Ok(writes)
        })?;
        let (release, is_new) = deployed.expect("a change that has committed has run");
        Ok(Deployed { release, is_new, warnings })
    }

    /// Oldest first.
    pub fn releases(&self, tenant: &str) -> Result<Vec<Release>> {
        let view = self.control.view()?;
        Ok(History::of(&tenants::require(&*view, tenant)?.id, &*view)?.releases)
    }

    /// Makes a new release with the files of an earlier one: the one before the current, unless `to` says.
    pub fn roll_back(&self, tenant: &str, to: Option<u64>, by: &str) -> Result<Release> {
        let mut made = None;
        self.change("deploy", json!({ "tenant": tenant, "rollback": to, "by": by }), |view| {
            let tenant = tenants::require(view, tenant)?;
            let wanted = to.or(tenant.deployment.map(|current| current - 1));
            let History { releases, .. } = History::of(&tenant.id, view)?;
            let Some(earlier) = releases.iter().find(|release| Some(release.number) == wanted) else {
                let which = to.map_or("earlier release".into(), |number| format!("release {number}"));
                let advice = "`stagehost deploy --history` shows those that are kept";
                return Err(Error::Missing(format!("{} has no {which}. {advice}.", tenant.name)));
            };
            let bundle = Bundle::of_stored(index_of(&tenant.id, &earlier.digest, view)?);
            let (release, writes) = add_release(view, tenant, (bundle, KEPT_RELEASES - 1), (by, wanted))?;
            made = Some(release);
            Ok(writes)
        })?;
        Ok(made.expect("a change that has committed has run"))
    }
}

impl Account {
    /// How many of the latest releases can stay beside a new one. It is refused if it does not fit even alone.
    fn releases_that_fit(&self, new: &Index, view: &dyn View) -> Result<usize> {
        let history = History::of(&self.id, view)?;
        let fits = |contents: &BTreeMap<Digest, u64>| match contents.values().sum::<u64>().saturating_sub(history.bytes)
        {
            0 => Ok(()),
            growth => self.meter.check_storage(growth),
        };
        let (mut contents, mut staying) = (BTreeMap::from_iter(new.files.values().cloned()), 0);
        fits(&contents)?;
        for release in history.latest() {
            contents.extend(index_of(&self.id, &release.digest, view)?.files.into_values());
            if fits(&contents).is_err() {
                break;
            }
            staying += 1;
        }
        Ok(staying)
    }

    /// Deploys the files to an environment in memory, and gives what is worth a warning.
    fn try_out(self: &Arc<Self>, bundle: &Bundle) -> Result<Vec<Problem>> {
        let _one_at_a_time = self.deploying.lock();
        let standing = self.standing()?;
        let scratch = self.scratch_folder()?;
        bundle.index.unpack(scratch.path(), |digest| Ok(bundle.contents[digest].clone()))?;
        let provision =
            Arc::new(Provision::of(self, standing.basis.clone(), scratch.path().to_owned(), BTreeMap::new())?);
        let services = provision.template.as_ref().map(|named| template::read(scratch.path(), named)).transpose()?;
        let problems = Host::workshop_of(self, provision, services.unwrap_or_default())?.problems();
        let errors: Vec<_> =
            problems.iter().filter(|it| it.severity == Severity::Error).map(Problem::to_string).collect();
        if errors.is_empty() { Ok(problems) } else { refuse(format!("Nothing was deployed.\n{}", errors.join("\n"))) }
    }
}

impl History {
    pub(super) fn of(id: &str, view: &dyn View) -> Result<Self> {
        Ok(load(view, &keys::owned(id, "releases"))?.unwrap_or_default())
    }

    /// Those that may stay beside one more, newest first.
    fn latest(&self) -> impl Iterator<Item = &Release> {
        self.releases.iter().rev().take(KEPT_RELEASES - 1)
    }

    /// The size of each file that its releases have, by digest. `newest` is not stored yet.
    fn contents(&self, id: &str, view: &dyn View, newest: Option<&Index>) -> Result<BTreeMap<Digest, u64>> {
        let stored = &self.releases[..self.releases.len() - usize::from(newest.is_some())];
        let mut contents: BTreeMap<_, _> = newest.iter().flat_map(|index| index.files.values().cloned()).collect();
        for release in stored {
            contents.extend(index_of(id, &release.digest, view)?.files.into_values());
        }
        Ok(contents)
    }
}

/// The writes that add it beside the `staying` latest, and that remove what no kept release has any more.
fn add_release(
    view: &dyn View,
    mut tenant: Tenant,
    (Bundle { index, contents, .. }, staying): (Bundle, usize),
    (by, rollback_to): (&str, Option<u64>),
) -> Result<(Release, Writes)> {
    let (id, number) = (tenant.id.clone(), tenant.deployment.unwrap_or(0) + 1);
    let (digest, files, bytes) = (index.digest(), index.files.len(), index.bytes());
    let release = Release { number, digest, at: real_time(), by: by.to_owned(), files, bytes, rollback_to };
    let mut history = History::of(&id, view)?;
    let before = history.contents(&id, view, None)?;
    history.releases.push(release.clone());
    let dropped: Vec<_> = history.releases.drain(..history.releases.len().saturating_sub(staying + 1)).collect();
    let after = history.contents(&id, view, Some(&index))?;
    history.bytes = after.values().sum();

    let is_kept = |digest: &Digest| history.releases.iter().any(|release| release.digest == *digest);
    let mut writes: Writes =
        dropped.iter().filter(|old| !is_kept(&old.digest)).map(|old| (index_key(&id, &old.digest), None)).collect();
    writes.extend(before.keys().filter(|it| !after.contains_key(*it)).map(|it| (content_key(&id, it), None)));
    let new = contents.into_iter().filter(|(digest, _)| !before.contains_key(digest));
    writes.extend(new.map(|(digest, content)| (content_key(&id, &digest), Some(content))));
    tenant.deployment = Some(number);
    writes.insert(index_key(&id, &release.digest), stored(&index));
    writes.insert(keys::owned(&id, "releases"), stored(&history));
    writes.insert(keys::tenant(&tenant.name), stored(&tenant));
    Ok((release, writes))
}

pub(super) fn index_of(id: &str, digest: &Digest, view: &dyn View) -> Result<Index> {
    load(view, &index_key(id, digest))?.ok_or_else(|| missing(digest))
}

pub(super) fn content_of(id: &str, digest: &Digest, view: &dyn View) -> Result<Vec<u8>> {
    view.get(&content_key(id, digest))?.ok_or_else(|| missing(digest))
}

/// Found without reading what is under them.
pub(super) fn content_keys(id: &str, view: &dyn View) -> Result<BTreeSet<String>> {
    Ok(History::of(id, view)?.contents(id, view, None)?.keys().map(|digest| content_key(id, digest)).collect())
}

fn index_key(id: &str, digest: &Digest) -> String {
    keys::owned(id, &format!("index/{digest}"))
}

fn content_key(id: &str, digest: &Digest) -> String {
    format!("contents/{id}/{digest}")
}

fn missing(digest: &Digest) -> Error {
    stagehost_store::Error::corrupt(format!("part {digest} of a deployment"), "it is missing").into()
}
