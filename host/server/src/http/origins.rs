//! The names by which the server may be reached. Any other is what a web page could send.

use std::net::IpAddr;

use anyhow::{Context, ensure};
use http::HeaderMap;
use http::header::{HOST, ORIGIN};
use url::{Host, Url};

use super::{Failure, header};
use crate::client::is_on_this_machine;

/// The public URLs. The first is for links, unless a request came by another.
pub(crate) struct Origins(Vec<Url>);

impl Origins {
    pub(super) fn new(typed: &[String]) -> anyhow::Result<Self> {
        let parse = |typed: &String| {
            let wrong =
                || format!("--public-url {typed} is not a scheme and a host, as in https://stagehost.example.com");
            let url = Url::parse(typed.trim().trim_end_matches('/').trim_end_matches("/mcp")).with_context(wrong)?;
            let is_bare = url.as_str() == format!("{}/", url.origin().ascii_serialization());
            ensure!(is_bare && ["http", "https"].contains(&url.scheme()), wrong());
            Ok(url)
        };
        typed.iter().map(parse).collect::<anyhow::Result<_>>().map(Self)
    }

    pub(super) fn public(&self) -> Option<String> {
        self.0.first().map(|url| url.origin().ascii_serialization())
    }

    /// How the sender of a request knows the server, as in `https://stagehost.example.com`.
    pub(crate) fn known_to(&self, headers: &HeaderMap) -> String {
        let host = header(headers, HOST);
        let is_named = |url: &&Url| Url::parse(&format!("{}://{host}", url.scheme())).is_ok_and(|it| it == **url);
        let public = self.0.iter().find(is_named).or(self.0.first());
        public.map_or_else(|| format!("http://{host}"), |url| url.origin().ascii_serialization())
    }

    /// `here` is the address that the request came to. It passes as a host, since no page can rebind an address.
    pub(super) fn check(&self, headers: &HeaderMap, here: Option<IpAddr>) -> Result<(), Failure> {
        let all = |name| headers.get_all(name).iter().map(|value| value.to_str().unwrap_or_default());
        let is_here = |url: &Url| here.is_some() && address(url) == here;
        let is_a_host = |host: &str| {
            let url = Url::parse(&format!("http://{host}")).ok().filter(|_| !host.contains(['@', '/', '\\', '?', '#']));
            url.is_some_and(|url| {
                is_on_this_machine(&url) || is_here(&url) || self.0.iter().any(|it| it.host() == url.host())
            })
        };
        let is_an_origin = |origin: &str| {
            let is_own = |url: &Url| is_here(url) && origin == format!("http://{}", header(headers, HOST));
            Url::parse(origin).is_ok_and(|url| {
                is_on_this_machine(&url) || is_own(&url) || self.0.iter().any(|it| it.origin() == url.origin())
            })
        };
        match all(HOST).next().is_some() && all(HOST).all(is_a_host) && all(ORIGIN).all(is_an_origin) {
            true => Ok(()),
            false => Err(Failure::forbidden(
                "The Host and Origin headers must name this server: as localhost, by its address, or as in --public-url.",
            )),
        }
    }
}

fn address(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Domain(_) => None,
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
    }
}
