//! What a protected branch asks of those who move it.

use serde::{Deserialize, Serialize};
use stagehost_replica_kit::git::{self, Update};
use stagehost_replica_kit::records::{self, Record, pad};
use stagehost_replica_kit::{Error, Result, encode};

use crate::ci::{self, Outcome};
use crate::people::User;
use crate::scope::{Scope, unsupported};

/// In the form in which GitHub's API and a seed give them.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    pub required_status_checks: Option<Checks>,
    pub required_pull_request_reviews: Option<Reviews>,
    pub restrictions: Option<Pushers>,
    pub enforce_admins: bool,
    pub required_linear_history: bool,
    pub allow_force_pushes: bool,
    pub allow_deletions: bool,
    pub lock_branch: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Checks {
    /// A pull request's head has to have its base in it.
    pub strict: bool,
    pub contexts: Vec<String>,
    #[serde(skip_serializing)]
    checks: Vec<Check>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Check {
    context: String,
    app_id: Option<i64>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reviews {
    pub required_approving_review_count: usize,
    pub dismiss_stale_reviews: bool,
    require_code_owner_reviews: bool,
    require_last_push_approval: bool,
}

impl Default for Reviews {
    fn default() -> Self {
        Self {
            required_approving_review_count: 1,
            dismiss_stale_reviews: false,
            require_code_owner_reviews: false,
            require_last_push_approval: false,
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pushers {
    pub users: Vec<String>,
    teams: Vec<String>,
    apps: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Protection {
    repo: u64,
    branch: String,
    rules: Rules,
}

impl Record for Protection {
    fn key(&self) -> String {
        key(self.repo, &self.branch)
    }
}

fn key(repo: u64, branch: &str) -> String {
    format!("protections/{}/{}", pad(repo), encode(branch))
}

impl Rules {
    pub fn of(here: &Scope, branch: &str) -> Result<Option<Self>> {
        Ok(records::load(&key(here.repo.id, branch))?.map(|Protection { rules, .. }| rules))
    }

    /// Checks them, and stores them in place of those that the branch had.
    pub fn impose(mut self, here: &Scope, branch: &str) -> Result<Self> {
        if let Some(Checks { contexts, checks, .. }) = &mut self.required_status_checks {
            for Check { context, app_id } in checks.drain(..) {
                // -1 is any app.
                unsupported("app_id", app_id.is_some_and(|id| id != -1))?;
                contexts.extend(Some(context).filter(|context| !contexts.contains(context)));
            }
        }
        if let Some(reviews) = &self.required_pull_request_reviews {
            unsupported("require_code_owner_reviews", reviews.require_code_owner_reviews)?;
            unsupported("require_last_push_approval", reviews.require_last_push_approval)?;
            if reviews.required_approving_review_count > 6 {
                return Err(Error::invalid(
                    "required_approving_review_count",
                    "required_approving_review_count must be 0 to 6",
                ));
            }
        }
        if let Some(Pushers { users, teams, apps }) = &self.restrictions {
            unsupported("restrictions.teams", !teams.is_empty())?;
            unsupported("restrictions.apps", !apps.is_empty())?;
            users.iter().try_for_each(|login| User::given("restrictions.users", login).map(drop))?;
        }
        records::save(&Protection { repo: here.repo.id, branch: branch.into(), rules: self.clone() }).map(|()| self)
    }

    pub fn lift(self, here: &Scope, branch: &str) -> Result<()> {
        records::remove(&Protection { repo: here.repo.id, branch: branch.into(), rules: self })
    }

    /// Whether they hold for this user. Those on force pushes and deletions hold for everyone regardless.
    pub fn bind(&self, user: &User) -> bool {
        self.enforce_admins || !user.is_admin
    }

    /// Why a user whom they bind may not move the branch in any way.
    pub fn shuts_out(&self, user: &User) -> Option<String> {
        let is_listed = |pushers: &Pushers| user.is_admin || pushers.users.iter().any(|login| user.person.is(login));
        if self.lock_branch {
            return Some("Cannot change this locked branch.".into());
        }
        (!self.restrictions.as_ref().is_none_or(is_listed))
            .then(|| "You're not authorized to push to this branch.".into())
    }

    pub fn unmet_check(&self, here: &Scope, sha: &str) -> Result<Option<String>> {
        let Some(Checks { contexts, .. }) = &self.required_status_checks else { return Ok(None) };
        let verdicts = ci::verdicts(here, sha)?;
        Ok(contexts.iter().find_map(|context| {
            // A status and a check run of one name both have to pass.
            let worst = verdicts.iter().filter(|(name, _)| name == context).map(|(_, outcome)| *outcome).max();
            let state = match worst {
                Some(Outcome::Passed) => return None,
                Some(Outcome::Pending) => "pending",
                Some(Outcome::Failed) => "failing",
                None => "expected",
            };
            Some(format!("Required status check \"{context}\" is {state}."))
        }))
    }

    /// Why the scope's user may not move the branch like this, without a pull request.
    pub fn forbid(&self, here: &Scope, Update { old, new, .. }: &Update) -> Result<Option<String>> {
        let because = |why: &str| Ok(Some(why.to_owned()));
        match (old, new) {
            _ if old == new => return Ok(None),
            (_, None) if !self.allow_deletions => return because("Cannot delete this branch."),
            (Some(old), Some(new)) if !self.allow_force_pushes && !git::is_ancestor(&here.git, old, new)? => {
                return because("Cannot force-push to this branch.");
            }
            _ if !self.bind(&here.user) => return Ok(None),
            _ => {}
        }
        let (None, Some(new)) = (self.shuts_out(&here.user), new) else { return Ok(self.shuts_out(&here.user)) };
        if self.required_pull_request_reviews.is_some() {
            return because("Changes must be made through a pull request.");
        }
        if self.required_linear_history {
            let gained = here.git.log(&git::between(old.as_deref(), new), git::ALL)?;
            if gained.iter().any(|commit| commit.parents.len() > 1) {
                return because("This branch must not contain merge commits.");
            }
        }
        self.unmet_check(here, new)
    }
}
