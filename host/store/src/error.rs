#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error("{place} has format version {found}, but this Stagehost reads up to {known}. Upgrade Stagehost.")]
    TooNew { place: String, found: u32, known: u32 },
    #[error("{place} is not a Stagehost database. Move it away, and a new one is made.")]
    Foreign { place: String },
    #[error("{place} is not mmc-mcp's events.db: {cause}. To move an environment, use `stagehost env export`.")]
    NotImportable { place: String, cause: String },
    #[error("The stored {what} cannot be read: {cause}. Restore the database from a backup.")]
    Corrupt { what: String, cause: String },
    #[error("The database failed: {0}. Check its disk and its permissions, and try again.")]
    Database(String),
    #[error("The database is unavailable: {0}. Try again shortly.")]
    Unavailable(String),
    #[error("The database did not confirm the change: {0}. It may have been stored, so look before you repeat it.")]
    Unconfirmed(String),
    #[error("The database URL cannot be used: {0}.")]
    Settings(String),
    #[error("{0:?} cannot be a name. Use letters, digits, _, - and dots, with a letter or a digit first.")]
    Name(String),
    #[error("There is \"{0}\" already.")]
    Taken(String),
    #[error("{0} is in use. Stop its servers, and delete it then.")]
    InUse(String),
    #[error("\"{0}\" has been deleted.")]
    Gone(String),
}

impl Error {
    /// Whether it is an outage, which ends with no change to the request or the settings.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Unavailable(_) | Self::Unconfirmed(_))
    }

    pub fn corrupt(what: impl Into<String>, cause: impl ToString) -> Self {
        Self::Corrupt { what: what.into(), cause: cause.to_string() }
    }
}
