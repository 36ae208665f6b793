//! The tokens that say who calls over HTTP. Only their hashes are kept.

use serde::{Deserialize, Serialize};
use serde_json::json;
use stagehost_process::expression::parse_duration;
use stagehost_store::{Digest, Scan, View, Writes, plain_name};

use super::{Hosting, LOCAL, control};
use crate::connection::actor_name;
use crate::state::each_document;
use crate::{Error, Result, new_seed, real_time, refuse};

/// What every token starts with, so that one can be told from a user's name, and found by a secret scanner.
pub const TOKEN_PREFIX: &str = "sht_";
const ID_LENGTH: usize = 16;
const LONGEST_LABEL: usize = 200;
const MOST_FOR_A_TENANT: usize = 10_000;
const TOKENS: &str = "tokens/";
/// Written with the first token and never removed, so that revoking the last one does not open the server.
const ARE_NEEDED: &str = "tokens-needed";

/// What a token lets its bearer be. A tenant of `None` is the local project.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Access {
    Actor { tenant: Option<String>, environment: String, actor: String },
    TenantAdmin { tenant: Option<String> },
    Operator,
}

/// All that is known of a token but the token itself. Times are milliseconds since the Unix epoch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Token {
    pub id: String,
    #[serde(flatten)]
    pub access: Access,
    pub label: Option<String>,
    pub created: i64,
    pub expires: Option<i64>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    token: Token,
    hash: Digest,
    /// The id of its tenant, so that a later tenant of the same name does not inherit it.
    owner: Option<String>,
}

impl Access {
    pub fn tenant(&self) -> Option<&str> {
        match self {
            Self::Actor { tenant, .. } | Self::TenantAdmin { tenant } => tenant.as_deref(),
            Self::Operator => None,
        }
    }

    /// With each name as it is kept, or what is wrong with one.
    pub fn checked(self) -> Result<Self> {
        let name = |what: &str, typed: String| {
            plain_name(&typed)
                .ok_or_else(|| Error::Setup(format!("The name of {what} is up to 63 letters, digits, _, - and dots.")))
        };
        let of_tenant = |tenant: Option<String>| tenant.map(|typed| name("a tenant", typed)).transpose();
        Ok(match self {
            Self::Actor { tenant, environment, actor } => Self::Actor {
                tenant: of_tenant(tenant)?,
                environment: name("an environment", environment)?,
                actor: actor_name(&actor).map_err(Error::Setup)?,
            },
            Self::TenantAdmin { tenant } => Self::TenantAdmin { tenant: of_tenant(tenant)? },
            Self::Operator => Self::Operator,
        })
    }
}

impl Token {
    /// When a token that is to last for `duration`, such as `30d`, expires.
    pub fn expiry_in(duration: &str) -> Result<i64> {
        let lifetime = i64::try_from(parse_duration(duration).map_err(Error::Setup)?.as_millis()).unwrap_or(0);
        match lifetime > 0 {
            true => Ok(real_time() + lifetime),
            false => Err(Error::Setup(format!("A token cannot last {duration}. Give a time such as 12h or 30d."))),
        }
    }

    pub fn has_expired(&self) -> bool {
        self.expires.is_some_and(|expires| expires <= real_time())
    }
}

impl Hosting {
    /// Gives the token itself too, for the only time.
    pub fn create_token(&self, access: Access, label: Option<String>, expires: Option<i64>) -> Result<(String, Token)> {
        if label.as_ref().is_some_and(|label| label.len() > LONGEST_LABEL || label.contains(char::is_control)) {
            return Err(Error::Setup(format!("A token's label is one line of at most {LONGEST_LABEL} bytes.")));
        }
        let access = access.checked()?;
        let owner = self.owner_id(access.tenant())?;
        let id = new_seed()?[..ID_LENGTH].to_owned();
        let secret = format!("{TOKEN_PREFIX}{id}_{}", new_seed()?);
        let token = Token { id, access, label, created: real_time(), expires };
        let stored = Stored { token, hash: Digest::of(secret.as_bytes()), owner };
        self.change("token-create", json!(stored.token), |view| {
            if view.scan(&Scan::under(&index(stored.owner.as_deref()), MOST_FOR_A_TENANT))?.len() == MOST_FOR_A_TENANT {
                return refuse(format!("There are {MOST_FOR_A_TENANT} tokens, which is the limit. Revoke some first."));
            }
            let [own, listed] = stored.keys();
            let mark = || control::stored(&true);
            Ok(Writes::from([(own, control::stored(&stored)), (listed, mark()), (ARE_NEEDED.to_owned(), mark())]))
        })?;
        Ok((secret, stored.token))
    }

