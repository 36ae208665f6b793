//! Requests that leave the machine. Each journals its intent, and then its result, under its ordinal.

use std::time::Instant;

use serde_json::{Value, json};
use stagehost_store::{EffectKind, Status};
use url::Url;

use super::{Asker, Checkpoint, Effects, Outside, Setback};
use crate::bindings::stagehost::component::types::{Failure, Request, Response};
use crate::grants::HostRule;
use crate::network::{self, MAX_BODY_BYTES, Unanswered};
use crate::secrets::Secrets;
use crate::{Stop, ToolEffect};

const MAX_REQUESTS: usize = 1_000;
const MAX_HEAD_BYTES: usize = 64 << 10;

/// The host sets these itself: a component that chose them could reach a site that it was not granted.
const HOST_HEADERS: [&str; 6] =
    ["host", "content-length", "transfer-encoding", "connection", "upgrade", "accept-encoding"];

impl Effects {
    pub(crate) fn send(&mut self, asker: Asker<'_>, request: Request) -> Result<Response, Setback> {
        let mut secrets = self.secrets(asker.component);
        let summary = secrets.scrub_text(format!("{} {}", request.method, request.url));
        let headers: Vec<_> = request.headers.iter().map(|(name, value)| (name, secrets.scrub_header(value))).collect();
        let mut intent =
            json!({ "method": request.method, "url": secrets.scrub_text(request.url.clone()), "headers": headers });
        let body = secrets.scrub(&request.body).into_owned();
        let outgoing = self
            .prepare(asker, request, &mut secrets)
            .map_err(|(code, message)| self.refuse((EffectKind::Http, &summary), code, secrets.scrub_text(message)))?;
        let ordinal = self.requests;
        self.requests += 1;
        (intent["ordinal"], intent["body"]) = (ordinal.into(), self.payload(Some(&body)));

        let is_unrepeatable = asker.effect == ToolEffect::Write;
        match self.tape.get(ordinal).cloned() {
            Some(earlier) if earlier.request != intent => {
                let why = format!("after a restart it asked for {summary}, which is not what it had asked for before");
                return Err(if is_unrepeatable { Stop::InDoubt(why) } else { Stop::Trap(why) }.into());
            }
            Some(earlier) if !earlier.answer.is_null() => return self.deliver(&earlier.answer, is_unrepeatable),
            Some(_) if is_unrepeatable && !self.may_resend => {
                return Err(
                    Stop::InDoubt(format!("the host stopped while it waited for the answer to {summary}")).into()
                );
            }
            _ => {}
        }

        self.note(EffectKind::Http, intent, Value::Null);
        self.checkpoint(Status::Sending, is_unrepeatable)?;
        let time_left = asker.deadline.saturating_duration_since(Instant::now());
        let failure = |code: &str, why: String, was_sent: bool| json!({ "failure": { "code": code, "message": secrets.scrub_text(format!("{summary} {why}.")) }, "sent": was_sent });
        let answer = match network::send(outgoing, time_left, is_unrepeatable) {
            Ok(response) => {
                let headers: Vec<_> =
                    response.headers.into_iter().map(|(name, value)| (name, secrets.scrub_text(value))).collect();
                json!({ "status": response.status, "headers": headers, "body": self.payload(Some(&secrets.scrub(&response.body))) })
            }
            Err(Unanswered::Lost(why)) if is_unrepeatable => {
                return Err(Stop::InDoubt(secrets.scrub_text(format!("{summary} got no answer ({why})"))).into());
            }
            Err(Unanswered::Lost(why)) => failure("unavailable", format!("got no answer: {why}"), true),
            Err(Unanswered::NotSent(why)) => failure("unavailable", format!("could not be sent: {why}"), false),
            Err(Unanswered::TooLarge) => {
                failure("too-large", format!("was answered with over {} MiB", MAX_BODY_BYTES >> 20), true)
            }
        };
        self.note(EffectKind::Http, json!({ "ordinal": ordinal }), answer.clone());
        self.checkpoint(Status::Answered, false)?;
        if Instant::now() >= asker.deadline {
            self.has_written_outside |= is_unrepeatable && answer["sent"] != false;
            return Err(Stop::Time(asker.component.grants.limits.time.0).into());
        }
        self.deliver(&answer, is_unrepeatable)
    }

