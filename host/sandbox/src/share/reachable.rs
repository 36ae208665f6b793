//! Where the operator lets a tenant's requests go. A request needs this as well as its component's grants.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use crate::grants::{HostRule, Target};
use crate::network::Reach;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reachable {
    /// The public hosts. Without it, all of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow: Option<Vec<HostRule>>,
    /// Wins over the other two.
    pub deny: Vec<HostRule>,
    /// The hosts and addresses that may be reached although they are not public.
    pub private: Vec<HostRule>,
}

impl Reachable {
    /// Why the request may not leave, as far as its URL tells.
    pub(crate) fn check(&self, target: &Target) -> Result<(), String> {
        let is_listed = self.allow.as_ref().is_none_or(|rules| covers(rules, target)) || covers(&self.private, target);
        if self.denies(target) || !is_listed {
            return Err("the operator's policy does not allow that request".into());
        }
        target.address().map_or(Ok(()), |address| self.check_address(target, address))
    }

    /// Why it may not go to an address that its name has.
    pub(crate) fn check_address(&self, target: &Target, address: IpAddr) -> Result<(), String> {
        let direct = target.at(address);
        let is_allowed = match Reach::of(address) {
            Reach::Public => true,
            // Link-local addresses, where clouds keep a machine's credentials, have to be named.
            Reach::Local if !address.is_loopback() => covers(&self.private, &direct),
            Reach::Local | Reach::Private => covers(&self.private, &direct) || covers(&self.private, target),
        };
        match (self.denies(&direct), is_allowed) {
            (false, true) => Ok(()),
            (true, _) => Err("the operator's policy denies its address".into()),
            (false, false) => Err("its address is not public, and the operator's policy does not name it".into()),
        }
    }

    fn denies(&self, target: &Target) -> bool {
        self.deny.iter().any(|rule| rule.denies(target, |_| None))
    }
}

fn covers(rules: &[HostRule], target: &Target) -> bool {
    rules.iter().any(|rule| rule.allows(target, |_| None))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Only judges: nothing is looked up or sent.
    fn lets(policy: &serde_json::Value, url: &str, address: &str) -> bool {
        let (policy, target) =
            (Reachable::deserialize(policy).unwrap(), Target { method: "GET".into(), url: url.parse().unwrap() });
        policy.check(&target).and(policy.check_address(&target, address.parse().unwrap())).is_ok()
    }

    #[test]
    fn a_name_leads_only_to_public_addresses_unless_the_policy_names_it_or_them() {
        let url = "https://api.example.com/";
        assert!(lets(&json!({}), url, "203.0.113.9"));
        for address in ["10.0.0.1", "127.0.0.1", "::1", "::ffff:192.168.0.1", "fd00::1", "fe80::1", "0.0.0.0"] {
            assert!(!lets(&json!({}), url, address), "{address}");
        }
        assert!(lets(&json!({ "private": ["10.0.0.0/8"] }), url, "10.0.0.1"));
        assert!(lets(&json!({ "private": [url] }), url, "10.0.0.1"));
        assert!(!lets(&json!({ "private": ["*"] }), url, "fe80::1"));
        assert!(!lets(&json!({ "deny": ["203.0.113.0/24"] }), url, "203.0.113.9"));
        assert!(!lets(&json!({ "allow": ["https://other.example.com"] }), url, "203.0.113.9"));
    }
}
