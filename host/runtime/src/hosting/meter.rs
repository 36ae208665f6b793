//! Holds a tenant to its quotas on this host, and shares what it has used with the other hosts.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use stagehost_sandbox::{OverQuota, Share};
use stagehost_store::{Durability, View, Writes};

use super::Quotas;
use super::control::{Control, keys, load, stored};
use super::quotas::{Spent, Tally};
use crate::{Error, Result, real_time};

/// Nothing frees storage by itself, so this only keeps a client from asking without pause.
pub(super) const UNTIL_SOMETHING_IS_DELETED: Duration = Duration::from_secs(60);

/// It never touches the database when it admits a call.
pub(crate) struct Meter {
    id: String,
    pub share: Arc<Share>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    quotas: Quotas,
    /// The stored one, with `unsaved` added.
    tally: Tally,
    unsaved: Spent,
    /// Its changes to the control store on this host, counted as calls are.
    changes: Tally,
    running: u64,
    stored_bytes: u64,
    /// It has been used since its storage was last measured.
    may_have_grown: bool,
    is_deleted: bool,
}

/// Counts against its tenant's concurrency until it is dropped.
#[derive(Default)]
pub struct Permit(Option<Arc<Meter>>);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Use {
    Call,
    /// Allowed whatever is stored, since that is how storage is freed.
    Administration,
    /// A thread for its automation. The jobs on it are counted one by one.
    Worker,
}

impl Meter {
    pub(super) fn load(id: &str, view: &dyn View) -> Result<Arc<Self>> {
        let state = State { tally: tally_of(id, view)?, may_have_grown: true, ..State::default() };
        Ok(Arc::new(Self { id: id.to_owned(), share: Arc::default(), state: Mutex::new(state) }))
    }

    pub(crate) fn admit(self: &Arc<Self>, purpose: Use) -> Result<Permit> {
        let mut state = self.current()?;
        let storage = if purpose == Use::Administration { Ok(()) } else { state.check_storage(0) };
        let verdict = storage.and(state.tally.check(&state.quotas)).and(state.check_concurrency());
        if purpose != Use::Worker {
            state.spend(Spent { calls: verdict.is_ok().into(), refused: verdict.is_err().into(), ..Spent::default() });
        }
        verdict?;
        state.running += 1;
        Ok(Permit(Some(self.clone())))
    }

    /// Each change takes the lock that all tenants share, so these have a rate of their own.
    pub(super) fn admit_change(&self) -> Result<()> {
        let (mut state, now) = (self.current()?, real_time());
        let Some(quota) = state.quotas.changes else { return Ok(()) };
        let rate = Quotas { calls: Some(quota), ..Quotas::default() };
        state.changes.add(Spent::default(), &rate, now);
        if let Err(over) = state.changes.check(&rate) {
            state.spend(Spent { refused: 1, ..Spent::default() });
            let message =
                format!("This tenant has used its quota of {quota} changes to tokens, secrets and releases a minute.");
            return Err(OverQuota { quota: "changes", message, ..over }.into());
        }
        state.changes.add(Spent { calls: 1, ..Spent::default() }, &rate, now);
        Ok(())
    }

    /// Counts a job, unless it has to wait. One that an actor waits for was admitted with that actor's call.
    pub(crate) fn admit_job(&self, is_awaited: bool) -> bool {
        let Ok(mut state) = self.current() else { return is_awaited };
        let is_admitted = is_awaited || state.check_storage(0).and(state.tally.check(&state.quotas)).is_ok();
        state.spend(Spent { calls: is_admitted.into(), ..Spent::default() });
        is_admitted
    }

    /// Refuses if it is full, or would be with `more` bytes.
    pub(super) fn check_storage(&self, more: u64) -> Result<()> {
        Ok(self.state.lock().check_storage(more)?)
    }

    pub(super) fn quotas(&self) -> Quotas {
        self.state.lock().quotas
    }

    pub(super) fn set_quotas(&self, quotas: Quotas) {
        let mut state = self.state.lock();
        (state.quotas, state.may_have_grown) = (quotas, true);
    }

    /// Whether its storage has to be measured for its quota to hold.
    pub(super) fn wants_measuring(&self) -> bool {
        let state = self.state.lock();
        state.quotas.storage.is_some() && (state.may_have_grown || state.running > 0 || state.check_storage(0).is_err())
    }

