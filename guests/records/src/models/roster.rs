//! The models: one for each version in each model-spec artifact.

use std::cmp::Ordering;

use records_core::{Error, Query, Record, Records, Result};
use serde_json::{Value, json};

use crate::values::{items, merged, text};

/// Each dimension's letter and name.
pub const DIMENSIONS: [(&str, &str); 6] = [
    ("R", "reasoning"),
    ("E", "engineering"),
    ("S", "speed"),
    ("B", "breadth"),
    ("L", "reliability"),
    ("G", "governance"),
];

#[derive(Clone)]
pub struct Model {
    pub id: String,
    /// The id of its artifact.
    pub artifact: String,
    /// The artifact's spec, with its version's fields laid over it.
    pub facts: Value,
}

pub fn all(records: &mut Records) -> Result<Vec<Model>> {
    let mut models: Vec<_> =
        records.select(Query::of("Artifact").with("kind", "model-spec"))?.iter().flat_map(versions).collect();
    models.sort_by(|one, other| one.id.cmp(&other.id));
    Ok(models)
}

fn versions(record: &Record) -> Vec<Model> {
    let (mut shared, only) = (record.spec.clone(), [json!({})]);
    let listed = shared.as_object_mut().and_then(|fields| fields.shift_remove("versions")).unwrap_or_default();
    let versions = if items(&listed).is_empty() { &only } else { items(&listed) };
    let ids = Some(record.texts("profile_ids")).filter(|ids| ids.len() == versions.len());
    let family = Some(record.text("family")).filter(|family| !family.is_empty()).unwrap_or(&record.id);
    let model = |(index, version): (usize, &Value)| {
        let own_id = || format!("{family}-{}", version_text(&version["version_id"])).trim_end_matches('-').to_owned();
        let id = ids.as_ref().map_or_else(own_id, |ids| ids[index].to_owned());
        Model { id, artifact: record.id.clone(), facts: merged(shared.clone(), version.clone()) }
    };
    versions.iter().enumerate().map(model).collect()
}

/// Without quotes, YAML makes a number of a version.
pub fn version_text(version: &Value) -> String {
    version.as_number().map_or(text(version).to_owned(), ToString::to_string)
}

pub fn find<'a>(models: &'a [Model], id: &str) -> Result<&'a Model> {
    let by_id = models.iter().find(|model| model.id.eq_ignore_ascii_case(id.trim()));
    by_id.or_else(|| models.iter().find(|model| model.is_called(id))).ok_or_else(|| {
        Error::new(format!(
            "The model \"{id}\" was not found. list_models has those in the project's model-spec artifacts."
        ))
    })
}

/// The models with these ids, or all if there are none.
pub fn chosen(records: &mut Records, ids: &[&str]) -> Result<Vec<Model>> {
    let models = all(records)?;
    if ids.is_empty() { Ok(models) } else { ids.iter().map(|id| find(&models, id).cloned()).collect() }
}

/// Lowest first, and those without a number last.
pub fn ascending(one: Option<f64>, other: Option<f64>) -> Ordering {
    one.unwrap_or(f64::INFINITY).total_cmp(&other.unwrap_or(f64::INFINITY))
}

impl Model {
    pub fn is_called(&self, id: &str) -> bool {
        let others = ["vendor_model_id", "legacy_model_id"].map(|field| text(&self.facts[field]));
        [self.id.as_str(), &self.artifact]
            .iter()
            .chain(&others)
            .any(|it| !it.is_empty() && it.eq_ignore_ascii_case(id.trim()))
    }

    pub fn provider(&self) -> &str {
        text(&self.facts["provider"])
    }

    pub fn lifecycle(&self) -> &str {
        self.facts["lifecycle"].as_str().unwrap_or("active")
    }

    pub fn is_estimated(&self) -> bool {
        self.lifecycle() == "unverified"
            || self.facts["estimated"] == true
            || text(&self.facts["pricing_note"]).starts_with("ESTIMATED")
    }

    pub fn score(&self, dimension: &str) -> Option<f64> {
        let score = &self.facts["dimensions"][dimension];
        score.as_f64().or(score["score"].as_f64())
    }

    /// The scores within a dimension, by name.
    pub fn parts_of(&self, dimension: &str) -> &Value {
        self.facts["dimensions"][dimension].get("sub").unwrap_or(&self.facts["sub_dimensions"][dimension])
    }

    pub fn total(&self) -> f64 {
        DIMENSIONS.iter().filter_map(|(_, name)| self.score(name)).sum()
    }

    /// In USD for a million tokens of `input` or `output`.
    pub fn price(&self, direction: &str) -> Option<f64> {
        self.facts["pricing_usd_per_1m"][direction].as_f64()
    }

    pub fn has_context(&self, thousands: f64) -> bool {
        self.facts["context_window"].as_f64().unwrap_or(0.0) >= thousands * 1000.0
    }

    pub fn summary(&self) -> Value {
        let number = |score: f64| if score.fract() == 0.0 { json!(score as i64) } else { json!(score) };
        let scores: Value = DIMENSIONS.iter().map(|(letter, name)| (*letter, self.score(name).map(number))).collect();
        json!({
            "id": self.id, "name": self.facts["name"], "provider": self.provider(), "model_spec": self.artifact,
            "lifecycle": self.lifecycle(), "estimated": self.is_estimated(), "scores": scores,
            "context_window": self.facts["context_window"], "input_per_1m": self.price("input"), "output_per_1m": self.price("output"),
        })
    }
}
