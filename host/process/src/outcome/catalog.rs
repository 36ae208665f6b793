//! The facts of a whole model: what each id is called, what type it has, and which events carry it.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::document::{Fact, Model};
use super::lookup::{FactPath, text_of};
use crate::facts::{FactKind, FactSpec};
use crate::names;

/// Names and events are keyed in kebab form.
#[derive(Default)]
pub struct Catalog<'a> {
    names_by_id: HashMap<&'a str, &'a str>,
    /// For each name, the first declaration that gives a type, else the first.
    declarations: HashMap<String, &'a Fact>,
    carried: HashMap<String, Names>,
}

impl<'a> Catalog<'a> {
    pub fn of(model: &'a Model) -> Self {
        let mut catalog = Self::default();
        for fact in model.declared_facts().filter(|fact| !fact.name.is_empty()) {
            if let Some(id) = fact.id.filled() {
                catalog.names_by_id.entry(id).or_insert(&fact.name);
            }
            let known = catalog.declarations.entry(names::kebab(&fact.name)).or_insert(fact);
            if !has_type(known) && has_type(fact) {
                *known = fact;
            }
        }
        for outcome in model.slices().iter().flat_map(|slice| slice.mentioned_outcomes()).chain(model.externals()) {
            let facts = catalog.names_of(outcome.facts.iter());
            catalog.carried.entry(outcome.event()).or_default().extend(facts.iter());
        }
        catalog
    }

    pub fn with_id(&self, id: &str) -> Option<&'a str> {
        self.names_by_id.get(id).copied()
    }

    /// The declared spelling of `name`.
    pub fn called(&self, name: &str) -> Option<&'a str> {
        self.declarations.get(&names::kebab(name)).map(|fact| &*fact.name)
    }

    /// Whether a numeric fact has exactly this name.
    pub fn is_numeric(&self, name: &str) -> bool {
        self.declarations.get(&names::kebab(name)).is_some_and(|fact| &*fact.name == name && is_numeric(fact))
    }

    /// Reads `fact` or `fact.field`, where the fact is an id or a name. An unknown fact is kept as a name.
    pub fn path(&self, written: &str) -> FactPath {
        let written = written.trim().trim_start_matches('@');
        let resolve = |fact| self.with_id(fact).or_else(|| self.called(fact));
        match (resolve(written), written.split_once('.')) {
            (None, Some((fact, field))) => FactPath::new(resolve(fact).unwrap_or(fact), Some(field)),
            (fact, _) => FactPath::new(fact.unwrap_or(written), None),
        }
    }

    /// A fact may be written with its id alone.
    pub fn name_of<'f>(&self, fact: &'f Fact) -> Option<&'f str>
    where
        'a: 'f,
    {
        fact.name.filled().or_else(|| self.with_id(&fact.id))
    }

    pub fn names_of<'f>(&self, facts: impl IntoIterator<Item = &'f Fact>) -> Names
    where
        'a: 'f,
    {
        facts.into_iter().filter_map(|fact| self.name_of(fact)).collect()
    }

    pub fn carried_by<'e>(&self, events: impl IntoIterator<Item = &'e str>) -> Names {
        let events: Names = events.into_iter().collect();
        events.iter().filter_map(|event| self.carried.get(event)).flat_map(Names::iter).collect()
    }

    /// What the fact accepts. One written without a type has the type that the model gives it elsewhere.
    pub fn spec(&self, fact: &Fact) -> Option<FactSpec> {
        let name = self.name_of(fact)?;
        let elsewhere = self.declarations.get(&names::kebab(name)).copied().unwrap_or(fact);
        let kind = kind_of(if has_type(fact) { fact } else { elsewhere });
        let description = fact.description.or(&elsewhere.description).to_string();
        Some(FactSpec { name: name.into(), kind, required: false, default: None, description })
    }

    /// The specs of `facts`, each name once.
    pub fn specs<'f>(&self, facts: impl IntoIterator<Item = &'f Fact>) -> Vec<FactSpec> {
        let mut seen = Names::default();
        facts.into_iter().filter_map(|fact| self.spec(fact)).filter(|spec| seen.insert(&spec.name)).collect()
    }
}

fn has_type(fact: &Fact) -> bool {
    !fact.value_type.is_empty() || !fact.options.is_empty() || fact.collection
}

fn is_numeric(fact: &Fact) -> bool {
    ["numeric", "number"].iter().any(|name| fact.value_type.eq_ignore_ascii_case(name))
}

fn kind_of(fact: &Fact) -> FactKind {
    let options: Vec<String> = fact.options.iter().filter_map(option_text).collect();
    if fact.collection {
        FactKind::Any
    } else if !options.is_empty() {
        FactKind::Choice(options)
    } else if is_numeric(fact) {
        FactKind::Numeric
    } else if fact.value_type.eq_ignore_ascii_case("date") {
        FactKind::Date
    } else {
        FactKind::Any
    }
}

fn option_text(option: &Value) -> Option<String> {
    let value = ["value", "name", "label"].iter().find_map(|key| option.get(key)).unwrap_or(option);
    Some(text_of(value).trim().to_owned()).filter(|text| !text.is_empty())
}

/// Names in the order in which they came, where spellings with the same kebab form are one name.
#[derive(Debug, Default)]
pub struct Names {
    in_order: Vec<String>,
    keys: HashSet<String>,
}

impl Names {
    /// Whether the name is new.
    pub fn insert(&mut self, name: &str) -> bool {
        let is_new = self.keys.insert(names::kebab(name));
        if is_new {
            self.in_order.push(name.into());
        }
        is_new
    }

    pub fn contains(&self, name: &str) -> bool {
        self.keys.contains(&names::kebab(name))
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.in_order.iter().map(String::as_str)
    }

    pub fn into_vec(self) -> Vec<String> {
        self.in_order
    }
}

impl<S: AsRef<str>> Extend<S> for Names {
    fn extend<I: IntoIterator<Item = S>>(&mut self, names: I) {
        for name in names {
            self.insert(name.as_ref());
        }
    }
}

impl<S: AsRef<str>> FromIterator<S> for Names {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        let mut all = Self::default();
        all.extend(names);
        all
    }
}
