//! Reads a backup into an empty database. Nothing else can use that until all of it is there.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde_json::json;
use stagehost_store::{Database, Durability, Entry, Key, Origin, Scan, Sort, Transaction, Writes, decode, encode};

use super::archive::{BLOB, DELETION, DOCUMENT, ENTRY, Reader, Record, STORE, WRITE};
use super::{Installation, backup, connect};
use crate::conditions::Conditions;
use crate::environment::HOST;
use crate::state::keys;
use crate::{Error, Result, real_time, refuse};

/// The document of the marker that says which backup is being restored.
const CHECKSUM: &str = "backup/sha256";

#[derive(Default)]
pub struct Restored {
    pub stores: Vec<Key>,
    /// The environments that have been frozen, since their work may have been done after the backup was made.
    pub frozen: Vec<Key>,
}

impl Installation {
    /// Takes `root` and `url` as [`Installation::open`] does. One that was cut short goes on when it is run again.
    pub fn restore(root: &Path, url: Option<&str>, path: &Path, resumes_work: bool) -> Result<Restored> {
        let file = path.display().to_string();
        let open = || {
            // It is read twice.
            let opened = path
                .metadata()
                .and_then(|it| it.is_file().then_some(path).ok_or(std::io::Error::other("it is no file")));
            let opened = opened.and_then(File::open).map_err(|error| Error::Setup(format!("{file}: {error}.")))?;
            Reader::start(&file, BufReader::new(opened))
        };
        let checksum = open()?.verify()?;
        let database = connect(root, url)?;
        mark(&*database, checksum)?;
        let (mut archive, mut restored) = (open()?, Restored::default());
        let mut next = archive.next()?;
        while let Some(Record { name, .. }) = next {
            let key: Key = serde_json::from_slice(&name).map_err(|error| archive.damaged(error))?;
            let unfinished = database.create(&key)?;
            let mut transaction = unfinished.store().write()?;
            next = fill(&mut *transaction, &mut archive)?;
            let has_work = key.sort == Sort::Environment && !transaction.scan(&Scan::under(keys::WORK, 1))?.is_empty();
            if has_work && !resumes_work && freeze(&mut *transaction)? {
                restored.frozen.push(key.clone());
            }
            transaction.commit(Durability::Lazy)?;
            match unfinished.finish(has_work.then(real_time)) {
                // By the try that was cut short.
                Ok(()) | Err(stagehost_store::Error::Taken(_)) => restored.stores.push(key),
                Err(error) => return Err(error.into()),
            }
        }
        database.delete(&marker())?;
        Ok(restored)
    }
}

pub(super) fn refuse_if_half_done(database: &dyn Database) -> Result<()> {
    let why = "The database is only partly restored. Wait for `stagehost restore`, or run it again with the same file.";
    database.open(&marker())?.map_or(Ok(()), |_| Err(Error::Setup(why.into())))
}

fn marker() -> Key {
    Key::new(None, Sort::Internal, "restoring")
}

fn mark(database: &dyn Database, checksum: Vec<u8>) -> Result<()> {
    if let Some(marker) = database.open(&marker())?
        && marker.read()?.get(CHECKSUM)?.as_ref() == Some(&checksum)
    {
        return Ok(());
    }
    if !backup::stores(database)?.is_empty() {
        return refuse(
            "The database is not empty, and a restore replaces nothing. Give a new database or schema with --database, \
             or a project that has no .stagehost folder.",
        );
    }
    let unfinished = database.create(&marker())?;
    let mut transaction = unfinished.store().write()?;
    transaction.apply(&Writes::from([(CHECKSUM.to_owned(), Some(checksum))]))?;
    transaction.commit(Durability::Lazy)?;
    Ok(unfinished.finish(None)?)
}

/// Takes one store's records, and gives the one that begins the next store.
fn fill(transaction: &mut dyn Transaction, archive: &mut Reader<'_, impl BufRead>) -> Result<Option<Record>> {
    let mut writes = Writes::new();
    while let Some(record) = archive.next()? {
        if record.letter == STORE {
            return Ok(Some(record));
        }
        let (name, content) = (String::from_utf8(record.name).map_err(|error| archive.damaged(error))?, record.content);
        match record.letter {
            WRITE | DELETION => drop(writes.insert(name, (record.letter == WRITE).then_some(content))),
            ENTRY => transaction.record(&decode("journal entry", &content)?, &std::mem::take(&mut writes))?,
            DOCUMENT => transaction.apply(&Writes::from([(name, Some(content))]))?,
            BLOB => transaction.put_blob(&name.into(), &content)?,
            _ => return Err(archive.damaged("a record is of an unknown kind")),
        }
    }
    Ok(None)
}

/// Says whether it had to.
fn freeze(transaction: &mut dyn Transaction) -> Result<bool> {
    let conditions = Conditions::of(transaction)?;
    if conditions.is_frozen || conditions.is_isolated {
        return Ok(false);
    }
    let entry = Entry {
        seq: transaction.head()? + 1,
        at: conditions.clock.map_or_else(real_time, |clock| clock.now),
        actor: HOST.into(),
        tool: "env-freeze".into(),
        origin: Origin::Operator,
        result: json!({ "success": true }),
        ..Entry::default()
    };
    let frozen = encode(&Conditions { is_frozen: true, ..conditions });
    transaction.append(&entry, &Writes::from([(keys::CONDITIONS.to_owned(), Some(frozen))]))?;
    Ok(true)
}
