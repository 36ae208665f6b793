//! Reads a database URL. No error quotes any part of it, since a slip can put the password anywhere.

use std::collections::BTreeMap;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, TargetSessionAttrs};

use super::tls::Tls;
use crate::{Error, Result};

const FORM: &str = "Write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE, with any ?, @ or % in the \
                    password percent-encoded, and only the parameters that docs/databases.md lists";
/// The parameters that tokio-postgres does not read, each with the variable that stands in for it.
const OURS: [(&str, Option<&str>); 6] = [
    ("sslmode", Some("PGSSLMODE")),
    ("sslrootcert", Some("PGSSLROOTCERT")),
    ("sslcert", Some("PGSSLCERT")),
    ("sslkey", Some("PGSSLKEY")),
    ("schema", None),
    ("pool_size", None),
];

pub(super) struct Settings {
    pub config: Config,
    pub tls: Tls,
    /// Safe to put between double quotes.
    pub schema: String,
    pub pool_size: usize,
}

impl Settings {
    pub(super) fn read(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
        let (mut config, mut ours) = split(url).ok_or_else(|| Error::Settings(format!("it is malformed. {FORM}")))?;
        for (name, stand_in) in OURS {
            if let Some(value) = stand_in.and_then(variable) {
                ours.entry(name).or_insert(value);
            }
        }
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err(Error::Settings(format!("it names no host. {FORM}")));
        }
        if let (None, Some(password)) = (config.get_password(), variable("PGPASSWORD")) {
            config.password(password);
        }
        fill_in_defaults(&mut config);
        let schema = ours.remove("schema").map_or("stagehost".into(), |schema| schema.to_lowercase());
        if !(1..=63).contains(&schema.len()) || !schema.chars().all(|it| it.is_ascii_alphanumeric() || it == '_') {
            return Err(Error::Settings("schema must be 1 to 63 letters, digits and _".into()));
        }
        let pool_size = ours.get("pool_size").map_or(Some(10), |size| size.parse().ok());
        let pool_size = pool_size.filter(|size| (1..=1_000).contains(size));
        let pool_size = pool_size.ok_or_else(|| Error::Settings("pool_size must be a number from 1 to 1000".into()))?;
        // As in libpq, a socket file needs no TLS.
        if config.get_hostaddrs().is_empty() && !config.get_hosts().iter().any(|host| matches!(host, Host::Tcp(_))) {
            ours.insert("sslmode", "disable".into());
        }
        let tls = Tls::new(&ours, variable("HOME")).map_err(Error::Settings)?;
        Ok(Self { config, tls, schema, pool_size })
    }
}

fn split(url: &str) -> Option<(Config, BTreeMap<&'static str, String>)> {
    let (scheme, rest) = url.split_once("://")?;
    if !["postgres", "postgresql"].contains(&scheme.to_lowercase().as_str()) {
        return None;
    }
    // A password that was not encoded may hold ? and @, and a parameter may hold @.
    let in_the_query = |at: &usize| rest[..*at].split_once('?').is_some_and(|(_, query)| query.contains('='));
    let last_at = rest.rmatch_indices('@').map(|(at, _)| at).find(|at| !in_the_query(at));
    let (who, rest) = last_at.map_or((None, rest), |at| (Some(&rest[..at]), &rest[at + 1..]));
    let (place, query) = Some(rest.split_once('?').unwrap_or((rest, ""))).filter(|(place, _)| !place.contains('@'))?;
    let (mut ours, mut theirs) = (BTreeMap::new(), Vec::new());
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        let (name, value) = parameter.split_once('=')?;
        match OURS.iter().find(|(ours, _)| *ours == name) {
            Some((name, _)) => drop(ours.insert(*name, percent_decode_str(value).decode_utf8().ok()?.into_owned())),
            None => theirs.push(parameter.replace('@', "%40")),
        }
    }
    let who = who.map(|who| format!("{}@", who.replace('@', "%40"))).unwrap_or_default();
    Some((format!("postgres://{who}{place}?{}", theirs.join("&")).parse().ok()?, ours))
}

/// Without these, a server that has vanished would be waited for for hours.
fn fill_in_defaults(config: &mut Config) {
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(Duration::from_secs(5));
    }
    if config.get_tcp_user_timeout().is_none() {
        config.tcp_user_timeout(Duration::from_secs(20));
    }
    if config.get_keepalives_idle() == Config::new().get_keepalives_idle() {
        config.keepalives_idle(Duration::from_secs(10));
    }
    if config.get_keepalives_interval().is_none() {
        config.keepalives_interval(Duration::from_secs(5));
    }
    if config.get_application_name().is_none() {
        config.application_name("stagehost");
    }
    if config.get_hosts().len() > 1 {
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_read_whole_or_the_url_is_refused_without_quoting_it() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2_000 {
            let pieces = ["@", "?", "/", ":", "&", "=", "#", ",", "[", "é", " ", "hunter"];
            let password: String = (0..random.usize(1..6)).map(|_| random.choice(pieces).unwrap()).collect();
            match Settings::read(&format!("postgres://ann:{password}@db:6/main?sslmode=disable"), |_| None) {
                Ok(Settings { config, .. }) => {
                    assert_eq!(config.get_password(), Some(password.as_bytes()));
                    assert_eq!(
                        (config.get_hosts(), config.get_dbname()),
                        (&[Host::Tcp("db".into())][..], Some("main"))
                    );
                }
                Err(error) => assert!(password.contains('?') && !error.to_string().contains("hunter"), "{password}"),
            }
        }
    }

    #[test]
    fn the_url_wins_over_variables_and_its_own_parameters_are_checked() {
        let variable = |name: &str| ["PGPASSWORD", "PGSSLMODE"].contains(&name).then(|| "odd".to_owned());
        let read = |query: &str| Settings::read(&format!("PostgreSQL://db/main?user=a@b&{query}"), variable);
        let settings = read("sslmode=require&schema=Team_1&pool_size=3").unwrap();
        assert_eq!((settings.config.get_user(), settings.config.get_password()), (Some("a@b"), Some(&b"odd"[..])));
        assert_eq!((settings.schema.as_str(), settings.pool_size), ("team_1", 3));
        for (query, fault) in
            [("", "sslmode"), ("schema=a%22b", "schema"), ("pool_size=0", "pool_size"), ("x=1", "malformed")]
        {
            assert!(read(query).err().unwrap().to_string().contains(fault), "{query}");
        }
    }
}
