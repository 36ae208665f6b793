//! One session with the server. Statements that are given together cost one round trip.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::maybe_done;
use parking_lot::Mutex;
use tokio::task::AbortHandle;
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::types::ToSql;
use tokio_postgres::{AsyncMessage, Client, Row, Statement};

use super::settings::Settings;
use super::waiting::{reactor, wait};
use crate::{Error, Result};

/// For an answer. It is longer than the server waits for a lock.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);
/// For a statement that goes through a whole store.
pub(super) const LONG_PATIENCE: Duration = Duration::from_secs(60 * 60);
/// How often a session that is in use shows that its host still runs.
const HEARTBEAT: Duration = Duration::from_millis(300);

/// Every statement is a walk along one index, whatever a young table's statistics suggest.
const SESSION: &str = "
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off; SET jit = off;
    SET plan_cache_mode = force_generic_plan;
    SET lock_timeout = '20s'; SET idle_in_transaction_session_timeout = '60s'; SET tcp_user_timeout = '10s';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub(super) type Listener = Arc<dyn Fn(&str) + Send + Sync>;

pub(super) struct Query {
    pub sql: &'static str,
    pub values: Vec<Box<dyn ToSql + Sync>>,
}

macro_rules! query {
    ($sql:expr $(, $value:expr)* $(,)?) => {
        $crate::postgres::connection::Query { sql: $sql, values: vec![$(Box::new($value)),*] }
    };
}
pub(super) use query;

pub(super) struct Connection {
    client: Client,
    statements: Mutex<HashMap<&'static str, Statement>>,
    driver: AbortHandle,
    is_abandoned: AtomicBool,
    pub is_lent: AtomicBool,
}

impl Connection {
    /// Gives [`Error::Settings`] if the server turns it away for good.
    pub(super) fn open(settings: &Settings, listener: Option<Listener>) -> Result<Arc<Self>> {
        let mut failure = None;
        for mode in settings.tls.tries {
            let (mut config, connector) = (settings.config.clone(), settings.tls.connector.clone());
            let each = config.ssl_mode(*mode).get_connect_timeout().copied().unwrap_or(PATIENCE);
            // tokio-postgres limits only the wait for the socket, and not that for the greeting.
            let patience = each.saturating_mul(config.get_hosts().len().min(8) as u32 + 1);
            let connecting = reactor()?.spawn(async move { config.connect(connector).await });
            let attempt = connecting.abort_handle();
            let (client, mut socket) = match wait(patience, connecting).and_then(Result::ok) {
                Some(Ok(connected)) => connected,
                Some(Err(error)) if is_a_refusal(&error) => {
                    failure.get_or_insert(Error::Settings(cause(&error)));
                    continue;
                }
                Some(Err(error)) => return Err(Error::Unavailable(cause(&error))),
                None => return Err((attempt.abort(), silence(patience)).1),
            };
            let driver = reactor()?.spawn(async move {
                while let Some(Ok(message)) = std::future::poll_fn(|context| socket.poll_message(context)).await {
                    if let (AsyncMessage::Notification(notification), Some(hear)) = (message, &listener) {
                        hear(notification.payload());
                    }
                }
            });
            return Self::start(client, driver.abort_handle(), &settings.schema);
        }
        Err(failure.unwrap_or_else(|| silence(Duration::ZERO)))
    }

    fn start(client: Client, driver: AbortHandle, schema: &str) -> Result<Arc<Self>> {
        let (is_abandoned, is_lent) = Default::default();
        let connection = Arc::new(Self { client, statements: Mutex::default(), driver, is_abandoned, is_lent });
        connection.script(PATIENCE, &format!("SET search_path = \"{schema}\"; {SESSION}"))?;
        let beating = Arc::downgrade(&connection);
        reactor()?.spawn(async move {
            while let Some(()) = beating.upgrade().map(|connection| connection.beat()) {
                tokio::time::sleep(HEARTBEAT).await;
            }
        });
        Ok(connection)
    }