    /// Gives the component an answer from its journaled form, so that a first run and a later one see the same.
    fn deliver(&mut self, answer: &Value, is_unrepeatable: bool) -> Result<Response, Setback> {
        self.has_written_outside |= is_unrepeatable && answer["sent"] != false;
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        if let Some(failure) = answer.get("failure") {
            return Err(Setback::Refused(Failure { code: text(&failure["code"]), message: text(&failure["message"]) }));
        }
        let headers = answer["headers"].as_array().into_iter().flatten();
        Ok(Response {
            status: answer["status"].as_u64().and_then(|status| status.try_into().ok()).unwrap_or_default(),
            headers: headers.map(|header| (text(&header[0]), text(&header[1]))).collect(),
            body: self.content(&answer["body"])?.unwrap_or_default(),
        })
    }

    /// The request as it will leave, with its secrets in it, or the code and message of its refusal.
    fn prepare(
        &self,
        asker: Asker<'_>,
        request: Request,
        secrets: &mut Secrets,
    ) -> Result<http::Request<Vec<u8>>, (&'static str, String)> {
        let (name, grants) = (&asker.component.name, &asker.component.grants);
        let head_bytes =
            request.url.len() + request.headers.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>();
        if request.body.len() > MAX_BODY_BYTES || head_bytes > MAX_HEAD_BYTES || self.requests >= MAX_REQUESTS {
            let limits =
                format!("a body of {} MiB and {} KiB of URL and headers", MAX_BODY_BYTES >> 20, MAX_HEAD_BYTES >> 10);
            return Err(("too-large", format!("A call may send {MAX_REQUESTS} requests, each with at most {limits}.")));
        }
        let url = Url::parse(&request.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| ("invalid", format!("\"{}\" is not an http or https URL.", request.url)))?;
        let origin = url.origin().ascii_serialization();
        let covers = |rules: &[HostRule]| {
            rules.iter().any(|rule| rule.covers(&url, |name| grants.variable(name, &self.world.variables)))
        };
        let to_allow = |grant: String| format!("To allow it, add to connectors/{name}.toml:\n{grant}");
        if !covers(&grants.http.allow) {
            return Err((
                "denied",
                format!("{name} may not reach {origin}. {}", to_allow(format!("[http]\nallow = [\"{origin}\"]"))),
            ));
        }
        if self.world.outside == Outside::None
            || (self.world.outside == Outside::ToolsThatRead && asker.effect != ToolEffect::Read)
        {
            return Err((
                "denied",
                format!("This is a throw-away copy of the environment, so this call may not reach {origin}."),
            ));
        }
        let may_send = |secret: &str| grants.secrets.get(secret).is_some_and(|secret| covers(&secret.hosts));
        let mut outgoing = http::Request::builder().method(request.method.to_uppercase().as_str()).uri(url.as_str());
        for (header, value) in
            request.headers.iter().filter(|(header, _)| !HOST_HEADERS.contains(&&*header.to_lowercase()))
        {
            let value = secrets.reveal(value, &may_send).map_err(|secret| {
                let grant = format!("[secrets]\n{secret} = {{ hosts = [\"{origin}\"] }}");
                ("denied", format!("{name} may not send {secret} to {origin}. {}", to_allow(grant)))
            })?;
            outgoing = outgoing.header(header, value);
        }
        outgoing.body(request.body).map_err(|error| ("invalid", format!("The request cannot be sent: {error}.")))
    }

    fn checkpoint(&mut self, status: Status, is_unrepeatable: bool) -> Result<(), Stop> {
        self.journal_reads();
        let (effects, blobs) = (std::mem::take(&mut self.effects), std::mem::take(&mut self.blobs));
        let journal =
            self.journal.as_mut().ok_or_else(|| Stop::Withdrawn("it has no journal to record a request in".into()))?;
        journal.checkpoint(Checkpoint { status, is_unrepeatable, effects, blobs })
    }
}
