//! Which requests a rule of a grant covers.

use std::fmt;
use std::net::IpAddr;

use ipnet::IpNet;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::{Host, Url};

use crate::network::Reach;

/// `[METHOD,... ]SCHEME://HOST[:PORT][/PATH]`, where `*` stands for any scheme, host, subdomain or port. Or a
/// range of addresses, as in `10.0.0.0/8`, or `${NAME}` for the origin of the URL in a granted variable.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HostRule {
    text: String,
    /// With none, any.
    methods: Vec<String>,
    scheme: Option<String>,
    hosts: Hosts,
    port: Port,
    /// With no `/` at its end.
    path: String,
}

#[derive(Debug, Clone, PartialEq)]
enum Hosts {
    Any,
    Named(String),
    /// Every name that ends with this, which begins with a dot.
    Under(String),
    Addresses(IpNet),
    OfVariable(String),
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Port {
    OfScheme,
    Any,
    Is(u16),
}

/// What a request asks for.
#[derive(Debug, Clone)]
pub(crate) struct Target {
    /// In upper case.
    pub method: String,
    pub url: Url,
}

impl HostRule {
    pub(crate) fn allows(&self, target: &Target, variable: impl Fn(&str) -> Option<String>) -> bool {
        let (path, segments) = (target.url.path(), segments(target.url.path()));
        // A server that decodes first would take `/v1/..%2Fadmin` out of `/v1`.
        let climbs = segments.iter().any(|segment| segment == "..");
        let is_under = path.strip_prefix(&self.path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        // Link-local addresses, where clouds keep a machine's credentials, have to be named.
        let is_of_the_link = |address: IpAddr| Reach::of(address) == Reach::Local && !address.is_loopback();
        let address = target.url.host().and_then(|host| address(&host));
        self.has_origin(&target.url, variable)
            && !(self.hosts == Hosts::Any && address.is_some_and(is_of_the_link))
            && self.has_method(target)
            && (self.path.is_empty() || is_under && !climbs)
    }

    /// Broader than `allows`: it covers the other spellings of its path that a server may accept.
    pub(crate) fn denies(&self, target: &Target, variable: impl Fn(&str) -> Option<String>) -> bool {
        let asked = segments(target.url.path());
        let is_under = asked.starts_with(&segments(&self.path)) || asked.iter().any(|segment| segment == "..");
        self.has_origin(&target.url, variable) && self.has_method(target) && is_under
    }

    pub(super) fn has_origin(&self, url: &Url, variable: impl Fn(&str) -> Option<String>) -> bool {
        let name = url.domain().map(|name| name.trim_end_matches('.'));
        let has_host = match &self.hosts {
            Hosts::Any => true,
            Hosts::Named(wanted) => name == Some(wanted),
            Hosts::Under(parent) => name.is_some_and(|name| name.ends_with(parent)),
            Hosts::Addresses(range) => url.host().and_then(|host| address(&host)).is_some_and(|it| range.contains(&it)),
            Hosts::OfVariable(name) => variable(name)
                .and_then(|text| Url::parse(text.trim()).ok())
                .is_some_and(|it| it.origin() == url.origin()),
        };
        let has_port = match self.port {
            Port::OfScheme => url.port().is_none(),
            Port::Any => true,
            Port::Is(port) => url.port_or_known_default() == Some(port),
        };
        has_host && has_port && self.scheme.as_ref().is_none_or(|scheme| scheme == url.scheme())
    }

    pub(super) fn path(&self) -> &str {
        &self.path
    }

    /// A URL that it covers, if it is about one name or the names under one.
    pub(crate) fn example(&self, variable: impl Fn(&str) -> Option<String>) -> Option<Url> {
        let host = match &self.hosts {
            Hosts::Named(name) => name.clone(),
            Hosts::Under(parent) => format!("any{parent}"),
            Hosts::OfVariable(name) => return Url::parse(variable(name)?.trim()).ok(),
            Hosts::Any | Hosts::Addresses(_) => return None,
        };
        let port = if let Port::Is(port) = self.port { format!(":{port}") } else { String::new() };
        Url::parse(&format!("{}://{host}{port}", self.scheme.as_deref().unwrap_or("https"))).ok()
    }

    pub(super) fn variable(&self) -> Option<&str> {
        if let Hosts::OfVariable(name) = &self.hosts { Some(name) } else { None }
    }

    /// Its methods, and the rest as it was written.
    pub(super) fn parts(&self) -> (&[String], &str) {
        (&self.methods, self.text.rsplit(char::is_whitespace).next().unwrap_or_default())
    }

    fn has_method(&self, target: &Target) -> bool {
        self.methods.is_empty() || self.methods.contains(&target.method)
    }

    fn parse(text: &str) -> Option<Self> {
        let (methods, place) = text.rsplit_once(char::is_whitespace).unwrap_or(("", text));
        let methods = methods.split([',', ' ', '\t']).filter(|it| !it.is_empty()).map(str::to_uppercase);
        let methods: Vec<String> = methods.collect();
        methods.iter().all(|method| method.bytes().all(|letter| letter.is_ascii_uppercase())).then_some(())?;
        let anywhere = Self {
            text: text.to_owned(),
            methods,
            scheme: None,
            hosts: Hosts::Any,
            port: Port::Any,
            path: String::new(),
        };
        if let Some(name) = place.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')) {
            return Some(Self { hosts: Hosts::OfVariable(name.to_owned()), ..anywhere });
        }
        if let Ok(range) = place.parse() {
            return Some(Self { hosts: Hosts::Addresses(range), ..anywhere });
        }
        if place == "*" {
            return Some(anywhere);
        }
        let (scheme, rest) = place.split_once("://")?;
        let scheme = Some(scheme.to_lowercase()).filter(|scheme| matches!(&**scheme, "http" | "https" | "*"))?;
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (host, port) = match authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
            None => (authority, Port::OfScheme),
            Some((host, "*")) => (host, Port::Any),
            Some((host, port)) => (host, Port::Is(port.parse().ok()?)),
        };
        let path = Some(path.strip_suffix("/*").unwrap_or(path)).filter(|path| !path.contains(['*', '?', '#']))?;
        let path = Url::parse(&format!("http://host{path}")).ok()?.path().trim_end_matches('/').to_owned();
        Some(Self { scheme: Some(scheme).filter(|it| it != "*"), hosts: parse_hosts(host)?, port, path, ..anywhere })
    }
}