    /// The server ends a session that holds a lock and falls silent. A host that is only slow is not silent.
    fn beat(&self) {
        if self.is_lent.load(Ordering::Relaxed) {
            drop(self.client.check_connection().now_or_never());
        }
    }

    /// Whether it is lost, along with any answer that was on its way.
    pub(super) fn is_lost(&self) -> bool {
        self.is_abandoned.load(Ordering::Relaxed) || self.client.is_closed()
    }

    /// The rows of each query, or the first error. The later queries are run all the same.
    pub(super) fn run(&self, patience: Duration, queries: &[Query]) -> Result<Vec<Vec<Row>>> {
        let mut statements = self.statements.lock();
        let mut new: Vec<_> =
            queries.iter().map(|query| query.sql).filter(|sql| !statements.contains_key(sql)).collect();
        new.sort_unstable();
        new.dedup();
        let prepared = self.all(PATIENCE, new.iter().map(|sql| self.client.prepare(sql)))?;
        statements.extend(new.into_iter().zip(prepared));
        let values: Vec<Vec<_>> = queries.iter().map(|query| query.values.iter().map(|it| &**it).collect()).collect();
        self.all(
            patience,
            queries.iter().zip(&values).map(|(it, values)| self.client.query(&statements[it.sql], values)),
        )
    }

    pub(super) fn script(&self, patience: Duration, sql: &str) -> Result<()> {
        self.all(patience, [self.client.batch_execute(sql)]).map(drop)
    }

    /// Nobody waits for it. The server takes it before whatever is sent next.
    pub(super) fn roll_back(&self) {
        drop(self.client.batch_execute("ROLLBACK").now_or_never());
    }

    fn all<T, F>(&self, patience: Duration, requests: impl IntoIterator<Item = F>) -> Result<Vec<T>>
    where
        F: Future<Output = Result<T, tokio_postgres::Error>>,
    {
        // A request is sent when it is first polled.
        let mut sent: Vec<_> = requests.into_iter().map(|request| Box::pin(maybe_done(request))).collect();
        sent.iter_mut().for_each(|request| request.as_mut().now_or_never().unwrap_or_default());
        let answer = |mut request: std::pin::Pin<Box<futures_util::future::MaybeDone<F>>>| match wait(
            patience,
            request.as_mut(),
        )
        .and_then(|()| request.as_mut().take_output())
        {
            Some(answer) => answer.map_err(|error| self.judge(&error)),
            None => Err(self.abandon(silence(patience))),
        };
        sent.into_iter().map(answer).collect()
    }

    fn judge(&self, error: &tokio_postgres::Error) -> Error {
        let said = error.as_db_error().filter(|said| said.parsed_severity() == Some(Severity::Error));
        // A server that has become a standby is left for the one that has taken over.
        let Some(said) = said.filter(|said| *said.code() != SqlState::READ_ONLY_SQL_TRANSACTION) else {
            return self.abandon(Error::Unavailable(cause(error)));
        };
        match said.code().code().get(..2) {
            // Of the connection, of a rollback, of resources, of locks and of an operator's intervention.
            Some("08" | "40" | "53" | "55" | "57") => Error::Unavailable(cause(error)),
            _ => Error::Database(cause(error)),
        }
    }

    fn abandon(&self, why: Error) -> Error {
        self.is_abandoned.store(true, Ordering::Relaxed);
        self.driver.abort();
        why
    }
}

/// Whether the server was reached, and the two could not agree on TLS, the user or the database.
fn is_a_refusal(error: &tokio_postgres::Error) -> bool {
    let source = std::error::Error::source(error);
    match (error.code(), source.and_then(|source| source.downcast_ref::<std::io::Error>())) {
        (Some(code), _) => matches!(code.code().get(..2), Some("28" | "3D" | "42")),
        // Which is how rustls's errors arrive.
        (None, Some(error)) => error.kind() == std::io::ErrorKind::InvalidData,
        (None, None) => !error.is_closed(),
    }
}

fn cause(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(said), _) => said.message().to_owned(),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    }
}

fn silence(patience: Duration) -> Error {
    Error::Unavailable(format!("it has not answered for {} s", patience.as_secs()))
}
