//! Members as the subagent files that Claude Code reads.

use records_core::{Args, Error, Query, Record, Records, Result, yaml};
use serde_json::{Value, json};
use stagehost_sdk::files;

use super::members::persona;
use super::{MEMBER, folder_of, is_active, member};
use crate::models::routing::{Request, resolve};
use crate::side_files::{output_path, read_text};
use crate::values::{kebab, one_of};

const FOLDER: &str = ".claude/agents";

pub struct Export<'a> {
    folder: &'a str,
    overwrites: bool,
    resolves_the_model: bool,
}

impl<'a> Export<'a> {
    pub const USUAL: Self = Self { folder: FOLDER, overwrites: true, resolves_the_model: false };

    fn of(args: &'a Args) -> Result<Self> {
        let resolves_the_model = one_of(args, "model_policy", &["inherit", "resolved"])? == Some("resolved");
        Ok(Self {
            folder: args.optional("output_dir").unwrap_or(FOLDER),
            overwrites: args.flag("overwrite"),
            resolves_the_model,
        })
    }

    /// Gives the file's path, and whether it was written.
    pub fn write(&self, records: &mut Records, member: &Record) -> Result<(String, bool)> {
        let slug = kebab(member.text("slug"));
        let path = output_path("output_dir", &format!("{}/{slug}.md", self.folder), &[".md"])?;
        if !self.overwrites && files::read(&path)?.is_some() {
            return Ok((path, false));
        }
        let model = match self.resolves_the_model {
            true => resolve(records, &Request::for_member(member, None, Some(&json!({ "providers": ["anthropic"] }))))?
                .best()?["vendor_model_id"]
                .clone(),
            false => "inherit".into(),
        };
        let role = records.exact(member.text("default_role"))?;
        let duty = role.as_ref().map_or("A member of this project's team.", |role| role.text("description"));
        let front =
            json!({ "name": slug, "description": format!("{}: {}", member.text("name"), duty.trim()), "model": model });
        let prompt = read_text(&format!("{}/persona.md", folder_of(member)))?.unwrap_or_else(|| persona(member));
        let memory = format!("You are {}. Your memory is in {}/.", member.id, folder_of(member));
        files::write(&path, format!("---\n{}\n---\n\n{}\n\n{memory}\n", yaml::emit(&front).trim_end(), prompt.trim()))?;
        Ok((path, true))
    }
}

pub fn export_one(records: &mut Records, args: &Args) -> Result<Value> {
    let member = member(records, args.text("slug"))?;
    let (path, is_written) = Export::of(args)?.write(records, &member)?;
    if !is_written {
        return Err(Error::new(format!("{path} is already there. To replace it, set `overwrite`.")));
    }
    records.log(
        "team_member.claude_subagent_exported",
        &member,
        format!("Exported {} to {path}", member.id),
        Value::Null,
    )?;
    Ok(json!({ "ok": true, "id": member.id, "slug": member.text("slug"), "path": path }))
}

pub fn export_all(records: &mut Records, args: &Args) -> Result<Value> {
    let (export, mut exported, mut skipped) = (Export::of(args)?, Vec::new(), Vec::new());
    let is_wanted = |it: &Record| {
        (is_active(it) || !args.flag("active_only")) && (it.text("type") != "human" || args.flag("include_humans"))
    };
    for member in records.select(Query::of(MEMBER).filter(is_wanted))? {
        let (path, is_written) = export.write(records, &member)?;
        if is_written { &mut exported } else { &mut skipped }
            .push(json!({ "id": member.id, "slug": member.text("slug"), "path": path }));
    }
    if !exported.is_empty() {
        let summary = format!("Exported {} subagents to {}", exported.len(), export.folder);
        records.log_entry(json!({ "event_type": "team_member.claude_subagents_exported", "summary": summary }))?;
    }
    Ok(json!({ "ok": true, "count": exported.len(), "exported": exported, "skipped": skipped }))
}
