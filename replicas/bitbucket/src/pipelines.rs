//! Pipelines. Nothing runs: an administrator says how each has ended.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Order, Record, pad, part};
use stagehost_replica_kit::{Error, Param, Response, Result, Time, encode, sdk};

use crate::code::commits::show_briefly;
use crate::lists::{self, FILTERED, PAGE};
use crate::people::Level;
use crate::repositories::{REPOSITORY, Scope};
use crate::statuses::Status;
use crate::{Call, Route, links};

const PIPELINE: &[Param] =
    &[REPOSITORY[0], REPOSITORY[1], Param::text("pipeline_uuid").required().doc("Or its build number.")];
const STEP: &[Param] = &[PIPELINE[0], PIPELINE[1], PIPELINE[2], Param::text("step_uuid").required()];
const VERDICT: &[Param] = &[
    Param::choice("state", &["IN_PROGRESS", "SUCCESSFUL", "FAILED", "ERROR", "STOPPED"]).required(),
    Param::text("log").at_most(1 << 20),
];

pub const ROUTES: &[Route] = &[
    Route::get("list_pipelines", in_repository!("/pipelines"), &[REPOSITORY, PAGE, FILTERED], |call| {
        let scope = Scope::of(call)?;
        lists::of_index(call, (&format!("pipelines/{}", scope.repo.id), Order::Falling), |it: &Pipeline| {
            it.show(&scope)
        })
    })
    .tool("Lists pipelines, newest first."),
    Route::post(
        "create_pipeline",
        in_repository!("/pipelines"),
        &[REPOSITORY, &[Param::object("target").required()]],
        create,
    ),
    Route::get("get_pipeline", in_repository!("/pipelines/{pipeline_uuid}"), &[PIPELINE], |call| {
        Pipeline::of(call).and_then(|(scope, pipeline)| pipeline.show(&scope)).map(Response::ok)
    })
    .tool("Gets a pipeline."),
    Route::put("update_pipeline", in_repository!("/pipelines/{pipeline_uuid}"), &[PIPELINE, VERDICT], |call| {
        let (scope, mut pipeline) = Pipeline::of(call)?;
        scope.need(Level::Admin, "say how a pipeline has ended")?;
        pipeline.log = call.text("log").map_or(pipeline.log, str::to_owned);
        pipeline.enter(&scope, call.str("state")).and_then(|()| pipeline.show(&scope)).map(Response::ok)
    })
    .operators_tool("Says that a pipeline runs, or how it has ended. It needs an administrator."),
    Route::post("stop_pipeline", in_repository!("/pipelines/{pipeline_uuid}/stopPipeline"), &[PIPELINE], |call| {
        let (scope, mut pipeline) = Pipeline::of(call)?;
        scope.need(Level::Write, "stop a pipeline")?;
        pipeline.enter(&scope, "STOPPED").map(|()| Response::empty(204))
    }),
    Route::get("list_pipeline_steps", in_repository!("/pipelines/{pipeline_uuid}/steps"), &[PIPELINE, PAGE], |call| {
        lists::respond(call, [Ok(Pipeline::of(call)?.1)], |pipeline| Ok(pipeline.show_step()))
    })
    .tool("Lists a pipeline's steps."),
    Route::get("get_pipeline_step", in_repository!("/pipelines/{pipeline_uuid}/steps/{step_uuid}"), &[STEP], |call| {
        Ok(Response::ok(Pipeline::of_step(call)?.show_step()))
    }),
    Route::get(
        "get_pipeline_step_log",
        in_repository!("/pipelines/{pipeline_uuid}/steps/{step_uuid}/log"),
        &[STEP],
        |call| Ok(Response::bytes("application/octet-stream", Pipeline::of_step(call)?.log)),
    )
    .tool("Gets the log of a pipeline's step."),
];

/// It has one step.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pipeline {
    pub repository: u64,
    pub number: u64,
    pub uuid: String,
    pub step_uuid: String,
    pub ref_name: Option<String>,
    pub commit: String,
    pub state: String,
    pub log: String,
    pub creator: u64,
    pub created: Time,
    pub completed: Option<Time>,
}

impl Record for Pipeline {
    fn key(&self) -> String {
        format!("pipelines/{}/{}", pad(self.repository), pad(self.number))
    }

    fn places(&self) -> Vec<(String, String)> {
        let repository = self.repository;
        vec![
            (format!("pipelines/{repository}"), pad(self.number)),
            (format!("pipeline-uuids/{repository}"), bare(&self.uuid)),
        ]
    }
}

