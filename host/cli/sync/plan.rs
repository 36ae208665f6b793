//! Decides each file's fate from three versions: the repository's, the local one, and the one last synced.

use std::collections::BTreeSet;

use anyhow::Result;

use super::folder::{Folder, Found};
use super::remote::Listed;
use super::state::Synced;
use super::{Winner, blob_sha};

#[derive(Default)]
pub struct Plan<'a> {
    /// Removals come first.
    pub steps: Vec<Step<'a>>,
    /// What has been synced once the steps are taken.
    pub synced: Synced,
    pub warnings: Vec<String>,
}

pub struct Step<'a> {
    pub path: &'a str,
    pub old: Option<Vec<u8>>,
    /// `None` removes the file.
    pub new: Option<&'a Listed>,
    pub loses_an_edit: bool,
}

impl<'a> Plan<'a> {
    pub fn new(folder: &Folder, listed: &'a [Listed], synced: &'a Synced, winner: Winner) -> Result<Self> {
        let mut plan = Self::default();
        let paths: BTreeSet<&String> = listed.iter().map(|file| &file.path).collect();
        for (path, sha) in synced.iter().filter(|(path, _)| !paths.contains(path)) {
            if let Found::File(local) = folder.look(path)? {
                plan.drop_file(path, local, sha, winner);
            }
        }
        for file in listed {
            let last = synced.get(&file.path);
            let refusal = match folder.look(&file.path)? {
                Found::Nothing => plan.take_file(file, None, last, winner),
                Found::File(local) if plan.removes(&file.path, &local) => plan.take_file(file, None, last, winner),
                Found::File(local) => plan.take_file(file, Some(local), last, winner),
                Found::Obstacle(why) => Err(format!("{} is not synced: {why}. Move it away.", file.path)),
            };
            let now_synced = if refusal.is_ok() { Some(&file.sha) } else { last };
            plan.synced.extend(now_synced.map(|sha| (file.path.clone(), sha.clone())));
            plan.warnings.extend(refusal.err());
        }
        Ok(plan)
    }

    /// The files whose content the steps need.
    pub fn wanted(&self) -> impl Iterator<Item = &'a Listed> {
        self.steps.iter().filter_map(|step| step.new)
    }

    /// For a file that was synced as `sha` and is no longer listed.
    fn drop_file(&mut self, path: &'a str, local: Vec<u8>, sha: &str, winner: Winner) {
        let is_edited = !is_version(&local, sha);
        if is_edited && winner == Winner::Local {
            self.synced.insert(path.to_owned(), sha.to_owned());
            self.warnings.push(format!(
                "{path} is gone from the repository, but is kept because it has local edits. Remove it, or start \
                 with --force-sync."
            ));
        } else {
            self.steps.push(Step { path, old: Some(local), new: None, loses_an_edit: is_edited });
        }
    }

    /// For a listed file. The error says why the local one stays.
    fn take_file(
        &mut self,
        file: &'a Listed,
        local: Option<Vec<u8>>,
        last: Option<&String>,
        winner: Winner,
    ) -> Result<(), String> {
        let holds = |sha: &String| local.as_ref().is_some_and(|local| is_version(local, sha));
        let is_current = holds(&file.sha);
        let is_edited = local.is_some() && !is_current && !last.is_some_and(holds);
        if is_edited && winner == Winner::Local {
            let (path, how) = (&file.path, if last.is_some() { "edited" } else { "made" });
            return Err(format!("{path} was {how} locally, and is kept. --force-sync takes the repository's version."));
        }
        if !is_current || winner == Winner::Repository {
            self.steps.push(Step { path: &file.path, old: local, new: Some(file), loses_an_edit: is_edited });
        }
        Ok(())
    }

    /// Where letter case does not matter, a file that was renamed only in case is found under both names.
    fn removes(&self, path: &str, content: &[u8]) -> bool {
        let mut removals = self.steps.iter().take_while(|step| step.new.is_none());
        removals.any(|step| step.old.as_deref() == Some(content) && step.path.to_lowercase() == path.to_lowercase())
    }
}

/// Line ends that an editor or a checkout has turned into CRLF are no edit.
fn is_version(content: &[u8], sha: &str) -> bool {
    blob_sha(content) == sha
        || str::from_utf8(content).is_ok_and(|text| blob_sha(text.replace("\r\n", "\n").as_bytes()) == sha)
}
