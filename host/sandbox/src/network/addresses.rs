//! Where names lead. A request connects only to the addresses that were checked, so a name cannot change between.

use std::cell::RefCell;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use http::Uri;
use ureq::config::Config;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;

use super::Unanswered;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    Public,
    Private,
    /// This machine and its link, where cloud metadata is, and whatever is no one host.
    Local,
}

impl Reach {
    pub(crate) fn of(address: IpAddr) -> Self {
        match address.to_canonical() {
            IpAddr::V4(address) => match address.octets() {
                [0 | 127 | 224.., ..] | [169, 254, ..] => Self::Local,
                [10, ..] | [172, 16..32, ..] | [192, 168, ..] | [100, 64..128, ..] => Self::Private,
                [192, 0, 0, _] | [198, 18 | 19, ..] => Self::Private,
                _ => Self::Public,
            },
            IpAddr::V6(address) => match address.segments() {
                // NAT64 and 6to4 carry an IPv4 address inside.
                [0x64, 0xff9b, .., high, low] | [0x2002, high, low, ..] => {
                    Self::of(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into())
                }
                [0x2000..0x4000, ..] => Self::Public,
                [0xfc00..0xfe00, ..] => Self::Private,
                _ => Self::Local,
            },
        }
    }
}

/// RFC 6761 reserves these names for loopback.
pub(crate) fn is_localhost(name: &str) -> bool {
    name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
}

type Check = Box<dyn Fn(IpAddr) -> Result<(), Unanswered>>;

thread_local! {
    /// The host that this thread is sending to, and its check. ureq has one resolver for all requests.
    static CHECK: RefCell<Option<(String, Check)>> = const { RefCell::new(None) };
}

/// Runs `send`, whose connections to `host` have to pass `check`.
pub(super) fn checking<T>(host: &str, check: Check, send: impl FnOnce() -> T) -> T {
    CHECK.set(Some((host.to_owned(), check)));
    let outcome = send();
    CHECK.set(None);
    outcome
}

#[derive(Debug)]
pub(super) struct Checked;

impl Resolver for Checked {
    fn resolve(&self, uri: &Uri, config: &Config, timeout: NextTimeout) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let host = uri.host().unwrap_or_default();
        let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("https") { 443 } else { 80 });
        let found: Vec<SocketAddr> = match host.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) => vec![(address, port).into()],
            _ if is_localhost(host) => vec![(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()],
            _ => DefaultResolver::default().resolve(uri, config, timeout).map_err(super::not_sent)?.to_vec(),
        };
        let (mut allowed, mut refusal) = (self.empty(), None);
        for address in found {
            // Any other host is the operator's proxy.
            let verdict = CHECK.with_borrow(|it| it.as_ref().filter(|it| it.0 == host).map(|it| it.1(address.ip())));
            match verdict {
                Some(Err(why)) => refusal = refusal.or(Some(why)),
                _ => allowed.push(address),
            }
        }
        match refusal.filter(|_| allowed.is_empty()) {
            Some(why) => Err(ureq::Error::Other(Box::new(why))),
            None => Ok(allowed),
        }
    }
}
