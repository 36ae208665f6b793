//! A project as recordings are replayed against it. Nothing in its folder is written, and none of its secrets is used.

use std::collections::HashMap;
use std::io::{BufRead, Write};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use stagehost_process::Problem;
use stagehost_sandbox::grants::Grants;
use stagehost_sandbox::{Kind, servers};
use stagehost_store::encode;

use super::Divergence;
use super::format::Heading;
use super::lines::Reader;
use super::player::Player;
use super::updating::{Accepting, Update};
use crate::check::Workbench;
use crate::deployment::{Draft, Manifest};
use crate::project::{CONNECTORS, Connector, DropIn, Settings, Wasm};
use crate::services::Service;
use crate::{BuiltIn, Result};

/// May replay many recordings at once, and compiles each component only once for them.
pub struct Replayer {
    pub(super) bench: Workbench,
    pub(super) settings: Settings,
    pub(super) has_settings: bool,
    /// A connector that is tried in place of the project's own.
    candidate: Option<(String, Vec<u8>, Option<Grants>)>,
    /// By the folders and the services that they were made for.
    drafts: Mutex<HashMap<Vec<u8>, Arc<Draft>>>,
}

#[derive(Debug, Default, Serialize)]
pub struct Verdict {
    /// How many were replayed.
    pub entries: u64,
    /// How many an update has changed, added or dropped.
    pub changed: u64,
    pub divergence: Option<Divergence>,
    /// What is wrong with the project.
    #[serde(skip)]
    pub problems: Vec<Problem>,
}

impl Replayer {
    /// `reactor` must be a multi-threaded runtime's.
    pub fn new(root: &Path, built_ins: &'static [BuiltIn], reactor: tokio::runtime::Handle) -> Result<Self> {
        // Its scheduler is never told to take work, so all of that is done in the order of the recording.
        let bench = Workbench::new(root, built_ins, reactor)?;
        let project = bench.read_project()?;
        bench.shared.local.write().folder = Arc::new(project.folder(&bench.root));
        let has_settings = bench.root.join(Settings::FILE).exists();
        Ok(Self { bench, settings: project.settings, has_settings, candidate: None, drafts: Mutex::default() })
    }

    /// As if `connectors/NAME.wasm` were `wasm`. Without `grants` it has those that the project gives it.
    pub fn with_connector(self, name: &str, wasm: Vec<u8>, grants: Option<Grants>) -> Self {
        Self { candidate: Some((name.to_owned(), wasm, grants)), drafts: Mutex::default(), ..self }
    }

    /// Blocks. It is an error if the recording is not whole, or names a component that the project lacks.
    pub fn replay(&self, name: &str, input: &mut dyn BufRead) -> Result<Verdict> {
        self.play(name, input, None)
    }

    /// Also writes the recording with today's results. What is written is of no use if there is a divergence.
    pub fn update(&self, name: &str, input: &mut dyn BufRead, out: &mut dyn Write) -> Result<Verdict> {
        self.play(name, input, Some((Accepting::Results, out)))
    }

    pub(super) fn play(
        &self,
        name: &str,
        input: &mut dyn BufRead,
        out: Option<(Accepting, &mut dyn Write)>,
    ) -> Result<Verdict> {
        let (mut reader, heading) = Reader::open(name, input)?;
        heading.components.iter().try_for_each(|name| self.require(name, &heading, &reader))?;
        let update = out.map(|(accepting, out)| Update::start(accepting, out, &heading)).transpose()?;
        let verdict = Player::new(self, heading, update).play(&mut reader);
        // Damage further on makes any verdict meaningless.
        while verdict.is_ok() && reader.next()?.is_some() {}
        verdict
    }

    fn require(&self, name: &str, heading: &Heading, reader: &Reader<'_>) -> Result<()> {
        if self.bench.shared.library.built_ins().iter().any(|(built_in, _)| built_in.name == name) {
            return Ok(());
        }
        let (draft, file) = (self.draft(heading, &[])?, format!("{CONNECTORS}/{name}."));
        if draft.manifest.components.contains_key(name) {
            return Ok(());
        }
        let problem = draft
            .problems
            .iter()
            .find(|problem| problem.file.starts_with(&file) && problem.severity == crate::Severity::Error);
        let fix =
            problem.map_or(format!("Put it in {file}wasm, or name its project with --project."), Problem::to_string);
        Err(reader.wrong(format!("the recording calls the component {name}, which is missing"), &fix))
    }

    /// Today's project, for an environment with these services. It has no child servers, so none is started.
    pub(super) fn draft(&self, heading: &Heading, services: &[Service]) -> Result<Arc<Draft>> {
        let (mut drafts, key) = (self.drafts.lock(), encode(&(&heading.folders, services)));
        if let Some(draft) = drafts.get(&key) {
            return Ok(draft.clone());
        }
        let mut project = self.bench.read_project()?;
        project.folders.extend(heading.folders.iter().cloned());
        if let Some((name, wasm, grants)) = self.candidate.clone() {
            let held = project.connectors.extract_if(.., |(other, _)| *other == name).last();
            let (held, has_policy_file) = match held {
                Some((_, Connector::DropIn(held))) => (held.grants, held.has_policy_file),
                Some((_, Connector::Grants { grants, .. })) => {
                    (grants.and_then(|it| serde_json::from_value(it).ok()), false)
                }
                None => (None, false),
            };
            let (file, grants) = (format!("{CONNECTORS}/{name}.wasm"), Some(grants.or(held).unwrap_or_default()));
            project.connectors.push((
                name,
                Connector::DropIn(DropIn { file, wasm: Some(Wasm::Given(wasm)), grants, has_policy_file }),
            ));
        }
        let (earlier, servers) = (Manifest::default(), servers::Servers::new());
        let draft = Draft::of(project, (services, false), &earlier, &self.bench.shared.library, &servers)?;
        Ok(drafts.entry(key).or_insert(Arc::new(draft)).clone())
    }

    /// What today's settings make of the child server with this key, if they have it.
    pub(super) fn kind_of(&self, server: &str) -> Option<Kind> {
        let written = self.settings.servers.get(server.strip_prefix(servers::PREFIX)?)?;
        Some(if written.settings.expose { Kind::Connector } else { Kind::Job })
    }
}
