//! One service's repositories in MCPSystem's export.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::git::{Kind, Repository, decode_base64};
use crate::{Error, Result};

const ID_BYTES: usize = 20;

#[derive(Default, Deserialize)]
pub(crate) struct Exported {
    repositories: BTreeMap<String, ExportedRepository>,
}

#[derive(Deserialize)]
struct ExportedRepository {
    refs: BTreeMap<String, String>,
    objects: Vec<ExportedObject>,
}

#[derive(Deserialize)]
struct ExportedObject {
    sha: String,
    #[serde(rename = "type")]
    kind: Kind,
    content: String,
}

impl Exported {
    pub(crate) fn import(self) -> Result<()> {
        for (name, ExportedRepository { refs, objects }) in self.repositories {
            let repository = Repository::named(&name);
            write_in_order(&repository, objects)?;
            refs.iter().try_for_each(|(name, target)| repository.set_ref(name, Some(target)))?;
        }
        Ok(())
    }
}

/// The export sorts objects by their ids, but one can be stored only after all that it names.
fn write_in_order(repository: &Repository, objects: Vec<ExportedObject>) -> Result<()> {
    let mut waiting: BTreeMap<_, _> = objects.into_iter().map(|it| (it.sha, (it.kind, it.content))).collect();
    let mut path: Vec<(String, Kind, Vec<u8>, Vec<String>)> = Vec::new();
    loop {
        let next = match path.last_mut() {
            Some((.., named)) => std::iter::from_fn(|| named.pop()).find_map(|id| waiting.remove_entry(&id)),
            None => waiting.pop_first(),
        };
        if let Some((id, (kind, encoded))) = next {
            let content = decode_base64("content", &encoded)?;
            let named = named_by(kind, &content);
            path.push((id, kind, content, named));
            continue;
        }
        let Some((id, kind, content, _)) = path.pop() else { return Ok(()) };
        if repository.write_object(kind, &content)? != id {
            return Err(Error::invalid("objects", format!("the object {id} does not have that hash")));
        }
    }
}

fn named_by(kind: Kind, mut content: &[u8]) -> Vec<String> {
    let mut ids = Vec::new();
    match kind {
        Kind::Blob => {}
        // Each entry is a mode and a name, a zero byte, and an id.
        Kind::Tree => {
            while let Some(start) = content.iter().position(|byte| *byte == 0)
                && let Some((id, rest)) = content[start + 1..].split_at_checked(ID_BYTES)
            {
                ids.push(id.iter().map(|byte| format!("{byte:02x}")).collect());
                content = rest;
            }
        }
        Kind::Commit | Kind::Tag => {
            let text = String::from_utf8_lossy(content);
            let headers = text.lines().take_while(|line| !line.is_empty()).filter_map(|line| line.split_once(' '));
            ids.extend(
                headers.filter(|(name, _)| ["tree", "parent", "object"].contains(name)).map(|it| it.1.to_owned()),
            );
        }
    }
    ids
}
