//! A component's use of `wasi:filesystem`. The host does not see what it reads or writes there, so the whole
//! call counts as one outside effect, whose intent is journaled before the first change.

use std::io::ErrorKind;

use serde_json::{Value, json};
use stagehost_store::EffectKind;

use super::outside::Intent;
use super::{Asker, Effects, Setback};
use crate::ToolEffect;
use crate::folder::{Access, Position};
use crate::grants::Missing;

pub(crate) struct Preopen {
    /// What the component knows it as.
    pub name: String,
    pub folder: std::fs::File,
    pub position: Position,
}

impl Effects {
    /// The granted folders. They are read-only for a tool that reads, and in a copy of the environment.
    pub(crate) fn preopens(&mut self, asker: Asker<'_>) -> Vec<Preopen> {
        let (component, granted) = (asker.component, &asker.component.grants.files);
        if self.world.share.as_ref().is_some_and(|share| !share.terms().preopens) {
            let name = &component.name;
            self.advice_on_folders = Some(format!("The operator's policy gives {name} no folder by wasi:filesystem."));
            return Vec::new();
        }
        let has_folders = !granted.read.is_empty() || !granted.write.is_empty();
        if self.recorded.is_some() && has_folders {
            return Vec::new();
        }
        // A language's runtime may ask for them unbidden, so one of our own components counts once it opens a path.
        self.is_opaque |= has_folders && asker.effect == ToolEffect::Undeclared;
        let may_write = self.world.writes_folder && asker.effect != ToolEffect::Read;
        let written = granted.write.iter().map(|path| (path, may_write));
        let only_read = granted.read.iter().filter(|path| !granted.write.contains(path)).map(|path| (path, false));
        let mut preopens = Vec::new();
        for (path, is_writable) in written.chain(only_read) {
            match self.world.folder.preopen(path, is_writable) {
                Ok((folder, position)) => {
                    preopens.push(Preopen {
                        name: granted.seen_as.get(path).unwrap_or(path).clone(),
                        folder,
                        position,
                    });
                }
                Err(error) if error.kind() == ErrorKind::NotFound => self.advise(format!("There is no folder {path}.")),
                Err(error) => self.advise(format!("The folder {path} cannot be opened: {error}.")),
            }
        }
        // A path outside them all fails inside the component, where the host cannot see it.
        let names = json!(preopens.iter().map(|preopen| &preopen.name).collect::<Vec<_>>());
        if asker.effect == ToolEffect::Undeclared {
            let grant = component.to_allow(Missing::Folder { path: "FOLDER", writes: false });
            self.advice_on_folders = Some(format!("{} can see only the folders {names}. {grant}", component.name));
        }
        if !preopens.is_empty() {
            self.note(EffectKind::Preopens, names, Value::Null);
        }
        preopens
    }

    pub(crate) fn admit_path(
        &mut self,
        asker: Asker<'_>,
        folder: &Position,
        path: &str,
        access: Access,
    ) -> Result<Position, Setback> {
        self.is_opaque = true;
        let (name, granted) = (&asker.component.name, &asker.component.grants.files);
        let (kind, verb) =
            if access == Access::Read { (EffectKind::FileRead, "read") } else { (EffectKind::FileWrite, "write") };
        let shown = self.secrets(asker.component).scrub_text(format!("{}/{path}", folder.shown));
        let position = self.world.folder.follow((folder, path), access, &granted.deny);
        let position = position
            .map_err(|why| self.refuse((kind, &shown), "denied", format!("{name} may not {verb} {shown}: {why}.")))?;
        if access == Access::Read {
            return Ok(position);
        }
        self.refuse_if_it_only_reads(asker, (kind, &shown))?;
        if !position.is_writable {
            let remedy = match self.world.writes_folder {
                true => asker.component.to_allow(Missing::Folder { path: &folder.shown, writes: true }),
                false => "In a copy of the environment, its folders are read-only.".to_owned(),
            };
            return Err(self.refuse((kind, &shown), "denied", format!("{name} may not write {shown}. {remedy}")));
        }
        if self.has_changed_folders < Some(!asker.effect.is_repeatable()) {
            let (request, is_unrepeatable) = (json!({ "write": granted.write }), !asker.effect.is_repeatable());
            let summary = format!("its writes in {}", granted.write.join(" and "));
            self.declare(
                asker.effect,
                Intent { kind: EffectKind::Preopens, request, summary: &summary, is_unrepeatable },
            )?;
            self.has_changed_folders = Some(is_unrepeatable);
            self.has_written_outside |= is_unrepeatable;
        }
        Ok(position)
    }
}
