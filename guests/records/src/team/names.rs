//! The pool of names for AI members. A name is free until a member has it or it is reserved.

use records_core::{Args, Error, Query, Records, Result, slug as slug_of, yaml};
use serde_json::{Value, json};
use stagehost_sdk::random;

use super::MEMBER;
use crate::side_files::{read_table, read_text, write_json};
use crate::values::{filled, items, one_of};

const OWN_POOL: &str = "context/team/name-pool.yaml";
const RESERVATIONS: &str = "context/team/name-reservations.json";
const KINDS: [&str; 3] = ["feminine", "masculine", "neutral"];
const NAMES: [&str; 3] = [
    "Ada Alice Amara Anya Aria Astrid Aurora Beatrix Clara Cleo Cora Dalia Elena Elsa Esme Freya Greta Hana Hazel Ida \
     Iris Ivy Juno Kira Lena Lila Luna Lyra Maya Mila Mira Nadia Nina Nora Nova Olive Petra Rhea Thea Vera Willa Zara Zoe",
    "Adam Anton Arlo Atlas Axel Bruno Caleb Cyrus Dario Elias Emil Ezra Felix Finn Gideon Hugo Idris Ivan Jasper Jonas \
     Kenji Leo Levi Linus Luca Marco Milo Nico Noah Omar Orion Oscar Otto Rafael Silas Soren Theo Tobias Victor Xavier",
    "Alex Ari Ash Aspen Avery Blair Blake Cameron Casey Cedar Charlie Dakota Drew Echo Eden Ellis Ember Emery Harper \
     Indigo Jamie Jordan Jules Kai Lane Morgan Noor Parker Phoenix Quinn Reese Remy Riley River Robin Rowan Sage Sam Sky Wren",
];

/// The names of one kind or of all, with the project's own.
fn pool(kind: Option<&str>) -> Result<Vec<String>> {
    let own = read_text(OWN_POOL)?.map_or(Ok(Value::Null), |text| yaml::parse(&text));
    let own = own.map_err(|fault| Error::new(format!("{OWN_POOL}:{}: {}", fault.line, fault.cause)))?;
    let mut names = Vec::new();
    for (of_kind, built_in) in KINDS.into_iter().zip(NAMES).filter(|(it, _)| kind.is_none_or(|kind| kind == *it)) {
        let own = items(&own[of_kind]).iter().filter_map(Value::as_str);
        names.extend(built_in.split_whitespace().chain(own).map(str::to_owned));
    }
    names.sort();
    names.dedup();
    Ok(names)
}

fn in_pool(name: &str) -> Result<String> {
    let found = pool(None)?.into_iter().find(|it| slug_of(it) == slug_of(name));
    found.ok_or_else(|| {
        Error::new(format!(
            "\"{name}\" is not in the name pool for AI members. Take one from list_available_names, or add it under `neutral:` in {OWN_POOL}."
        ))
    })
}

/// The slug of the member who has the name, or for whom it is kept.
fn holder(records: &mut Records, name: &str) -> Result<Option<String>> {
    let reserved = read_table(RESERVATIONS, "reserved")?["reserved"][name].as_str().map(str::to_owned);
    Ok(records.exact(&format!("TEAMMEMBER-{}", slug_of(name)))?.map(|_| slug_of(name)).or(reserved))
}

fn check_free(records: &mut Records, name: &str, slug: &str) -> Result<()> {
    match holder(records, name)?.filter(|holder| holder != slug) {
        Some(holder) => {
            Err(Error::new(format!("{name} is already reserved for {holder}. Take one from list_available_names.")))
        }
        None => Ok(()),
    }
}

pub fn check_slug(records: &mut Records, slug: &str) -> Result<()> {
    let is_reserved_for = |names: &serde_json::Map<_, _>| names.values().any(|holder| *holder == slug);
    match read_table(RESERVATIONS, "reserved")?["reserved"].as_object().is_some_and(is_reserved_for) {
        true => Ok(()),
        false => check_free(records, &in_pool(slug)?, slug),
    }
}

fn free_names(records: &mut Records, args: &Args) -> Result<Vec<String>> {
    let (members, reservations) = (records.select(Query::of(MEMBER))?, read_table(RESERVATIONS, "reserved")?);
    let mut names = pool(one_of(args, "kind", &KINDS)?)?;
    names.retain(|name| {
        reservations["reserved"][name].is_null() && members.iter().all(|it| it.text("slug") != slug_of(name))
    });
    Ok(names)
}

pub fn list(records: &mut Records, args: &Args) -> Result<Value> {
    Ok(free_names(records, args)?.into())
}

pub fn suggest(records: &mut Records, args: &Args) -> Result<Value> {
    let names = free_names(records, args)?;
    let index = usize::from(u16::from_le_bytes(random::bytes()?)).checked_rem(names.len());
    let name = &names[index.ok_or_else(|| Error::new(format!("No name is free. Add some to {OWN_POOL}.")))?];
    Ok(json!({ "name": name, "slug": slug_of(name), "kind": args.optional("kind") }))
}

pub fn reserve(records: &mut Records, args: &Args) -> Result<Value> {
    let (name, slug) = (in_pool(args.text("name"))?, filled(args, "team_member_slug")?);
    check_free(records, &name, slug)?;
    let mut file = read_table(RESERVATIONS, "reserved")?;
    file["reserved"][&name] = slug.into();
    write_json(records, RESERVATIONS, file)?;
    Ok(json!({ "ok": true, "name": name, "slug": slug }))
}

pub fn release(records: &mut Records, args: &Args) -> Result<Value> {
    let (name, mut file) = (in_pool(args.text("name"))?, read_table(RESERVATIONS, "reserved")?);
    let slug = file["reserved"].as_object_mut().and_then(|names| names.shift_remove(&name));
    let slug = slug.ok_or_else(|| Error::new(format!("{name} is not reserved.")))?;
    write_json(records, RESERVATIONS, file)?;
    Ok(json!({ "ok": true, "name": name, "slug": slug }))
}
