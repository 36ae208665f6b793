//! The client for URLs that an operator gives, which no grant limits.

use std::time::Duration;

use url::Url;

use super::{cryptography, is_this_machine};

pub fn client_for(url: &Url, time_to_connect: Duration) -> reqwest::Result<reqwest::Client> {
    drop(cryptography().install_default());
    // A redirect would take a token elsewhere.
    let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    // A failure on a connection that had gone stale while idle could not be told from a lost answer.
    let mut client = client.pool_max_idle_per_host(0).connect_timeout(time_to_connect);
    if is_this_machine(url.host_str().unwrap_or_default()) {
        client = client.no_proxy();
    }
    if url.scheme() == "http" {
        // Otherwise no client can be made on a system that has no certificates.
        client = client.tls_certs_only([]);
    }
    client.build()
}
