//! An installation's stores in one PostgreSQL schema, which any number of hosts may share.

mod connection;
mod hints;
mod pool;
mod schema;
mod settings;
mod tls;
mod transaction;
mod view;
mod waiting;

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::SystemTime;

use parking_lot::Mutex;
use tokio_postgres::Row;

use crate::database::STALE;
use crate::{Database, Error, Hint, Key, Result, Sort, Store, Transaction, Unfinished, View};
use connection::{LONG_PATIENCE, PATIENCE, Query, query};
use hints::Hints;
use pool::Pool;
use settings::Settings;
use view::Open;

pub struct Postgres {
    shared: Arc<Shared>,
    /// So that a store has one queue of writers, and a host waits for its lock with one connection.
    handed_out: Mutex<HashMap<i64, Weak<Shelf>>>,
}

struct Shared {
    pool: Arc<Pool>,
    hints: Hints,
    /// Fetched as each transaction begins.
    usual_keys: Mutex<Vec<String>>,
}

/// One store.
struct Shelf {
    id: i64,
    key: Key,
    shared: Arc<Shared>,
    writer: Mutex<()>,
}

struct Draft<'a> {
    database: &'a Postgres,
    shelf: Arc<Shelf>,
    is_finished: bool,
}

impl Postgres {
    /// Makes the tables, or brings them up to date. libpq's variables fill in what `url` leaves out.
    pub fn connect(url: &str) -> Result<Self> {
        let pool = Arc::new(Pool::open(Settings::read(url, |name| std::env::var(name).ok())?)?);
        let shared = Arc::new(Shared { hints: Hints::new(&pool), pool, usual_keys: Mutex::default() });
        Ok(Self { shared, handed_out: Mutex::default() })
    }

    fn find(&self, key: &Key) -> Result<Option<Arc<Shelf>>> {
        let find = keyed("SELECT id FROM stores WHERE tenant = $1 AND sort = $2 AND name = $3", key)?;
        Ok(self.shared.pool.rows(find)?.first().map(|row| self.shelf(row.get(0), key)))
    }

    fn shelf(&self, id: i64, key: &Key) -> Arc<Shelf> {
        let mut handed_out = self.handed_out.lock();
        if handed_out.len() == handed_out.capacity() {
            handed_out.retain(|_, shelf| shelf.strong_count() > 0);
        }
        handed_out.get(&id).and_then(Weak::upgrade).unwrap_or_else(|| {
            let shelf = Arc::new(Shelf { id, key: key.clone(), shared: self.shared.clone(), writer: Mutex::default() });
            (handed_out.insert(id, Arc::downgrade(&shelf)), shelf).1
        })
    }

    fn draft(&self, key: &Key) -> Result<Draft<'_>> {
        key.check()?;
        let stale = "DELETE FROM stores WHERE name IS NULL AND made < now() - make_interval(secs => $1) RETURNING id";
        self.remove(query!(stale, STALE.as_secs_f64()))?;
        let make = "INSERT INTO stores (tenant, sort) VALUES ($1, $2) RETURNING id";
        let id =
            self.shared.pool.rows(query!(make, key.tenant.clone().unwrap_or_default(), key.sort as i16))?[0].get(0);
        Ok(Draft { database: self, shelf: self.shelf(id, key), is_finished: false })
    }

    /// Runs a `DELETE FROM stores` that returns ids, and removes what those stores hold.
    fn remove(&self, deletion: Query) -> Result<()> {
        let (connection, rows) =
            self.shared.pool.begin(&Vec::from_iter(transaction::begin().into_iter().chain([deletion])))?;
        let contents = [
            "DELETE FROM journal WHERE store = $1",
            "DELETE FROM state WHERE store = $1",
            "DELETE FROM blobs WHERE store = $1",
            "DELETE FROM leases WHERE store = $1",
        ];
        let ids = rows.last().into_iter().flatten().map(|row| row.get::<_, i64>(0));
        let mut queries: Vec<_> = ids.flat_map(|id| contents.map(|sql| query!(sql, id))).collect();
        if queries.is_empty() {
            return Ok(());
        }
        queries.push(query!("COMMIT"));
        connection.commit(LONG_PATIENCE, &queries).map(drop)
    }
}

impl Database for Postgres {
    fn open(&self, key: &Key) -> Result<Option<Arc<dyn Store>>> {
        Ok(self.find(key)?.map(|shelf| shelf as _))
    }

    fn open_or_make(&self, key: &Key) -> Result<Arc<dyn Store>> {
        let make = keyed("INSERT INTO stores (tenant, sort, name) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", key)?;
        self.shared.pool.rows(make)?;
        self.open(key)?.ok_or_else(|| Error::Gone(key.name.clone()))
    }

