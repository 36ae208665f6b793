use serde::{Deserialize, Serialize};
use stagehost_replica_kit::Result;
use stagehost_replica_kit::records::{self, Order, Record, pad, part};

#[derive(Clone, Serialize, Deserialize)]
pub struct User {
    pub id: u64,
    pub account: String,
    pub name: String,
    pub email: Option<String>,
    pub is_active: bool,
    pub is_admin: bool,
    /// Their role in every project.
    pub role: String,
}

impl Record for User {
    fn key(&self) -> String {
        format!("users/{}", part(&self.account))
    }

    fn places(&self) -> Vec<(String, String)> {
        let indexes = [Some(Self::ALL), (self.is_admin && self.is_active).then_some("administrators")];
        indexes.into_iter().flatten().map(|index| (index.to_owned(), pad(self.id))).collect()
    }
}

impl User {
    pub const ALL: &str = "users";
    pub const LONGEST_ACCOUNT: usize = 128;

    pub fn find(account: &str) -> Result<Option<Self>> {
        if account.len() > Self::LONGEST_ACCOUNT {
            return Ok(None);
        }
        records::load(&format!("users/{}", part(account)))
    }

    pub fn first_administrator() -> Result<Option<Self>> {
        records::within("administrators", Order::Rising).next().transpose()
    }

    /// "Administrators" is the same role as "Administrator".
    pub fn has_role(&self, role: &str) -> bool {
        self.role.trim_end_matches('s').eq_ignore_ascii_case(role.trim_end_matches('s'))
    }

    pub fn may_write(&self) -> bool {
        self.is_active && (self.is_admin || !self.has_role("Viewer"))
    }
}