    pub(super) fn set_stored_bytes(&self, bytes: u64) {
        let mut state = self.state.lock();
        (state.stored_bytes, state.may_have_grown) = (bytes, false);
    }

    pub(super) fn close(&self) {
        self.state.lock().is_deleted = true;
    }

    /// Whether nothing would be lost if it were dropped.
    pub(super) fn is_at_rest(&self) -> bool {
        self.current().map_or(true, |state| state.running == 0 && state.unsaved == Spent::default())
    }

    fn current(&self) -> Result<parking_lot::MutexGuard<'_, State>> {
        let mut state = self.state.lock();
        state.spend(Spent { cpu: self.share.take_cpu_time(), ..Spent::default() });
        if state.is_deleted { Err(Error::Missing("This tenant has been deleted.".into())) } else { Ok(state) }
    }

    /// Takes in what all hosts have used.
    fn adopt(&self, mut tally: Tally) {
        let mut state = self.state.lock();
        tally.add(state.unsaved, &state.quotas, real_time());
        state.tally = tally;
    }
}

impl State {
    fn spend(&mut self, spent: Spent) {
        self.tally.add(spent, &self.quotas, real_time());
        self.unsaved.add(spent);
        self.may_have_grown |= spent.calls > 0 || !spent.cpu.is_zero();
    }

    fn check_concurrency(&self) -> Result<(), OverQuota> {
        let Some(quota) = self.quotas.concurrency.filter(|quota| self.running >= *quota) else { return Ok(()) };
        let message = format!("This tenant has as many calls and jobs under way as its quota of {quota} allows.");
        Err(OverQuota { quota: "concurrency", message, retry_after: Duration::from_secs(1) })
    }

    fn check_storage(&self, more: u64) -> Result<(), OverQuota> {
        let Some(quota) = self.quotas.storage.filter(|quota| self.stored_bytes + more > quota.0) else { return Ok(()) };
        let message = format!(
            "This tenant has no room left in its storage quota of {quota}. Delete environments, or ask the operator to prune them or to raise it."
        );
        Err(OverQuota { quota: "storage", message, retry_after: UNTIL_SOMETHING_IS_DELETED })
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        if let Some(meter) = &self.0 {
            let mut state = meter.state.lock();
            (state.running, state.may_have_grown) = (state.running - 1, true);
        }
    }
}

pub(super) fn tally_of(id: &str, view: &dyn View) -> Result<Tally> {
    Ok(load(view, &keys::owned(id, "usage"))?.unwrap_or_default())
}

/// Stores what these meters have counted, in one commit, and tells them what the other hosts have.
pub(super) fn reconcile(control: &Control, meters: &[Arc<Meter>]) -> Result<()> {
    let take = |meter: &Meter| meter.current().map(|mut state| std::mem::take(&mut state.unsaved)).unwrap_or_default();
    let (idle, used): (Vec<_>, Vec<_>) =
        meters.iter().map(|meter| (&**meter, take(meter))).partition(|(_, spent)| *spent == Spent::default());
    if !used.is_empty() {
        let put_back = |_: &Error| used.iter().for_each(|(meter, spent)| meter.state.lock().unsaved.add(*spent));
        save(control, &used).inspect_err(put_back)?.into_iter().for_each(|(meter, tally)| meter.adopt(tally));
    }
    let limited: Vec<_> = idle.into_iter().map(|(meter, _)| meter).filter(|it| it.quotas().has_a_rate()).collect();
    if limited.is_empty() {
        return Ok(());
    }
    let view = control.view()?;
    limited.into_iter().try_for_each(|meter| tally_of(&meter.id, &*view).map(|tally| meter.adopt(tally)))
}

fn save<'a>(control: &Control, used: &[(&'a Meter, Spent)]) -> Result<Vec<(&'a Meter, Tally)>> {
    let (mut transaction, mut writes, mut saved) = (control.installation.control.write()?, Writes::new(), Vec::new());
    for &(meter, spent) in used {
        let mut tally = tally_of(&meter.id, &*transaction)?;
        // A tenant that has just been deleted has no tally, and is not to get a new one.
        if tally.calls > 0 || transaction.get(&keys::id(&meter.id))?.is_some() {
            tally.add(spent, &meter.quotas(), real_time());
            writes.insert(keys::owned(&meter.id, "usage"), stored(&tally));
            saved.push((meter, tally));
        }
    }
    transaction.apply(&writes)?;
    transaction.commit(Durability::Lazy)?;
    Ok(saved)
}
