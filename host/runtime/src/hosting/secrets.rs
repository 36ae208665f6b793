//! Stored secrets. Components get them as they get those of `.env`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;
use stagehost_store::{Document, Scan, View, Writes};

use super::control::{keys, stored, unwrap};
use super::key::{Key, Sealed};
use super::{Hosting, tenants};
use crate::{Error, Result};

pub const MAX_SECRET_BYTES: usize = 64 << 10;
const MAX_SECRETS: usize = 256;
const LONGEST_NAME: usize = 128;
/// In place of an id, for the project in the host's folder.
pub(crate) const LOCAL: &str = "local";

#[derive(Debug, Serialize)]
pub struct SecretInfo {
    pub name: String,
    /// When it was last set.
    pub at: i64,
}

#[derive(Serialize, Deserialize)]
struct Secret {
    at: i64,
    sealed: Sealed,
}

/// A tenant's secrets as they are stored.
#[derive(Default, PartialEq)]
pub(crate) struct StoredSecrets(Vec<Document>);

impl Hosting {
    /// Gives the path of the key file, if it has had to make one.
    pub fn set_secret(&self, tenant: Option<&str>, name: &str, value: &str) -> Result<Option<PathBuf>> {
        let (root, name, mut made) = (&self.control.root, checked_name(name)?, None);
        if value.trim().is_empty() || value.len() > MAX_SECRET_BYTES || value.contains('\0') {
            return Err(Error::Setup(format!("A secret's value is text of 1 byte to {} KiB.", MAX_SECRET_BYTES >> 10)));
        }
        self.change_secrets(("secret-set", tenant, name), |view, id| {
            let (place, own) = (keys::secret(id, name), StoredSecrets::of(id, view)?.0);
            if own.iter().filter(|(other, _)| *other != place).count() >= MAX_SECRETS {
                return crate::refuse(format!("A tenant can have {MAX_SECRETS} secrets. Remove one first."));
            }
            // One key opens all secrets, so any of them shows whether this is the right one.
            let sample = StoredSecrets(view.scan(&Scan::under(keys::SECRETS, 1))?);
            if sample.open(root)?.is_empty() && Key::find(root)?.is_none() {
                made = Some(Key::make(root)?);
            }
            Ok(stored(&Secret { at: crate::real_time(), sealed: Key::require(root)?.seal(&place, value)? }))
        })?;
        Ok(made)
    }

    /// Needs no key.
    pub fn remove_secret(&self, tenant: Option<&str>, name: &str) -> Result<()> {
        let name = checked_name(name)?;
        self.change_secrets(("secret-remove", tenant, name), |view, id| match view.get(&keys::secret(id, name))? {
            Some(_) => Ok(None),
            None => Err(Error::Missing(format!("There is no secret {name}. `stagehost secret list` shows the names."))),
        })
    }

    pub fn secrets(&self, tenant: Option<&str>) -> Result<Vec<SecretInfo>> {
        let view = self.control.view()?;
        let tenant = tenant.map(|name| tenants::require(&*view, name)).transpose()?;
        let all = StoredSecrets::of(tenant.as_ref().map_or(LOCAL, |tenant| &tenant.id), &*view)?;
        let info =
            |(key, bytes): &Document| Ok(SecretInfo { name: name_in(key), at: unwrap::<Secret>(key, bytes)?.at });
        all.0.iter().map(info).collect()
    }

    fn change_secrets(
        &self,
        (tool, tenant, name): (&str, Option<&str>, &str),
        new_value: impl FnOnce(&dyn View, &str) -> Result<Option<Vec<u8>>>,
    ) -> Result<()> {
        self.change(tool, json!({ "tenant": tenant, "name": name }), |view| {
            let tenant = tenant.map(|name| tenants::require(view, name)).transpose()?;
            let id = tenant.as_ref().map_or(LOCAL, |tenant| &tenant.id);
            Ok(Writes::from([(keys::secret(id, name), new_value(view, id)?)]))
        })
    }
}

impl StoredSecrets {
    pub(crate) fn of(id: &str, view: &dyn View) -> Result<Self> {
        Ok(Self(view.scan(&Scan::under(&keys::secret(id, ""), MAX_SECRETS))?))
    }

    /// Their values by name. Without any, no key is needed.
    pub(crate) fn open(&self, root: &Path) -> Result<BTreeMap<String, String>> {
        if self.0.is_empty() {
            return Ok(BTreeMap::new());
        }
        let key = Key::require(root)?;
        let open =
            |(place, bytes): &Document| Ok((name_in(place), key.open(place, &unwrap::<Secret>(place, bytes)?.sealed)?));
        self.0.iter().map(open).collect()
    }
}

fn name_in(key: &str) -> String {
    key.rsplit('/').next().unwrap_or(key).to_owned()
}

/// The error leaves the name out, since what was typed may be the value.
fn checked_name(typed: &str) -> Result<&str> {
    let (name, is_plain) = (typed.trim(), |letter: char| letter.is_ascii_alphanumeric() || "_-.".contains(letter));
    match (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(is_plain) {
        true => Ok(name),
        false => Err(Error::Setup(format!(
            "A secret's name has up to {LONGEST_NAME} letters, digits, _, - and dots, as in API_TOKEN. Its value is \
             given apart from it."
        ))),
    }
}
