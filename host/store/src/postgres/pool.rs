//! Lends connections, and opens them as they are needed.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tokio_postgres::Row;

use super::connection::{Connection, PATIENCE, Query};
use super::schema;
use super::settings::Settings;
use crate::{Error, Result};

/// After this wait the pool may grow to twice its size, so that slow borrowers cost nobody a lease.
const PRESSING: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const LONGEST_IDLE: Duration = Duration::from_secs(30);

thread_local!(static BORROWED: Cell<usize> = const { Cell::new(0) });

pub(super) struct Pool {
    pub settings: Settings,
    stock: Mutex<Stock>,
    returned: Condvar,
    is_down: AtomicBool,
}

struct Stock {
    /// Each with when it came back, latest last.
    idle: Vec<(Instant, Arc<Connection>)>,
    lent: usize,
}

/// A connection, which goes back with no transaction open.
pub(super) struct Lent<'a> {
    connection: Arc<Connection>,
    is_in_a_transaction: Cell<bool>,
    place: Place<'a>,
}

/// Counts against the pool's size, and stays on its thread.
struct Place<'a>(&'a Pool, PhantomData<*const ()>);

impl Pool {
    /// Connects, and brings the tables up to date.
    pub(super) fn open(settings: Settings) -> Result<Self> {
        let first = Connection::open(&settings, None)?;
        schema::prepare(&first, &settings.schema)?;
        let stock = Mutex::new(Stock { idle: vec![(Instant::now(), first)], lent: 0 });
        Ok(Self { settings, stock, returned: Condvar::new(), is_down: AtomicBool::new(false) })
    }

    /// The rows of a statement that needs no transaction, and that can be sent twice.
    pub(super) fn rows(&self, query: Query) -> Result<Vec<Row>> {
        let (lent, mut rows) = self.begin(&[query])?;
        lent.is_in_a_transaction.set(false);
        Ok(rows.pop().unwrap_or_default())
    }

    /// A connection on which `queries` have begun a transaction, and their rows.
    pub(super) fn begin(&self, queries: &[Query]) -> Result<(Lent<'_>, Vec<Vec<Row>>)> {
        let (lent, began) = (self.lend()?, Instant::now());
        match lent.run(PATIENCE, queries) {
            // It died while it was idle, and so will the others have.
            Err(_) if lent.is_lost() && began.elapsed() < PATIENCE => {
                drop(lent);
                self.stock.lock().idle.clear();
                self.lend().and_then(|lent| lent.run(PATIENCE, queries).map(|rows| (lent, rows)))
            }
            rows => Ok((lent, rows?)),
        }
    }

    fn lend(&self) -> Result<Lent<'_>> {
        let (mut stock, began, size) = (self.stock.lock(), Instant::now(), self.settings.pool_size);
        // A thread that has one already never waits, or all could be waiting for each other.
        for (limit, until) in [(size, PRESSING), (2 * size, LONGEST_WAIT)] {
            let is_full = |stock: &mut Stock| stock.lent >= limit && BORROWED.get() == 0;
            if self.returned.wait_while_until(&mut stock, is_full, began + until).timed_out() && until == LONGEST_WAIT {
                return Err(Error::Unavailable("all of this host's connections to it are busy".into()));
            }
        }
        stock.idle.retain(|(since, connection)| since.elapsed() < LONGEST_IDLE && !connection.is_lost());
        let idle = stock.idle.pop();
        stock.lent += 1;
        BORROWED.set(BORROWED.get() + 1);
        drop(stock);
        let place = Place(self, PhantomData);
        let connection = idle.map_or_else(|| self.connect(), |(_, connection)| Ok(connection))?;
        connection.is_lent.store(true, Ordering::Relaxed);
        Ok(Lent { connection, is_in_a_transaction: Cell::new(true), place })
    }

    fn connect(&self) -> Result<Arc<Connection>> {
        let connected = Connection::open(&self.settings, None).map_err(|error| match error {
            // They have worked, so it is the server that has changed.
            Error::Settings(cause) => Error::Unavailable(cause),
            other => other,
        });
        match (self.is_down.swap(connected.is_err(), Ordering::Relaxed), &connected) {
            (false, Err(error)) => tracing::warn!("{error}"),
            (true, Ok(_)) => tracing::info!("The database is back."),
            _ => {}
        }
        connected.and_then(|connection| schema::version(&connection, &self.settings.schema).map(|_| connection))
    }
}

impl Lent<'_> {
    /// Sends `queries`, of which the last is `COMMIT`. Any error but [`Error::Unconfirmed`] means a rollback.
    pub(super) fn commit(self, patience: Duration, queries: &[Query]) -> Result<Vec<Vec<Row>>> {
        let was_lost = self.is_lost();
        match self.run(patience, queries) {
            Err(Error::Unavailable(cause)) if self.is_lost() && !was_lost => Err(Error::Unconfirmed(cause)),
            rows => rows.inspect(|_| self.is_in_a_transaction.set(false)),
        }
    }
}

impl Deref for Lent<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        if self.is_in_a_transaction.get() {
            self.roll_back();
        }
        self.is_lent.store(false, Ordering::Relaxed);
        self.place.0.stock.lock().idle.push((Instant::now(), self.connection.clone()));
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        BORROWED.set(BORROWED.get() - 1);
        self.0.stock.lock().lent -= 1;
        self.0.returned.notify_one();
    }
}
