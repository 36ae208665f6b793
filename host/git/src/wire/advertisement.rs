//! Tells a client which refs there are, and what the server can do.

use std::io::Write;

use gix_hash::ObjectId;

use super::lines::{flush, say};
use super::{AGENT, Service, Version};
use crate::{Repository, Result, SHA1};

const TO_FETCH: &str = "multi_ack_detailed no-done side-band-64k ofs-delta thin-pack no-progress include-tag shallow \
                        deepen-since deepen-not deepen-relative allow-tip-sha1-in-want allow-reachable-sha1-in-want";
const TO_PUSH: &str = "report-status delete-refs side-band-64k quiet atomic ofs-delta";
const FORMAT: &str = "object-format=sha1";

impl Repository<'_> {
    /// Answers `GET info/refs`. `head` is the full name of the default branch.
    pub fn advertise(&self, service: Service, version: Version, head: &str, out: &mut dyn Write) -> Result<()> {
        if (service, version) == (Service::Fetch, Version::Two) {
            ["version 2", AGENT, "ls-refs=unborn", "fetch=shallow", FORMAT]
                .iter()
                .try_for_each(|line| say(out, line))?;
            return Ok(flush(out)?);
        }
        let refs = self.all_targets()?;
        let (mut lines, mut abilities) = (Vec::new(), TO_PUSH.to_owned());
        if service == Service::Fetch {
            abilities = TO_FETCH.to_owned();
            if let Some(target) = target_among(&refs, head) {
                lines.push(format!("{target} HEAD"));
                abilities += &format!(" symref=HEAD:{head}");
            }
        }
        for (name, target) in refs {
            lines.push(format!("{target} {name}"));
            let peeled = if service == Service::Fetch { self.peel_ref(&name, target)? } else { target };
            lines.extend((peeled != target).then(|| format!("{peeled} {name}^{{}}")));
        }
        let mut lines = lines.into_iter();
        let first = lines.next().unwrap_or_else(|| format!("{} capabilities^{{}}", SHA1.null()));
        say(out, format!("# service={}", service.name()))?;
        flush(out)?;
        say(out, format!("{first}\0{abilities} {FORMAT} {AGENT}"))?;
        lines.try_for_each(|line| say(out, line))?;
        Ok(flush(out)?)
    }

    /// The lines that answer version 2's `ls-refs`.
    pub(super) fn list_refs(&self, arguments: &[String], head: &str) -> Result<Vec<String>> {
        // The protocol lets a server send more than was asked for, which is cheaper than matching so many.
        const MAX_PREFIXES: usize = 100;
        let [peel, symrefs, unborn] = ["peel", "symrefs", "unborn"].map(|flag| arguments.iter().any(|it| it == flag));
        let prefixes: Vec<_> = arguments.iter().filter_map(|line| line.strip_prefix("ref-prefix ")).collect();
        let is_wanted = |name: &str| {
            !(1..=MAX_PREFIXES).contains(&prefixes.len()) || prefixes.iter().any(|prefix| name.starts_with(prefix))
        };
        let (refs, mut lines) = (self.all_targets()?, Vec::new());
        match target_among(&refs, head) {
            _ if !is_wanted("HEAD") => {}
            Some(target) if symrefs => lines.push(format!("{target} HEAD symref-target:{head}")),
            Some(target) => lines.push(format!("{target} HEAD")),
            None if symrefs && unborn => lines.push(format!("unborn HEAD symref-target:{head}")),
            None => {}
        }
        for (name, target) in refs.into_iter().filter(|(name, _)| is_wanted(name)) {
            let peeled = if peel { self.peel_ref(&name, target)? } else { target };
            lines.push(if peeled == target {
                format!("{target} {name}")
            } else {
                format!("{target} {name} peeled:{peeled}")
            });
        }
        Ok(lines)
    }

    pub(super) fn all_targets(&self) -> Result<Vec<(String, ObjectId)>> {
        self.targets("refs/", usize::MAX)
    }
}

fn target_among(refs: &[(String, ObjectId)], name: &str) -> Option<ObjectId> {
    refs.iter().find(|(other, _)| other == name).map(|&(_, target)| target)
}