    fn create(&self, key: &Key) -> Result<Box<dyn Unfinished + '_>> {
        Ok(Box::new(self.draft(key)?))
    }

    fn copy(&self, from: &Key, to: &Key) -> Result<()> {
        let gone = || Error::Gone(from.name.clone());
        let (original, draft) = (self.find(from)?.ok_or_else(gone)?.id, self.draft(to)?);
        // One snapshot, so that it is not deleted half way.
        let begin =
            [query!("BEGIN ISOLATION LEVEL REPEATABLE READ"), query!("SELECT 1 FROM stores WHERE id = $1", original)];
        let (connection, rows) = self.shared.pool.begin(&begin)?;
        rows[1].first().ok_or_else(gone)?;
        let contents = [
            "INSERT INTO journal SELECT $2::bigint, seq, actor, run, entry, writes FROM journal WHERE store = $1",
            "INSERT INTO state SELECT $2::bigint, head, tail, value FROM state WHERE store = $1",
            "INSERT INTO blobs SELECT $2::bigint, digest, content FROM blobs WHERE store = $1",
        ];
        let mut queries = Vec::from(contents.map(|sql| query!(sql, original, draft.shelf.id)));
        queries.push(query!("COMMIT"));
        connection.commit(LONG_PATIENCE, &queries)?;
        Box::new(draft).finish(None)
    }

    fn delete(&self, key: &Key) -> Result<()> {
        self.remove(keyed("DELETE FROM stores WHERE tenant = $1 AND sort = $2 AND name = $3 RETURNING id", key)?)
    }

    fn sweep_templates(&self, time: SystemTime) -> Result<()> {
        let sql = "DELETE FROM stores WHERE tenant = '' AND sort = $1 AND made < $2 RETURNING id";
        self.remove(query!(sql, Sort::Template as i16, time))
    }

    fn list(&self, tenant: Option<&str>) -> Result<Vec<Key>> {
        let sql = "SELECT tenant, sort, name FROM stores WHERE tenant = $1 AND name IS NOT NULL ORDER BY sort, name";
        Key::new(tenant, Sort::Internal, "any").check()?;
        self.shared.pool.rows(query!(sql, tenant.unwrap_or_default().to_owned()))?.iter().map(key_of).collect()
    }

    fn tenants(&self) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT tenant FROM stores WHERE tenant > '' AND name IS NOT NULL ORDER BY tenant";
        Ok(self.shared.pool.rows(query!(sql))?.iter().map(|row| row.get(0)).collect())
    }

    fn size(&self, key: &Key) -> Result<u64> {
        // A length is known without reading the value.
        let sql = "SELECT ((SELECT coalesce(sum(length(entry)::bigint + length(writes)), 0) FROM journal WHERE store = id)
                         + (SELECT coalesce(sum(length(head) + length(tail) + length(value)), 0) FROM state WHERE store = id)
                         + (SELECT coalesce(sum(length(content)), 0) FROM blobs WHERE store = id))::bigint
                   FROM stores WHERE tenant = $1 AND sort = $2 AND name = $3";
        Ok(self.shared.pool.rows(keyed(sql, key)?)?.first().map_or(0, |row| row.get::<_, i64>(0).unsigned_abs()))
    }

    fn due(&self, time: i64) -> Result<Vec<(Key, i64)>> {
        let sql = "SELECT tenant, sort, name, due FROM stores WHERE due <= $1 AND sort = $2 ORDER BY due";
        let rows = self.shared.pool.rows(query!(sql, time, Sort::Environment as i16))?;
        rows.iter().map(|row| Ok((key_of(row)?, row.get(3)))).collect()
    }

    fn listen(&self, hear: Box<dyn Fn(Hint) + Send + Sync>) -> bool {
        self.shared.hints.listen(hear)
    }
}

impl Store for Shelf {
    fn read(&self) -> Result<Box<dyn View + '_>> {
        Ok(Box::new(Open::begin(self, vec![query!("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")])?.0))
    }

    fn write(&self) -> Result<Box<dyn Transaction + '_>> {
        Ok(Box::new(Open::to_write(self)?))
    }

    fn key(&self) -> Option<&Key> {
        Some(&self.key)
    }
}

impl Unfinished for Draft<'_> {
    fn store(&self) -> &dyn Store {
        &*self.shelf
    }

    fn finish(mut self: Box<Self>, due: Option<i64>) -> Result<()> {
        let Shelf { id, key, shared, .. } = &*self.shelf;
        let (connection, _) = shared.pool.begin(&transaction::begin())?;
        let name =
            query!("UPDATE stores SET name = $2, due = $3 WHERE id = $1 RETURNING id", *id, key.name.clone(), due);
        match connection.commit(PATIENCE, &[name, query!("COMMIT")]) {
            Ok(rows) if rows[0].is_empty() => return Err(Error::Gone(key.name.clone())),
            Err(Error::Database(_)) if self.database.find(key)?.is_some() => {
                return Err(Error::Taken(key.name.clone()));
            }
            other => drop(other?),
        }
        self.is_finished = true;
        Ok(())
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        if !self.is_finished {
            let sql = "DELETE FROM stores WHERE id = $1 AND name IS NULL RETURNING id";
            drop(self.database.remove(query!(sql, self.shelf.id)));
        }
    }
}

/// A query whose values are a key's tenant, sort and name.
fn keyed(sql: &'static str, key: &Key) -> Result<Query> {
    key.check().map(|()| query!(sql, key.tenant.clone().unwrap_or_default(), key.sort as i16, key.name.clone()))
}

fn key_of(row: &Row) -> Result<Key> {
    let sort = Sort::ALL.into_iter().find(|sort| *sort as i16 == row.get::<_, i16>(1));
    let sort = sort.ok_or_else(|| Error::corrupt("list of stores", "one is of an unknown sort"))?;
    Ok(Key::new(Some(row.get(0)).filter(|tenant: &&str| !tenant.is_empty()), sort, row.get(2)))
}