    /// Whether a token has ever been made.
    pub fn needs_tokens(&self) -> Result<bool> {
        Ok(self.control().read()?.get(ARE_NEEDED)?.is_some())
    }

    /// `None` unless `secret` is a token that works now.
    pub fn authenticate(&self, secret: &str) -> Result<Option<Token>> {
        let Some(stored) = id_in(secret).map(|id| self.stored(id)).transpose()?.flatten() else { return Ok(None) };
        // Hashes are compared, so the time that it takes tells nothing of the token.
        let works = stored.hash == Digest::of(secret.as_bytes()) && !stored.token.has_expired();
        Ok((works && self.has_its_tenant(&stored)?).then_some(stored.token))
    }

    /// Everyone's, oldest first.
    pub fn tokens(&self) -> Result<Vec<Token>> {
        let mut tokens = Vec::new();
        for stored in self.all_stored()? {
            if self.has_its_tenant(&stored)? {
                tokens.push(stored.token);
            }
        }
        Ok(oldest_first(tokens))
    }

    /// One tenant's, oldest first. No operator's token is among them.
    pub fn tokens_of(&self, tenant: Option<&str>) -> Result<Vec<Token>> {
        let folder = index(self.owner_id(tenant)?.as_deref());
        let (view, mut tokens) = (self.control().read()?, Vec::new());
        for document in each_document(&*view, Scan::under(&folder, 256)) {
            tokens.extend(load(&*view, &document?.0[folder.len()..])?.map(|stored| stored.token));
        }
        tokens.retain(|token| token.access != Access::Operator);
        Ok(oldest_first(tokens))
    }

    /// Takes a token or its id. One that `is_within_reach` turns down is treated as one that there is not.
    pub fn revoke_token(&self, named: &str, is_within_reach: impl Fn(&Access) -> bool) -> Result<Token> {
        let named = named.trim().to_lowercase();
        let id = id_in(&named).or(Some(named.as_str()).filter(|id| is_an_id(id)));
        let stored = id.map(|id| self.stored(id)).transpose()?.flatten();
        let Some(stored) = stored.filter(|stored| is_within_reach(&stored.token.access)) else {
            return Err(Error::Missing("There is no such token. `stagehost token list` shows their ids.".into()));
        };
        self.change("token-revoke", json!({ "id": stored.token.id }), |_| Ok(stored.removal().collect()))?;
        Ok(stored.token)
    }

    /// Removes the tokens that can never work again.
    pub fn forget_dead_tokens(&self) -> Result<()> {
        let mut writes = Writes::new();
        for stored in self.all_stored()? {
            if stored.token.has_expired() || !self.has_its_tenant(&stored)? {
                writes.extend(stored.removal());
            }
        }
        if writes.is_empty() { Ok(()) } else { self.change("token-forget", json!({}), |_| Ok(writes)) }
    }

    fn stored(&self, id: &str) -> Result<Option<Stored>> {
        load(&*self.control().read()?, id)
    }

    fn all_stored(&self) -> Result<Vec<Stored>> {
        let view = self.control().read()?;
        let documents = each_document(&*view, Scan::under(TOKENS, 256));
        documents.map(|document| document.and_then(|(key, value)| control::unwrap(&key, &value))).collect()
    }

    fn owner_id(&self, tenant: Option<&str>) -> Result<Option<String>> {
        tenant.map(|name| Ok(self.tenant(name)?.id)).transpose()
    }

    fn has_its_tenant(&self, stored: &Stored) -> Result<bool> {
        match self.owner_id(stored.token.access.tenant()) {
            Err(Error::Missing(_)) => Ok(false),
            owner => Ok(owner? == stored.owner),
        }
    }
}

impl Stored {
    /// Its own, and its place in its tenant's list.
    fn keys(&self) -> [String; 2] {
        [TOKENS, &index(self.owner.as_deref())].map(|folder| format!("{folder}{}", self.token.id))
    }

    fn removal(&self) -> impl Iterator<Item = (String, Option<Vec<u8>>)> + use<> {
        self.keys().into_iter().map(|key| (key, None))
    }
}

fn load(view: &dyn View, id: &str) -> Result<Option<Stored>> {
    control::load(view, &format!("{TOKENS}{id}"))
}

fn index(owner: Option<&str>) -> String {
    control::keys::owned(owner.unwrap_or(LOCAL), TOKENS)
}

fn oldest_first(mut tokens: Vec<Token>) -> Vec<Token> {
    tokens.sort_by_key(|token| token.created);
    tokens
}

fn id_in(secret: &str) -> Option<&str> {
    Some(secret.strip_prefix(TOKEN_PREFIX)?.split_once('_')?.0).filter(|id| is_an_id(id))
}

fn is_an_id(text: &str) -> bool {
    text.len() == ID_LENGTH && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
