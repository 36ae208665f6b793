//! Links between records. Both ends have to exist, and both are changed.

use std::collections::BTreeSet;

use records_core::{Error, Record, Records, Result};

/// Each end's kind, with the field in which it names the other end.
pub struct Relation {
    from: (&'static str, &'static str),
    to: (&'static str, Option<&'static str>),
}

const WORKITEM: &str = "WorkItem";
const DECISION: &str = "DecisionRecord";
/// The one such field that holds a single id.
const PARENT_FIELD: &str = "parent";

pub const PARENT: Relation = between_workitems(PARENT_FIELD, "children");
pub const RELATED_WORKITEMS: Relation =
    Relation { from: (DECISION, "related_workitems"), to: (WORKITEM, Some("related_decisions")) };
pub const OUTCOMES: Relation = Relation { from: ("Discussion", "outcomes"), to: (DECISION, None) };
const OF_WORKITEMS: [Relation; 5] = [
    between_workitems("blocks", "blocked_by"),
    between_workitems("blocked_by", "blocks"),
    PARENT,
    between_workitems("children", PARENT_FIELD),
    Relation { from: (WORKITEM, "related_decisions"), to: (DECISION, Some("related_workitems")) },
];

const fn between_workitems(field: &'static str, back: &'static str) -> Relation {
    Relation { from: (WORKITEM, field), to: (WORKITEM, Some(back)) }
}

pub fn of_workitems(name: &str) -> Result<&'static Relation> {
    OF_WORKITEMS.iter().find(|relation| relation.from.1 == name).ok_or_else(|| {
        Error::new(format!("The argument `relation` must be one of: {}.", OF_WORKITEMS.map(|it| it.from.1).join(", ")))
    })
}

/// Adds or removes a link, and gives the whole ids of its ends. One to a record that is gone can still be removed.
pub fn change(
    records: &mut Records,
    relation: &Relation,
    ends: (&str, &str),
    removes: bool,
) -> Result<(String, String)> {
    let mut from = records.get(relation.from.0, ends.0)?;
    let to = match removes {
        true => unlink(records, relation, &mut from, ends.1)?,
        false => link(records, relation, &mut from, ends.1)?,
    };
    records.save(&mut from)?;
    Ok((from.id, to))
}

/// Saves the other end, and leaves `from` to be saved.
pub fn link(records: &mut Records, relation: &Relation, from: &mut Record, to: &str) -> Result<String> {
    let (field, mut to) = (relation.from.1, records.get(relation.to.0, to)?);
    if relation.from.0 == relation.to.0 {
        refuse_a_circle(records, field, from, &to)?;
    }
    point(records, from, field, &to.id)?;
    if let Some(back) = relation.to.1.filter(|_| to.archive.is_none()) {
        point(records, &mut to, back, &from.id)?;
        records.save(&mut to)?;
    }
    Ok(to.id)
}

/// Saves the other end, and leaves `from` to be saved.
pub fn unlink(records: &mut Records, relation: &Relation, from: &mut Record, to: &str) -> Result<String> {
    let (field, kind) = (relation.from.1, relation.to.0);
    let other = if from.texts(field).contains(&to) { records.exact(to)? } else { records.find(kind, to)? };
    let id = other.as_ref().map_or(to, |other| &other.id).to_owned();
    from.remove_from(field, &id);
    if let Some((mut other, back)) = other.filter(|it| it.archive.is_none() && it.id != from.id).zip(relation.to.1) {
        other.remove_from(back, &from.id);
        records.save(&mut other)?;
    }
    Ok(id)
}

fn point(records: &mut Records, record: &mut Record, field: &str, id: &str) -> Result<()> {
    if field != PARENT_FIELD {
        record.add_to(field, id);
        return Ok(());
    }
    let old = record.text(field).to_owned();
    if !old.is_empty() && old != id {
        unlink(records, &PARENT, record, &old)?;
    }
    record.set(field, id);
    Ok(())
}

fn refuse_a_circle(records: &Records, field: &str, from: &Record, to: &Record) -> Result<()> {
    // Older files may name a parent and not the child, so the way up is the one that is followed.
    let (field, from, to) = if field == "children" { (PARENT_FIELD, to, from) } else { (field, from, to) };
    let (mut seen, mut waiting) = (BTreeSet::new(), vec![to.id.clone()]);
    while let Some(id) = waiting.pop() {
        if id == from.id {
            return Err(Error::new(format!("With that link, `{field}` would lead from {id} back to itself.")));
        } else if seen.insert(id.clone()) {
            waiting.extend(records.exact(&id)?.iter().flat_map(|next| next.texts(field)).map(str::to_owned));
        }
    }
    Ok(())
}
