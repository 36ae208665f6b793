//! A project's own statuses and transitions.

use serde::Deserialize;
use stagehost_replica_kit::Result;

use super::{within, wrong};
use crate::catalog::Category;
use crate::model::{Status, Transition};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StatusSeed {
    name: String,
    category: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TransitionSeed {
    id: Option<u64>,
    name: Option<String>,
    /// Every other status, if it is left out.
    from: Option<Vec<String>>,
    to: String,
}

/// `known` holds the statuses of the whole site.
pub fn statuses(seeds: Option<Vec<StatusSeed>>, known: &mut Vec<Status>) -> Result<Vec<Status>> {
    if known.is_empty() {
        *known = Status::usual();
    }
    let Some(seeds) = seeds else { return Ok(Status::usual()) };
    if seeds.is_empty() {
        return Err(wrong("statuses", "give at least one, or leave the key out"));
    }
    let mut own = Vec::new();
    for (place, seed) in seeds.into_iter().enumerate() {
        own.push(status(seed, &own, known).map_err(within("statuses", place))?);
    }
    Ok(own)
}

fn status(StatusSeed { name, category }: StatusSeed, own: &[Status], known: &mut Vec<Status>) -> Result<Status> {
    let category = Category::find(&category).ok_or_else(|| wrong("category", "give new, indeterminate or done"))?;
    if name.trim().is_empty() || own.iter().any(|status| status.is_called(&name)) {
        return Err(wrong("name", format!("\"{name}\" is blank or is there twice; give another")));
    }
    match known.iter().find(|status| status.is_called(&name)) {
        Some(status) if status.category == category => Ok(status.clone()),
        Some(status) => {
            Err(wrong("category", format!("{name} is \"{}\" on the whole site; give that", status.category.facts().1)))
        }
        None => {
            let status = Status { id: known[0].id + known.len() as u64, name, category };
            known.push(status.clone());
            Ok(status)
        }
    }
}

pub fn transitions(seeds: Option<Vec<TransitionSeed>>, statuses: &[Status]) -> Result<Vec<Transition>> {
    let Some(seeds) = seeds else { return Ok(Transition::usual(statuses)) };
    let mut all = Vec::new();
    for (place, seed) in seeds.into_iter().enumerate() {
        all.push(transition(seed, &all, statuses).map_err(within("transitions", place))?);
    }
    Ok(all)
}

fn transition(seed: TransitionSeed, earlier: &[Transition], statuses: &[Status]) -> Result<Transition> {
    let id = seed.id.unwrap_or(Transition::id_at(earlier.len()));
    if earlier.iter().any(|transition| transition.id == id) {
        return Err(wrong("id", format!("{id} is taken; give another")));
    }
    let to = find(statuses, "to", &seed.to)?.clone();
    let from = match seed.from {
        Some(names) => names.iter().map(|name| Ok(find(statuses, "from", name)?.id)).collect::<Result<_>>()?,
        None => statuses.iter().map(|status| status.id).filter(|id| *id != to.id).collect(),
    };
    Ok(Transition { id, name: seed.name.unwrap_or_else(|| to.name.clone()), from, to })
}

pub fn find<'a>(statuses: &'a [Status], key: &str, name: &str) -> Result<&'a Status> {
    statuses.iter().find(|status| status.is_called(name)).ok_or_else(|| {
        let names = statuses.iter().map(|status| status.name.as_str()).collect::<Vec<_>>().join(", ");
        wrong(key, format!("the project has no status \"{name}\"; give one of {names}"))
    })
}
