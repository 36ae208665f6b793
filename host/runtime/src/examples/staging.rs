//! Makes the environment of one example.

use std::sync::Arc;

use serde_json::Value;
use stagehost_process::Severity;
use stagehost_process::example::{Example, Question};
use stagehost_sandbox::{Variables, kept_file};
use stagehost_store::{Origin, Sqlite, Status};

use super::Script;
use crate::check::Workbench;
use crate::conditions::{EPOCH, VirtualClock};
use crate::environment::HOST;
use crate::host::Local;
use crate::services::template;
use crate::state::Commit;
use crate::{Environment, Result};

/// No name that a user can give.
const NAME: &str = "(example)";
const STAND_IN_SECRET: &str = "stagehost-example-secret";

impl Workbench {
    pub(super) fn stage(&self, process: &str, example: &Example) -> Result<(Arc<Environment>, Arc<Script>)> {
        let mut project = self.read_project()?;
        project.settings.actors.extend(example.actors.iter().cloned());
        let (settings, folder) = (project.settings.clone(), Arc::new(project.folder(&self.root)));
        let named = example.template.as_ref().or(settings.template.as_ref());
        let services = named.map_or(Ok(Vec::new()), |named| template::read(&self.root, named))?;

        let mut draft = self.draft(project, &services)?;
        let own_folder = format!("{}/{process}/", settings.skills);
        if let Some(error) =
            draft.problems.iter().find(|it| it.severity == Severity::Error && it.file.starts_with(&own_folder))
        {
            return Err(error.clone().into());
        }
        let answers = example.answers.iter().chain(example.steps.iter().flat_map(|step| &step.answers));
        let answered =
            answers.filter_map(|it| if let Question::Tool(name) = &it.question { Some(name.as_str()) } else { None });
        draft.add_stand_ins(&settings.servers, &answered.collect());

        let secrets = draft.manifest.components.values().flat_map(|entry| entry.grants.secrets.keys());
        let secrets = secrets.map(|name| (name.clone(), STAND_IN_SECRET.to_owned()));
        let variables = Arc::new(Variables {
            of_project: secrets.chain(example.variables.iter().cloned()).collect(),
            hides_process: true,
        });
        *self.shared.local.write() = Local { folder, variables, ..Local::default() };

        let (environment, script) = (
            Environment::new(self.shared.clone(), Arc::new(Sqlite::in_memory()?), Some(NAME)),
            Arc::<Script>::default(),
        );
        drop(environment.script.set(script.clone()));
        let mut commit = Commit::begin(&environment, HOST, "example", Origin::Operator)?;
        commit.conditions.clock = Some(VirtualClock { now: example.now.unwrap_or(EPOCH), ..VirtualClock::new(0) });
        commit.save_conditions();
        for (path, text) in &example.files {
            commit.writes.insert(kept_file::key(path), Some(kept_file::document(text.as_deref().map(str::as_bytes))));
        }
        commit.finish(Status::Ok, Value::Null)?;
        environment.conditions(&*environment.store.read()?)?;
        environment.activate(&mut draft, &services)?;
        Ok((environment, script))
    }
}
