//! Requests for a vendor's host that a replica of the same environment answers, so that they never leave.

use std::sync::Arc;

use url::{Position, Url};

use super::Effects;
use crate::Installed;
use crate::bindings::stagehost::component::types::Response;
use crate::grants::{Secret, Target};
use crate::network::{Unanswered, header_pairs};
use crate::secrets::Secrets;

/// What a secret is that nobody has set, and that only replicas would get.
pub(super) const STAND_IN_SECRET: &str = "stagehost-rehearsal-secret";

/// The replicas that one call can reach.
pub trait Replicas: Send + Sync {
    fn all(&self) -> &[Arc<Installed>];

    /// Answers a request whose URI is relative to `base`, or says why the answer has been lost.
    fn serve(
        &self,
        replica: &Installed,
        base: &str,
        request: &http::Request<Vec<u8>>,
    ) -> Result<http::Response<Vec<u8>>, String>;

    /// Whether `serve_other` answers for every other host, so that no request at all leaves.
    fn serves_every_host(&self) -> bool {
        false
    }

    /// Answers a request that no replica is for, or says why there is no answer.
    fn serve_other(&self, _: &http::Request<Vec<u8>>) -> Result<http::Response<Vec<u8>>, String> {
        Err("no replica serves that host".into())
    }
}

pub(super) enum Route {
    Replica(ToReplica),
    Other(Arc<dyn Replicas>),
}

pub(super) struct ToReplica {
    replicas: Arc<dyn Replicas>,
    replica: Arc<Installed>,
    base: String,
    /// The rest of the URL.
    rest: String,
}

impl Effects {
    pub fn route_to(&mut self, replicas: Arc<dyn Replicas>) {
        self.replicas = Some(replicas);
    }

    pub(super) fn route(&self, component: &Installed, target: &Target) -> Option<Route> {
        let other = || self.replicas.clone().filter(|it| it.serves_every_host()).map(Route::Other);
        self.route_to_a_replica(component, target).map(Route::Replica).or_else(other)
    }

    fn route_to_a_replica(&self, component: &Installed, target: &Target) -> Option<ToReplica> {
        let replicas = self.replicas_for(component)?;
        replicas.all().iter().find_map(|replica| {
            let prefix = replica.grants.served_prefix(target)?;
            let rest = target.url[Position::BeforePath..Position::AfterQuery].strip_prefix(prefix)?;
            let rest = if rest.starts_with('/') { rest.to_owned() } else { format!("/{rest}") };
            Some(ToReplica {
                replicas: replicas.clone(),
                replica: replica.clone(),
                base: target.origin() + prefix,
                rest,
            })
        })
    }

    /// Whether every host that `secret` may go to is a replica's, so that a rehearsal can do without it.
    pub(super) fn is_only_for_replicas(&self, component: &Installed, secret: &Secret) -> bool {
        let Some(replicas) = self.replicas_for(component) else { return false };
        let is_served = |url: Url| replicas.all().iter().any(|replica| replica.grants.serves_origin(&url));
        let variable = |name: &str| component.grants.variable(name, &self.world.variables);
        !secret.hosts.is_empty() && secret.hosts.iter().all(|rule| rule.example(variable).is_some_and(is_served))
    }

    /// A live service is the real one by definition.
    fn replicas_for(&self, component: &Installed) -> Option<&Arc<dyn Replicas>> {
        self.replicas.as_ref().filter(|_| component.service.is_none() && !component.grants.http.real)
    }
}

impl Route {
    pub(super) fn send(&self, request: http::Request<Vec<u8>>, secrets: &Secrets) -> Result<Response, Unanswered> {
        let (head, body) = match self {
            Self::Replica(route) => route.send(request, secrets)?.into_parts(),
            Self::Other(replicas) => replicas.serve_other(&request).map_err(Unanswered::NotSent)?.into_parts(),
        };
        Ok(Response { status: head.status.as_u16(), headers: header_pairs(&head.headers), body })
    }
}

impl ToReplica {
    /// The replica journals and stores what it is sent, so it gets a placeholder for each secret.
    fn send(&self, request: http::Request<Vec<u8>>, secrets: &Secrets) -> Result<http::Response<Vec<u8>>, Unanswered> {
        let mut scrubbed = http::Request::builder().method(request.method()).uri(secrets.scrub_text(self.rest.clone()));
        for (name, value) in request.headers() {
            scrubbed = scrubbed.header(name, secrets.scrub_header(&String::from_utf8_lossy(value.as_bytes())));
        }
        let request = scrubbed.body(secrets.scrub(request.body()).into_owned());
        let request = request.map_err(|error| Unanswered::NotSent(error.to_string()))?;
        let base = secrets.scrub_text(self.base.clone());
        // This thread is on the calling guest's stack, which has no room for a whole second call.
        let serve = || {
            crate::engine::HAS_A_TURN.set(true);
            self.replicas.serve(&self.replica, &base, &request)
        };
        let answer = std::thread::scope(|scope| scope.spawn(serve).join());
        answer.unwrap_or_else(|_| Err("the replica failed".into())).map_err(Unanswered::Lost)
    }
}
