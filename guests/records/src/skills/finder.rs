//! Lists the project's skills, and matches a task to one.

use records_core::{Args, Error, Records, Result, Server, Tool, front_matter, yaml};
use serde_json::{Value, json};
use stagehost_sdk::files;

use super::{FOLDER, rounded, words};
use crate::side_files::read_text;
use crate::values::{cell, filled, has, items, one_of, text};

const COLUMNS: [&str; 6] = ["name", "category", "description", "tags", "version", "path"];
const CANDIDATES: usize = 5;

pub const SERVER: Server = Server {
    name: "skill-finder",
    tools: &[
        Tool::read(
            "find_skill",
            "task_description: text",
            "Finds the skill in context/skills that best fits a task.",
            find,
        ),
        Tool::read("list_skills", "category?: text", "Lists the skills in context/skills.", list),
        Tool::read(
            "catalog",
            "category?: text, tag?: text, keyword?: text, columns?: [text], sort_by?: text, output: text = markdown",
            "Gives a table of skills as markdown, json or yaml. Columns: name, category, description, tags, version, path.",
            catalog,
        ),
    ],
};

/// Each as a row with all the columns.
fn skills(category: Option<&str>) -> Result<Vec<Value>> {
    let folders =
        |path: &str| Ok::<_, Error>(files::entries(path)?.into_iter().filter(|it| it.is_folder()).map(|it| it.name));
    let mut rows = Vec::new();
    for group in folders(FOLDER)?.filter(|group| category.is_none_or(|wanted| wanted.eq_ignore_ascii_case(group))) {
        for name in folders(&format!("{FOLDER}/{group}"))? {
            let path = format!("{FOLDER}/{group}/{name}/SKILL.md");
            let Some(page) = read_text(&path).transpose() else { continue };
            let (page, unreadable) =
                page.map_or_else(|error| (String::new(), Some(error.message)), |page| (page, None));
            let (front, problem) = match front_matter(&page).map(|(front, _)| front) {
                Some(Err(fault)) => (Value::Null, Some(fault.to_string())),
                front => (front.and_then(Result::ok).unwrap_or_default(), None),
            };
            let places = [&front, &front["metadata"], &front["metadata"]["processkit"]];
            let field = |name: &str| places.iter().find_map(|place| place.get(name)).unwrap_or(&Value::Null);
            let mut row = json!({
                "name": name, "category": group, "description": text(field("description")).trim(),
                "tags": items(field("tags")), "version": field("version"), "path": path,
            });
            if let Some(problem) = unreadable.or(problem) {
                row["problem"] = problem.into();
            }
            rows.push(row);
        }
    }
    Ok(rows)
}

fn list(_: &mut Records, args: &Args) -> Result<Value> {
    Ok(skills(args.optional("category"))?.into())
}

/// The phrases in a table's row that leads to this skill. They come first in it, with commas between.
fn triggers<'a>(table: &'a str, skill: &'a str) -> impl Iterator<Item = String> + 'a {
    let plain = |text: &'a str| text.trim_matches(|it: char| it.is_whitespace() || "\"`*“”".contains(it));
    let rows = table.lines().filter_map(|line| line.trim().strip_prefix('|')?.split_once('|'));
    let rows = rows.filter(move |(_, rest)| rest.split('|').next().is_some_and(|name| plain(name) == skill));
    rows.flat_map(|(phrases, _)| phrases.split(',')).map(move |it| plain(it).to_lowercase()).filter(|it| !it.is_empty())
}

/// The skills that fit at all, best first.
pub fn matches(task: &str) -> Result<Vec<Value>> {
    let (skills, asked, lower) = (skills(None)?, words(task), task.to_lowercase());
    let finder = skills.iter().find(|skill| skill["name"] == "skill-finder");
    let table = finder.map(|skill| read_text(text(&skill["path"]))).transpose()?.flatten().unwrap_or_default();
    let share = |of: &str| words(of).intersection(&asked).count() as f64 / words(of).len().max(1) as f64;
    let mut found = Vec::new();
    for skill in &skills {
        let (name, description) = (text(&skill["name"]), text(&skill["description"]));
        let covered = words(description).intersection(&asked).count() as f64 / asked.len().max(1) as f64;
        let by_trigger = triggers(&table, name).map(|phrase| {
            let is_said = lower.contains(&phrase) && share(&phrase) == 1.0;
            (if is_said { 1.0 } else { 0.8 * share(&phrase) }, phrase)
        });
        let fits = by_trigger.chain([(0.4 * share(name) + 0.4 * covered, String::new())]);
        let best = fits.max_by(|one, other| one.0.total_cmp(&other.0).then(one.1.len().cmp(&other.1.len())));
        found.extend(best.filter(|(fit, _)| *fit > 0.0).map(|(fit, phrase)| (fit, phrase, skill)));
    }
    found.sort_by(|one, other| other.0.total_cmp(&one.0).then(other.1.len().cmp(&one.1.len())));
    let row = |(fit, phrase, skill): &(f64, String, &Value)| {
        json!({
            "skill": skill["name"], "category": skill["category"], "description": skill["description"], "path": skill["path"],
            "confidence": rounded(*fit), "trigger": Some(phrase).filter(|phrase| !phrase.is_empty()),
        })
    };
    Ok(found.iter().take(CANDIDATES).map(row).collect())
}

fn find(_: &mut Records, args: &Args) -> Result<Value> {
    let found = matches(filled(args, "task_description")?)?;
    let mut best =
        found.first().cloned().ok_or_else(|| Error::new("No skill matches that task. list_skills has them all."))?;
    best["candidates"] = found.into();
    Ok(best)
}

fn catalog(_: &mut Records, args: &Args) -> Result<Value> {
    let columns = Some(args.texts("columns")).filter(|it| !it.is_empty()).unwrap_or(COLUMNS[..3].to_vec());
    if let Some(unknown) = columns.iter().find(|column| !COLUMNS.contains(column)) {
        return Err(Error::new(format!("`columns` has \"{unknown}\", but may have: {}.", COLUMNS.join(", "))));
    }
    let shown = |value: &Value| match value {
        Value::Array(items) => Vec::from_iter(items.iter().map(text)).join(", "),
        Value::Number(number) => number.to_string(),
        other => text(other).to_owned(),
    };
    let (order, keyword) = (one_of(args, "sort_by", &COLUMNS)?.unwrap_or("name"), args.text("keyword").to_lowercase());
    let mut skills = skills(args.optional("category"))?;
    skills.retain(|skill| args.optional("tag").is_none_or(|tag| has(&skill["tags"], tag)));
    skills.retain(|skill| {
        ["name", "description", "tags"].iter().any(|it| shown(&skill[it]).to_lowercase().contains(&keyword))
    });
    skills.sort_by_key(|skill| shown(&skill[order]).to_lowercase());
    let rows: Value =
        skills.iter().map(|skill| Value::from_iter(columns.iter().map(|it| (*it, skill[it].clone())))).collect();
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let format = one_of(args, "output", &["markdown", "json", "yaml"])?;
    let table = match format {
        Some("json") => rows,
        Some("yaml") => yaml::emit(&json!({ "skills": rows })).into(),
        _ => {
            let head = line(columns.iter().map(|it| cell(it)).collect()) + &line(vec!["---".into(); columns.len()]);
            skills
                .iter()
                .fold(head, |page, skill| page + &line(columns.iter().map(|it| cell(&shown(&skill[it]))).collect()))
                .into()
        }
    };
    Ok(json!({ "count": skills.len(), "output": format, "catalog": table }))
}
