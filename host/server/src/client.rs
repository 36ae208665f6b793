//! The HTTP client for the URLs that an operator gives: a server to proxy to, and a collector of traces.

use std::error::Error;
use std::time::Duration;

use url::{Host, Url};

const TIME_TO_CONNECT: Duration = Duration::from_secs(5);

pub(crate) fn client_for(url: &Url) -> reqwest::Result<reqwest::Client> {
    stagehost_runtime::client_for(url, TIME_TO_CONNECT)
}

pub fn is_on_this_machine(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// The innermost cause, which is the one that says what happened, and quotes no URL.
pub(crate) fn cause_of(error: &(dyn Error + 'static)) -> String {
    let root = std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error);
    root.to_string().split(" for url (").next().unwrap_or_default().to_owned()
}
