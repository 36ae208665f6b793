//! Each test runs against every kind of database.

mod databases;
mod stores;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::*;

/// `check` is given a way to connect, each time as another process would. PostgreSQL is among the databases if
/// `STAGEHOST_TEST_DATABASE` names one.
fn on_every_database(check: impl Fn(&(dyn Fn() -> Arc<dyn Database> + Sync))) {
    let folder = tempfile::tempdir().unwrap();
    check(&|| Arc::new(SqliteFolder::at(folder.path())));
    on_postgres("pool_size=2", check);
}

fn on_postgres(parameters: &str, check: impl Fn(&(dyn Fn() -> Arc<dyn Database> + Sync))) {
    if let Ok(url) = std::env::var("STAGEHOST_TEST_DATABASE") {
        let mark = if url.contains('?') { '&' } else { '?' };
        let url = format!("{url}{mark}{parameters}&schema=test_{:016x}", fastrand::u64(..));
        check(&|| Arc::new(Postgres::connect(&url).unwrap()));
    }
}

fn on_every_store(check: impl Fn(&dyn Store)) {
    on_every_database(|connect| check(&*connect().open_or_make(&environment("one")).unwrap()));
    check(&Sqlite::in_memory().unwrap());
}

fn environment(name: &str) -> Key {
    Key::new(None, Sort::Environment, name)
}

fn append(transaction: &mut dyn Transaction, actor: &str, run: Option<&str>, writes: &Writes) {
    let seq = transaction.head().unwrap() + 1;
    let entry = Entry { seq, actor: actor.into(), run: run.map(Into::into), ..Entry::default() };
    transaction.append(&entry, writes).unwrap();
}

fn increment(store: &dyn Store) {
    let mut transaction = store.write().unwrap();
    let count: u32 = (&*transaction as &dyn View).json("count").unwrap().unwrap_or(0);
    append(&mut *transaction, "a", None, &Writes::from([("count".into(), Some(encode(&(count + 1))))]));
    transaction.commit(Durability::Lazy).unwrap();
}
