//! HTTP requests: checked against the grants, given their secrets, and scrubbed on the way back.

use std::net::IpAddr;
use std::time::Instant;

use serde_json::{Value, json};
use stagehost_store::EffectKind;
use url::Url;

use super::outside::{Exchange, Intent};
use super::{Asker, Effects, Setback};
use crate::bindings::stagehost::component::types::{Failure, Request, Response};
use crate::grants::{Missing, Target, Verdict};
use crate::network::{self, MAX_BODY_BYTES, Unanswered};
use crate::secrets::Secrets;
use crate::{Stop, ToolEffect};

const MAX_REQUESTS: usize = 1_000;
const MAX_HEAD_BYTES: usize = 64 << 10;

/// The host sets these itself: a component that chose them could reach a site that it was not granted.
const HOST_HEADERS: [&str; 6] =
    ["host", "content-length", "transfer-encoding", "connection", "upgrade", "accept-encoding"];
/// Many servers take the method from one of these, so the grant has to cover that method too.
const METHOD_HEADERS: [&str; 3] = ["x-http-method-override", "x-http-method", "x-method-override"];

/// The code and the message of a refusal.
type Refusal = (&'static str, String);

impl Effects {
    pub(crate) fn send(&mut self, asker: Asker<'_>, mut request: Request) -> Result<Response, Setback> {
        request.method.make_ascii_uppercase();
        let mut secrets = self.secrets(asker.component);
        let url = secrets.scrub_text(request.url.clone());
        let summary = format!("{} {url}", secrets.scrub_text(request.method.clone()));
        let headers: Vec<_> = request.headers.iter().map(|(name, value)| (name, secrets.scrub_header(value))).collect();
        let mut journaled = secrets.scrub_value(json!({ "method": request.method, "url": url, "headers": headers }));
        let body = secrets.scrub(&request.body).into_owned();
        let (target, outgoing) = self
            .prepare(asker, request, &mut secrets)
            .map_err(|(code, message)| self.refuse((EffectKind::Http, &summary), code, secrets.scrub_text(message)))?;
        journaled["body"] = self.payload(Some(&body));

        // Where nobody has said what a tool does, HTTP's own rule is the best guide.
        let is_safe = asker.effect == ToolEffect::Undeclared && outgoing.method().is_safe();
        let is_unrepeatable = !asker.effect.is_repeatable() && !is_safe;
        let intent = Intent { kind: EffectKind::Http, request: journaled, summary: &summary, is_unrepeatable };
        let answer = self.exchange(asker, &intent, |effects| {
            let time_left = asker.deadline.saturating_duration_since(Instant::now());
            let sent = match effects.route(asker.component, &target) {
                Some(route) => route.send(outgoing.clone(), &secrets),
                None => {
                    network::send(outgoing.clone(), effects.address_check(asker, &target), time_left, is_unrepeatable)
                }
            };
            match sent {
                Ok(response) => Ok(effects.journaled_form(response, &secrets)),
                Err(why) => intent.unanswered(why, |text| secrets.scrub_text(text)),
            }
        })?;
        if Instant::now() >= asker.deadline {
            return Err(Stop::Time(asker.component.grants.limits.time.0).into());
        }

        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        if let Some(failure) = answer.get("failure") {
            let failure = Failure { code: text(&failure["code"]), message: text(&failure["message"]) };
            self.advise(failure.message.clone());
            return Err(Setback::Refused(failure));
        }
        let headers = answer["headers"].as_array().into_iter().flatten();
        Ok(Response {
            status: answer["status"].as_u64().and_then(|status| status.try_into().ok()).unwrap_or_default(),
            headers: headers.map(|header| (text(&header[0]), text(&header[1]))).collect(),
            body: self.content(&answer["body"])?.unwrap_or_default(),
        })
    }

    fn journaled_form(&mut self, Response { status, headers, body }: Response, secrets: &Secrets) -> Exchange {
        let asked = headers.iter().find(|(name, _)| name == "retry-after").filter(|_| matches!(status, 429 | 503));
        let retry_after = asked.and_then(|(_, value)| network::retry_after(value));
        let (headers, body) = (secrets.scrub_value(json!(headers)), self.payload(Some(&secrets.scrub(&body))));
        let answer = json!({ "status": status, "headers": headers, "body": body });
        // A 503 may come from a gateway whose server has done the work.
        Exchange { answer, was_turned_away: status == 429, retry_after }
    }

    /// Judges the addresses that the target's name turns out to have.
    fn address_check(&self, asker: Asker<'_>, target: &Target) -> impl Fn(IpAddr) -> Result<(), Unanswered> + use<> {
        let (component, variables, target) = (asker.component.clone(), self.world.variables.clone(), target.clone());
        let terms = self.world.share.as_ref().map(|share| share.terms());
        move |address| {
            let (name, origin) = (&component.name, target.origin());
            if let Some(Err(why)) = terms.as_ref().map(|terms| terms.http.check_address(&target, address)) {
                return Err(Unanswered::Denied(format!("{name} may not reach {origin}: {why}.")));
            }
            let why = match component.grants.judge_address(&target, address, &variables) {
                Verdict::Allowed => return Ok(()),
                Verdict::Denied(rule) => format!("which its grants deny with \"{rule}\"."),
                Verdict::Unlisted => {
                    let grant = component.to_allow(Missing::Host(&target.at(address).origin()));
                    format!("which is not a public address. {grant}")
                }
            };
            Err(Unanswered::Denied(format!("{name} may not reach {origin}: that name leads to {address}, {why}")))
        }
    }

    /// The request as it will leave, with its secrets in it.
    fn prepare(
        &mut self,
        asker: Asker<'_>,
        request: Request,
        secrets: &mut Secrets,
    ) -> Result<(Target, http::Request<Vec<u8>>), Refusal> {
        let (component, variables) = (asker.component, self.world.variables.clone());
        let head_bytes =
            request.url.len() + request.headers.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>();
        if request.body.len() > MAX_BODY_BYTES || head_bytes > MAX_HEAD_BYTES || self.requests >= MAX_REQUESTS {
            let limits =
                format!("a body of {} MiB and {} KiB of URL and headers", MAX_BODY_BYTES >> 20, MAX_HEAD_BYTES >> 10);
            return Err(("too-large", format!("A call may send {MAX_REQUESTS} requests, each with at most {limits}.")));
        }
        let url = Url::parse(&request.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| ("invalid", format!("\"{}\" is not an http or https URL.", request.url)))?;
        let target = Target { method: request.method, url };
        self.admit(asker, &target)?;

        let origin = target.origin();
        let may_send = |secret: &str| component.grants.may_send(secret, &target, &variables);
        let mut outgoing = http::Request::builder().method(target.method.as_str()).uri(target.url.as_str());
        for (header, value) in &request.headers {
            let header = header.to_lowercase();
            if METHOD_HEADERS.contains(&&*header) {
                self.admit(asker, &Target { method: value.trim().to_uppercase(), ..target.clone() })?;
            }
            let value = secrets.reveal(value, &may_send).map_err(|name| {
                let grant = component.to_allow(Missing::Secret { name: &name, origin: &origin });
                ("denied", format!("{} may not send {name} to {origin}. {grant}", component.name))
            })?;
            if !HOST_HEADERS.contains(&&*header) {
                outgoing = outgoing.header(header, value);
            }
        }
        let outgoing = outgoing.body(request.body);
        Ok((target, outgoing.map_err(|error| ("invalid", format!("The request cannot be sent: {error}.")))?))
    }

    fn admit(&mut self, asker: Asker<'_>, target: &Target) -> Result<(), Refusal> {
        let (component, variables, origin) = (asker.component, &*self.world.variables, target.origin());
        let name = &component.name;
        // First, so that no refusal offers a grant that would not help.
        if let Some(share) = self.world.share.as_ref().filter(|_| self.route(component, target).is_none()) {
            let verdict = share.terms().http.check(target);
            self.is_opaque |= verdict.is_err();
            verdict.map_err(|why| ("denied", format!("{name} may not reach {origin}: {why}.")))?;
        }
        let why = match component.grants.judge(target, variables) {
            Verdict::Allowed if self.may_reach_outside(asker.effect) || self.route(component, target).is_some() => {
                return Ok(());
            }
            Verdict::Allowed => self.why_not_outside(&origin),
            Verdict::Denied(rule) => format!("{name} may not reach {origin}: its grants deny it with \"{rule}\"."),
            Verdict::Unlisted if component.grants.lists_origin(target, variables) => {
                let (method, path) = (&target.method, target.url.path());
                let grant = component.to_allow(Missing::Host(&format!("{method} {origin}{path}")));
                format!("{name} may not send {method} to {origin}{path}. {grant}")
            }
            Verdict::Unlisted => {
                format!("{name} may not reach {origin}. {}", component.to_allow(Missing::Host(&origin)))
            }
        };
        Err(("denied", why))
    }
}
