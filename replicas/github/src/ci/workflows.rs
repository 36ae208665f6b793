//! Workflows, and dispatching one.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Order};
use stagehost_replica_kit::{Error, Page, Param, Response, Result, git};

use super::checks::Check;
use super::runs::{self, FILTERS, Run};
use crate::scope::{REPO, Scope, index};
use crate::shapes::{counted, in_url, time};
use crate::{Call, Route};

const FOLDER: &str = ".github/workflows";
const MOST_INPUTS: usize = 25;
pub const WORKFLOW: &[Param] =
    &[Param::text("workflow_id").required().at_most(255).doc("A file name such as ci.yml, or an id.")];
pub const DISPATCH: &[Param] = &[Param::text("ref").required().doc("A branch or a tag."), Param::object("inputs")];

#[rustfmt::skip]
pub const ROUTES: &[Route] = &[
    Route::get("list_workflows", "/repos/{owner}/{repo}/actions/workflows", &[REPO, Page::PARAMS], list),
    Route::get("get_workflow", "/repos/{owner}/{repo}/actions/workflows/{workflow_id}", &[REPO, WORKFLOW], get),
    Route::get("list_workflow_runs", "/repos/{owner}/{repo}/actions/workflows/{workflow_id}/runs",
        &[REPO, WORKFLOW, FILTERS, Page::PARAMS], list_runs),
    Route::post("dispatch_workflow", "/repos/{owner}/{repo}/actions/workflows/{workflow_id}/dispatches",
        &[REPO, WORKFLOW, DISPATCH, &[Param::boolean("return_run_details")]], dispatch),
];

/// A workflow is just its file's name. The file is never read, and a dispatch does not need it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Workflow(pub String);

impl Workflow {
    /// A hash of the name (FNV-1a), so that a file which a push has added has an id without anything being stored.
    pub fn id(&self) -> u32 {
        self.0.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)) >> 1
    }

    /// The counter of its runs.
    pub fn counter(&self, repo: u64) -> String {
        format!("runs/{repo}/{}", self.id())
    }

    pub fn path(&self) -> String {
        format!("{FOLDER}/{}", self.0)
    }

    pub fn url(&self, here: &Scope) -> String {
        format!("{}/actions/workflows/{}", here.url, self.id())
    }

    fn on_the_default_branch(here: &Scope) -> Result<Vec<Self>> {
        let Some(tip) = here.resolve("HEAD")? else { return Ok(Vec::new()) };
        let files = here.git.entries(&tip, FOLDER, false, git::ALL)?.into_iter().flatten();
        let names = files.filter_map(|file| Some(file.path.rsplit('/').next()?.to_owned()));
        Ok(names.filter(|name| name.ends_with(".yml") || name.ends_with(".yaml")).map(Self).collect())
    }

    /// The one with this name or id that has a file or has been run.
    fn find(here: &Scope, given: &str) -> Result<Option<Self>> {
        let ids = [given.parse().ok(), Some(Self(given.into()).id())];
        let mut known = Self::on_the_default_branch(here)?;
        for id in ids.into_iter().flatten() {
            let latest = records::within::<Run>(&index("runs", here.repo.id, id), Order::Falling).next().transpose()?;
            known.extend(latest.map(|run| run.workflow));
        }
        Ok(known.into_iter().find(|workflow| ids.contains(&Some(workflow.id()))))
    }

    fn of(here: &Scope, call: &Call) -> Result<Self> {
        Self::find(here, call.str("workflow_id"))?
            .ok_or_else(|| here.lacks(format!("workflow {}", call.str("workflow_id"))))
    }

    fn show(&self, here: &Scope) -> Value {
        let html = format!("{}/actions/workflows/{}", here.html, in_url(&self.0));
        json!({
            "id": self.id(), "node_id": format!("W_{}", self.id()), "name": self.0, "path": self.path(),
            "state": "active",
            "created_at": time(here.repo.created_at), "updated_at": time(here.repo.created_at), "url": self.url(here),
            "badge_url": format!("{html}/badge.svg"), "html_url": html,
        })
    }
}

fn list(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    let workflows = Page::numbered(call, 30).of(Workflow::on_the_default_branch(&here)?);
    Ok(counted(workflows.respond(call, |workflow| Ok(workflow.show(&here)))?, "workflows", workflows.total))
}

fn get(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    Ok(Response::ok(Workflow::of(&here, call)?.show(&here)))
}

fn list_runs(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    runs::list(&here, call, &Workflow::of(&here, call)?.id().to_string())
}

fn dispatch(call: &Call) -> Result<Response> {
    let (here, name, revision) = (Scope::to_write(call)?, call.filled("workflow_id")?, call.str("ref"));
    let workflow = Workflow::find(&here, name)?.unwrap_or_else(|| Workflow(name.into()));
    let run = Run {
        repo: here.repo.id,
        id: records::next("runs")?,
        number: records::next(&workflow.counter(here.repo.id))?,
        workflow,
        event: "workflow_dispatch".into(),
        status: "pending".into(),
        conclusion: None,
        branch: Some(revision.trim_start_matches("refs/heads/").trim_start_matches("refs/tags/").into()),
        sha: here.resolve(revision)?.ok_or_else(|| Error::new(422, format!("No ref found for: {revision}")))?,
        inputs: call.parse("inputs")?.unwrap_or_default(),
        actor: here.user.person.clone(),
        created_at: here.now,
        updated_at: here.now,
    };
    if run.inputs.len() > MOST_INPUTS || json!(run.inputs).to_string().len() > 65_535 {
        return Err(Error::invalid("inputs", format!("inputs has {MOST_INPUTS} properties and 65,535 bytes at most")));
    }
    let job = run.workflow.0.trim_end_matches(".yml").trim_end_matches(".yaml");
    records::save(&Check { run: Some(run.id), ..Check::new(&here, job, run.sha.clone(), &run.status)? })?;
    records::save(&run)?;
    let [url, html] = [&here.url, &here.html].map(|root| format!("{root}/actions/runs/{}", run.id));
    Ok(match call.is("return_run_details") {
        true => Response::ok(json!({ "workflow_run_id": run.id, "run_url": url, "html_url": html })),
        false => Response::empty(204),
    })
}
