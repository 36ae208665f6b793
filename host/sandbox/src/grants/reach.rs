//! Whether a component's grants let a request go where it asks, and where its name leads.

use std::net::IpAddr;

use super::{Grants, HostRule, Target};
use crate::Variables;
use crate::network::{Reach, is_localhost};

#[derive(Debug, PartialEq)]
pub(crate) enum Verdict<'a> {
    Allowed,
    Denied(&'a HostRule),
    Unlisted,
}

impl Grants {
    pub(crate) fn judge(&self, target: &Target, variables: &Variables) -> Verdict<'_> {
        match self.http.deny.iter().find(|rule| rule.denies(target, |name| self.variable(name, variables))) {
            Some(rule) => Verdict::Denied(rule),
            None if self.covers(&self.http.allow, target, variables) => Verdict::Allowed,
            None => Verdict::Unlisted,
        }
    }

    /// For an allowed target. Whoever owns a name can point it anywhere, so by itself it leads only to public
    /// addresses, or over TLS to private ones, where the server has to prove that it owns the name too.
    pub(crate) fn judge_address(&self, target: &Target, address: IpAddr, variables: &Variables) -> Verdict<'_> {
        let is_harmless = match Reach::of(address) {
            Reach::Public => true,
            Reach::Private => target.url.scheme() == "https",
            Reach::Local => address.is_loopback() && target.url.domain().is_some_and(is_localhost),
        };
        let is_the_operators = |rule: &HostRule| {
            rule.variable().is_some_and(|name| self.variables.contains_key(name))
                && rule.has_origin(&target.url, |name| variables.get(name))
        };
        match self.judge(&target.at(address), variables) {
            Verdict::Unlisted if is_harmless || self.http.allow.iter().any(is_the_operators) => Verdict::Allowed,
            verdict => verdict,
        }
    }

    /// Whether some method or path of the target's host is allowed.
    pub(crate) fn lists_origin(&self, target: &Target, variables: &Variables) -> bool {
        self.http.allow.iter().any(|rule| rule.has_origin(&target.url, |name| self.variable(name, variables)))
    }

    pub(crate) fn may_send(&self, secret: &str, target: &Target, variables: &Variables) -> bool {
        self.secrets.get(secret).is_some_and(|secret| self.covers(&secret.hosts, target, variables))
    }

    /// For a replica that answers the request: the part of its path that the replica's API is under.
    pub(crate) fn served_prefix(&self, target: &Target) -> Option<&str> {
        self.http.serves.iter().find(|rule| rule.allows(target, |_| None)).map(HostRule::path)
    }

    pub(crate) fn serves_origin(&self, url: &url::Url) -> bool {
        self.http.serves.iter().any(|rule| rule.has_origin(url, |_| None))
    }

    fn covers(&self, rules: &[HostRule], target: &Target, variables: &Variables) -> bool {
        rules.iter().any(|rule| rule.allows(target, |name| self.variable(name, variables)))
    }
}