impl Pipeline {
    fn of(call: &Call) -> Result<(Scope<'_>, Self)> {
        let (scope, named) = (Scope::of(call)?, call.str("pipeline_uuid"));
        let found = match named.parse() {
            Ok(number) => records::find(&format!("pipelines/{}", scope.repo.id), &pad(number))?,
            Err(_) => records::find(&format!("pipeline-uuids/{}", scope.repo.id), &bare(named))?,
        };
        Ok((scope, found.ok_or_else(|| Error::not_found(format!("Pipeline {named} not found")))?))
    }

    fn of_step(call: &Call) -> Result<Self> {
        let pipeline = Some(Self::of(call)?.1).filter(|it| bare(&it.step_uuid) == bare(call.str("step_uuid")));
        pipeline.ok_or_else(|| Error::not_found(format!("Step {} not found", call.str("step_uuid"))))
    }

    /// Saves it in this state, and reports that on its commit. A later run for the same ref takes its place there.
    fn enter(&mut self, scope: &Scope, state: &str) -> Result<()> {
        if self.completed.is_some() {
            return Err(Error::conflict("This pipeline has completed. Start another."));
        }
        let reported = match state {
            "PENDING" | "IN_PROGRESS" => "INPROGRESS",
            "ERROR" => "FAILED",
            ended => ended,
        };
        (self.state, self.completed) = (state.into(), (reported != "INPROGRESS").then_some(scope.now));
        records::save(self)?;
        if self.is_superseded()? {
            return Ok(());
        }
        records::save(&Status {
            repository: self.repository,
            commit: self.commit.clone(),
            key: format!("pipeline-{}", self.ref_name.as_deref().unwrap_or("commit")),
            state: reported.into(),
            name: Some(format!("Pipeline #{}", self.number)),
            url: None,
            description: None,
            refname: self.ref_name.clone(),
            updated: scope.now,
        })
    }

    fn is_superseded(&self) -> Result<bool> {
        for later in records::after::<Self>(&format!("pipelines/{}", self.repository), Order::Rising, &pad(self.number))
        {
            let later = later?;
            if later.commit == self.commit && later.ref_name == self.ref_name {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn show_state(&self) -> Value {
        match self.completed {
            Some(_) => json!({ "name": "COMPLETED", "result": { "name": self.state } }),
            None => json!({ "name": self.state }),
        }
    }

    fn show(&self, scope: &Scope) -> Result<Value> {
        let kind = if self.ref_name.is_some() { "pipeline_ref_target" } else { "pipeline_commit_target" };
        let own = scope.link(format_args!("/pipelines/{}", encode(&self.uuid)));
        Ok(json!({
            "type": "pipeline", "uuid": self.uuid, "build_number": self.number, "state": self.show_state(),
            "target": { "type": kind, "ref_name": self.ref_name, "commit": show_briefly(scope, &self.commit) },
            "creator": scope.show_user(self.creator)?, "repository": scope.show_briefly(), "trigger": { "name": "MANUAL" },
            "created_on": self.created, "completed_on": self.completed,
            "links": links([("steps", format!("{own}/steps")), ("self", own)]),
        }))
    }

    fn show_step(&self) -> Value {
        json!({
            "type": "pipeline_step", "uuid": self.step_uuid, "name": "Build and test", "state": self.show_state(),
            "pipeline": { "type": "pipeline", "uuid": self.uuid }, "started_on": self.created, "completed_on": self.completed,
        })
    }
}

fn bare(uuid: &str) -> String {
    part(uuid.trim_matches(['{', '}']))
}

fn create(call: &Call) -> Result<Response> {
    let (scope, target) = (Scope::of(call)?, call.get("target").unwrap_or(&Value::Null));
    scope.need(Level::Write, "start a pipeline")?;
    if !target["selector"].is_null() {
        return Err(Error::invalid("target", "target.selector is not supported here."));
    }
    let ref_name = target["ref_name"].as_str();
    let revision = target["commit"]["hash"].as_str().or(ref_name);
    let commit =
        scope.commit(revision.ok_or_else(|| Error::invalid("target", "target needs a ref_name or a commit."))?)?;
    let uuid = || sdk::random::uuid().map(|uuid| format!("{{{uuid}}}"));
    let mut pipeline = Pipeline {
        repository: scope.repo.id,
        number: scope.next("pipelines")?,
        uuid: uuid()?,
        step_uuid: uuid()?,
        ref_name: ref_name.map(str::to_owned),
        commit,
        state: String::new(),
        log: String::new(),
        creator: scope.user.id,
        created: scope.now,
        completed: None,
    };
    pipeline.enter(&scope, "PENDING").and_then(|()| pipeline.show(&scope)).map(Response::created)
}
