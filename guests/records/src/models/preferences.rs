//! Which models the project may and likes to use.

use records_core::{Args, Error, Records, Result};
use serde_json::{Value, json};

use super::roster::{self, Model};
use crate::side_files::{read_json, write_json};
use crate::values::{has, items, merged, one_of, text};

const FILE: &str = "context/team/model-preferences.json";
/// Where processkit keeps them. It is read first and never written, since it lies among skills.
const EARLIER_FILE: &str = "context/skills/processkit/model-recommender/mcp/user_config.json";
const TIERS: [&str; 4] = ["low", "medium", "high", "any"];
const LISTS: [&str; 4] = ["available_models", "blocked_models", "preferred_providers", "available_providers"];

pub struct Preferences {
    pub values: Value,
    /// The dearest output price that the budget tier allows.
    ceiling: Option<f64>,
}

impl Preferences {
    fn read() -> Result<Value> {
        let lists: Value = LISTS.into_iter().map(|list| (list, json!([]))).collect();
        let defaults = merged(lists, json!({ "require_governance_min": 0, "budget_tier": "any", "model_classes": {} }));
        Ok(merged(merged(defaults, read_json(EARLIER_FILE)?), read_json(FILE)?))
    }

    /// A tier is a third of the project's own prices, since any fixed amount would soon be out of date.
    pub fn among(models: &[Model]) -> Result<Self> {
        let (values, mut prices) =
            (Self::read()?, Vec::from_iter(models.iter().filter_map(|model| model.price("output"))));
        prices.sort_by(f64::total_cmp);
        let thirds = TIERS[..2].iter().position(|tier| values["budget_tier"] == *tier).map(|index| index + 1);
        let ceiling =
            thirds.and_then(|thirds| prices.get((prices.len() * thirds).div_ceil(3).checked_sub(1)?).copied());
        Ok(Self { values, ceiling })
    }

    /// The preference that rules the model out.
    pub fn objection(&self, model: &Model) -> Option<&'static str> {
        let names_it = |list: &str| items(&self.values[list]).iter().any(|id| model.is_called(text(id)));
        let is_set = |list: &str| !items(&self.values[list]).is_empty();
        let governance = self.values["require_governance_min"].as_f64().unwrap_or(0.0);
        let objections = [
            ("blocked_models", names_it("blocked_models")),
            ("available_models", is_set("available_models") && !names_it("available_models")),
            (
                "available_providers",
                is_set("available_providers") && !has(&self.values["available_providers"], model.provider()),
            ),
            ("require_governance_min", model.score("governance").unwrap_or(0.0) < governance),
            (
                "budget_tier",
                self.ceiling.is_some_and(|ceiling| model.price("output").is_none_or(|price| price > ceiling)),
            ),
        ];
        objections.into_iter().find(|(_, holds)| *holds).map(|(name, _)| name)
    }

    pub fn liking(&self, model: &Model) -> usize {
        place_in(&self.values["preferred_providers"], model)
    }
}

/// Where the model's provider comes in a list of them. One that is not in it comes last.
pub fn place_in(providers: &Value, model: &Model) -> usize {
    items(providers).iter().position(|provider| has(provider, model.provider())).unwrap_or(usize::MAX)
}

pub fn get(_: &mut Records, _: &Args) -> Result<Value> {
    Preferences::read()
}

pub fn set(records: &mut Records, args: &Args) -> Result<Value> {
    let mut changes = merged(args.pick(&LISTS), args.pick(&["require_governance_min", "model_classes"]));
    if let Some(tier) = one_of(args, "budget_tier", &TIERS)? {
        changes["budget_tier"] = tier.into();
    }
    if !(0..=5).contains(&args.integer("require_governance_min")) {
        return Err(Error::new("`require_governance_min` is a score from 0 to 5."));
    }
    // A misspelt model would be neither blocked nor available.
    let (models, classes) =
        (roster::all(records)?, changes["model_classes"].as_object().into_iter().flat_map(|it| it.values()));
    for named in classes.chain([&changes["available_models"], &changes["blocked_models"]]).filter(|it| !it.is_null()) {
        let ids = if named.is_array() { items(named) } else { std::slice::from_ref(named) };
        ids.iter().try_for_each(|id| roster::find(&models, text(id)).map(drop))?;
    }
    let updated = Vec::from_iter(changes.as_object().into_iter().flat_map(|it| it.keys().cloned()));
    write_json(records, FILE, merged(read_json(FILE)?, changes))?;
    Ok(json!({ "ok": true, "updated": updated, "path": FILE, "config": Preferences::read()? }))
}
