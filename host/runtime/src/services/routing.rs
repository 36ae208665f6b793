//! A connector's requests for a vendor's host, as requests of its caller to the replica.

use std::sync::Arc;

use http::header::{ACCEPT, CONTENT_TYPE};
use stagehost_sandbox::{Installed, Replicas};

use super::{PREFIX, ServiceRequest};
use crate::deployment::Deployment;
use crate::{Connection, ConnectionOptions, Environment};

pub(crate) struct Routing {
    environment: Arc<Environment>,
    replicas: Vec<Arc<Installed>>,
    actor: String,
    /// The run and slice that let the connector act. The real service would take its requests, so the gate does.
    within: Option<(String, String)>,
}

impl Routing {
    /// `None` if no replica stands in for any host.
    pub(crate) fn of(
        environment: &Arc<Environment>,
        deployment: &Deployment,
        (actor, within): (&str, &Option<(String, String)>),
    ) -> Option<Arc<dyn Replicas>> {
        let replicas = deployment.services.values().filter(|service| !service.grants.http.serves.is_empty());
        let replicas = Some(Vec::from_iter(replicas.cloned())).filter(|replicas| !replicas.is_empty())?;
        Some(Arc::new(Self { environment: environment.clone(), replicas, actor: actor.into(), within: within.clone() }))
    }
}

impl Replicas for Routing {
    fn all(&self) -> &[Arc<Installed>] {
        &self.replicas
    }

    fn serve(
        &self,
        replica: &Installed,
        base: &str,
        request: &http::Request<Vec<u8>>,
    ) -> Result<http::Response<Vec<u8>>, String> {
        let header = |name| request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let request = ServiceRequest {
            base: base.to_owned(),
            method: request.method().to_string(),
            path: request.uri().path().to_owned(),
            query: request.uri().query().unwrap_or_default().to_owned(),
            accept: header(ACCEPT).to_owned(),
            content_type: header(CONTENT_TYPE).to_lowercase(),
            body: String::from_utf8(request.body().clone()).ok(),
            body_bytes: request.body().len(),
        };
        let options = ConnectionOptions { actor: Some(self.actor.clone()), ..ConnectionOptions::default() };
        let id = replica.name.strip_prefix(PREFIX).unwrap_or(&replica.name);
        let response = Connection::new(&self.environment, &options)
            .and_then(|connection| connection.serve_request_within(id, request, self.within.clone()))
            .map_err(|error| error.to_string())?;
        match response.silence {
            Some(_) => Err("by a fault rule".into()),
            None => response.into_http(),
        }
    }
}