fn parse_hosts(text: &str) -> Option<Hosts> {
    if text == "*" {
        return Some(Hosts::Any);
    }
    let parent = text.strip_prefix("*.");
    match Host::parse(parent.unwrap_or(text)).ok()? {
        Host::Domain(name) if name.contains(['*', '$', '{']) => None,
        Host::Domain(name) if parent.is_some() => Some(Hosts::Under(format!(".{}", name.trim_end_matches('.')))),
        Host::Domain(name) => Some(Hosts::Named(name.trim_end_matches('.').to_owned())),
        host => Some(Hosts::Addresses(address(&host).filter(|_| parent.is_none())?.into())),
    }
}

fn address<Name>(host: &Host<Name>) -> Option<IpAddr> {
    match host {
        Host::Domain(_) => None,
        Host::Ipv4(address) => Some((*address).into()),
        Host::Ipv6(address) => Some(address.to_canonical()),
    }
}

/// A path as the most lenient server would read it.
fn segments(path: &str) -> Vec<String> {
    let decoded = percent_decode_str(path).decode_utf8_lossy().to_lowercase();
    let bare = decoded.split(['/', '\\']).map(|segment| segment.split(';').next().unwrap_or_default());
    bare.filter(|segment| !matches!(*segment, "" | ".")).map(str::to_owned).collect()
}

impl Target {
    pub(crate) fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    /// The address that its URL has in place of a name.
    pub(crate) fn address(&self) -> Option<IpAddr> {
        address(&self.url.host()?)
    }

    /// The same request, to an address in place of its name.
    pub(crate) fn at(&self, address: IpAddr) -> Self {
        let mut target = self.clone();
        target.url.set_ip_host(address).expect("an http URL always has a host");
        target
    }
}

impl TryFrom<String> for HostRule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let examples = r#""https://api.example.com", "https://*.example.com:8443" or "GET https://api.example.com/v1""#;
        Self::parse(text.trim()).ok_or(format!("\"{text}\" is not a scheme and host. Write one such as {examples}"))
    }
}

impl From<HostRule> for String {
    fn from(rule: HostRule) -> Self {
        rule.text
    }
}

impl fmt::Display for HostRule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)
    }
}
