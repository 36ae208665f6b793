//! Lists, ranks, compares and prices models.

use std::collections::BTreeMap;

use records_core::{Args, Error, Query, Records, Result};
use serde_json::{Value, json};

use super::preferences::Preferences;
use super::roster::{self, DIMENSIONS, Model, ascending};
use crate::values::{has, items, merged, one_of, text};

/// The models that the caller wants considered, best first.
fn ranked(records: &mut Records, args: &Args, merit: impl Fn(&Model) -> f64) -> Result<(Vec<Model>, Preferences)> {
    let mut models = roster::all(records)?;
    let preferences = Preferences::among(&models)?;
    models.retain(|model| !args.flag("apply_user_filter") || preferences.objection(model).is_none());
    models.sort_by(|one, other| {
        let by_merit = merit(other).total_cmp(&merit(one));
        by_merit
            .then(preferences.liking(one).cmp(&preferences.liking(other)))
            .then(ascending(one.price("output"), other.price("output")))
    });
    Ok((models, preferences))
}

pub fn list(records: &mut Records, args: &Args) -> Result<Value> {
    Ok(ranked(records, args, Model::total)?.0.iter().map(Model::summary).collect())
}

pub fn profile(records: &mut Records, args: &Args) -> Result<Value> {
    let models = roster::all(records)?;
    let model = roster::find(&models, args.text("model_id"))?;
    let is_full = one_of(args, "scope", &["full", "summary", "top_level"])? == Some("full");
    Ok(if is_full { merged(model.summary(), model.facts.clone()) } else { model.summary() })
}

pub fn search(records: &mut Records, args: &Args) -> Result<Value> {
    let class = args.optional("task_class");
    if class.is_none() && (args.integer("min_task_suitability") > 0 || args.flag("require_task_suitability")) {
        return Err(Error::new("A task suitability needs a `task_class`. list_task_classes has them."));
    }
    if let Some(class) = class.filter(|class| task_scores(records).is_ok_and(|known| !known.contains_key(*class))) {
        return Err(Error::new(format!(
            "No model has a score for the task class \"{class}\". list_task_classes has them."
        )));
    }
    let suitability = |model: &Model| model.facts["task_suitability"][class?].as_f64();
    let merit = |model: &Model| {
        let asked =
            DIMENSIONS.iter().filter(|(letter, _)| args.integer(letter) > 0).filter_map(|(_, name)| model.score(name));
        suitability(model).unwrap_or(0.0) * 10_000.0 + asked.sum::<f64>() * 100.0 + model.total()
    };
    let least = args.integer("min_task_suitability") as f64;
    let suits =
        |model: &Model| suitability(model).map_or(!args.flag("require_task_suitability"), |score| score >= least);
    let (mut models, _) = ranked(records, args, merit)?;
    models.retain(|model| suits(model) && is_able(model, args) && is_compliant(model, args));
    let row = |model: &Model| {
        let facts = ["jurisdiction", "data_privacy", "latency_p50_ms"]
            .into_iter()
            .filter_map(|it| Some((it, model.facts.get(it)?.clone())));
        merged(merged(model.summary(), facts.collect()), json!({ "task_suitability": suitability(model) }))
    };
    args.page(models.iter().map(Ok), |model| Ok(row(model)))
}

/// A model that does not say how it does on something fails a limit on it.
fn is_within(args: &Args, name: &str, value: Option<f64>) -> bool {
    args.get(name).and_then(Value::as_f64).is_none_or(|most| value.is_some_and(|value| value <= most))
}

fn is_able(model: &Model, args: &Args) -> bool {
    let reaches = |(letter, name): &(&str, &str)| {
        let mut parts = args.get(&format!("sub_{letter}")).and_then(Value::as_object).into_iter().flatten();
        model.score(name).unwrap_or(0.0) >= args.integer(letter) as f64
            && parts.all(|(part, least)| {
                model.parts_of(name)[part].as_f64().zip(least.as_f64()).is_some_and(|(has, least)| has >= least)
            })
    };
    let is_current = match args.get("lifecycle").filter(|wanted| !items(wanted).is_empty()) {
        Some(wanted) => has(wanted, model.lifecycle()),
        None => args.flag("include_retired") || model.lifecycle() != "retired",
    };
    is_current
        && DIMENSIONS.iter().all(reaches)
        && model.has_context(args.integer("min_context_k") as f64)
        && (args.flag("include_estimated") || !model.is_estimated())
        && is_within(args, "max_price_per_1m_output", model.price("output"))
        && is_within(args, "max_latency_p50_ms", model.facts["latency_p50_ms"].as_f64())
}

fn is_compliant(model: &Model, args: &Args) -> bool {
    let (privacy, law) = (&model.facts["data_privacy"], &model.facts["jurisdiction"]);
    let retention = &privacy["data_retention_days"];
    let equal = ["phi_hipaa_eligible", "pii_eligible", "gdpr_eligible", "training_on_customer_data"];
    let among = [
        ("jurisdiction_country_in", "vendor_hq_country"),
        ("legal_regime_in", "applicable_legal_regimes"),
        ("data_residency_in", "data_residency_regions"),
    ];
    equal.iter().all(|name| args.get(name).is_none_or(|wanted| *wanted == privacy[name]))
        && among
            .iter()
            .all(|(name, field)| args.texts(name).is_empty() || args.texts(name).iter().any(|it| has(&law[field], it)))
        && is_within(args, "data_retention_days_max", retention.as_f64().or((retention == "zero").then_some(0.0)))
}

pub fn compare(records: &mut Records, args: &Args) -> Result<Value> {
    if args.texts("model_ids").len() < 2 {
        return Err(Error::new("`model_ids` needs two models or more."));
    }
    let mut scopes = vec!["top_level", "sub_dimensions", "tasks"];
    scopes.extend(DIMENSIONS.iter().flat_map(|(letter, name)| [*letter, *name]));
    let (scope, models) =
        (one_of(args, "scope", &scopes)?.unwrap_or(scopes[0]), roster::chosen(records, &args.texts("model_ids"))?);
    let mut table = json!({});
    for model in &models {
        let mut add = |row: &str, score: Option<f64>| table[row][&model.id] = score.into();
        let scores_in = |object: &Value| {
            Vec::from_iter(object.as_object().into_iter().flatten().map(|(name, it)| (name.clone(), it.as_f64())))
        };
        if scope == "tasks" {
            scores_in(&model.facts["task_suitability"]).into_iter().for_each(|(class, score)| add(&class, score));
        }
        for (_, name) in
            DIMENSIONS.iter().filter(|(letter, name)| ["top_level", "sub_dimensions", letter, name].contains(&scope))
        {
            add(name, model.score(name));
            let parts = scores_in(model.parts_of(name)).into_iter().filter(|_| scope != "top_level");
            parts.for_each(|(part, score)| add(&format!("{name}.{part}"), score));
        }
    }
    let leaders = |scores: &Value| {
        let best = models.iter().filter_map(|model| scores[&model.id].as_f64()).reduce(f64::max);
        Value::from_iter(
            models
                .iter()
                .filter(|model| best.is_some() && scores[&model.id].as_f64() == best)
                .map(|model| model.id.as_str()),
        )
    };
    let best: Value = table.as_object().into_iter().flatten().map(|(row, scores)| (row, leaders(scores))).collect();
    Ok(
        json!({ "scope": scope, "models": Vec::from_iter(models.iter().map(Model::summary)), "scores": table, "best": best }),
    )
}

pub fn pricing(records: &mut Records, args: &Args) -> Result<Value> {
    let order = one_of(args, "sort_by", &["output_per_1m", "input_per_1m", "value_score"])?;
    let value = |model: &Model| {
        model.price("output").filter(|price| *price > 0.0).map(|price| (model.total() / price * 100.0).round() / 100.0)
    };
    let key = |model: &Model| match order {
        Some("value_score") => value(model).map(|value| -value),
        Some("input_per_1m") => model.price("input"),
        _ => model.price("output"),
    };
    let mut models = roster::chosen(records, &args.texts("model_ids"))?;
    models.sort_by(|one, other| ascending(key(one), key(other)));
    let row = |model: &Model| {
        merged(model.summary(), json!({ "value_score": value(model), "pricing_note": model.facts["pricing_note"] }))
    };
    Ok(models.iter().map(row).collect())
}

/// Each task class, with the number of models that have a score for it.
fn task_scores(records: &mut Records) -> Result<BTreeMap<String, usize>> {
    let mut classes = BTreeMap::new();
    for model in roster::all(records)? {
        for class in model.facts["task_suitability"].as_object().into_iter().flat_map(|scores| scores.keys()) {
            *classes.entry(class.clone()).or_default() += 1;
        }
    }
    Ok(classes)
}

pub fn task_classes(records: &mut Records, _: &Args) -> Result<Value> {
    Ok(task_scores(records)?
        .into_iter()
        .map(|(class, models)| json!({ "task_class": class, "models": models }))
        .collect())
}

pub fn for_class(records: &mut Records, args: &Args) -> Result<Value> {
    let class = args.text("model_class").trim().to_lowercase();
    let merit = |model: &Model| {
        model.total()
            + 100.0
                * match class.as_str() {
                    "fast" => model.score("speed").unwrap_or(0.0),
                    "powerful" => model.score("reasoning").unwrap_or(0.0),
                    _ => 0.0,
                }
    };
    let (mut models, preferences) = ranked(records, args, merit)?;
    models.retain(|model| model.lifecycle() != "retired");
    let profiles = Query::of("Artifact").with("kind", "model-profile");
    let profiles =
        records.select(profiles.filter(|profile| has(&profile.spec["selection"]["model_classes"], &class)))?;
    let of_profiles = Vec::from_iter(
        profiles.iter().flat_map(|profile| items(&profile.spec["candidates"])).map(|it| &it["model_spec"]),
    );
    let preferred = &preferences.values["model_classes"][&class];
    let named = |ids: &[&Value]| {
        Vec::from_iter(ids.iter().flat_map(|id| models.iter().filter(|model| model.is_called(text(id)))))
    };
    let sources = [
        ("preferences", named(&Vec::from_iter(items(preferred).iter().chain([preferred])))),
        ("model-spec", models.iter().filter(|model| has(&model.facts["model_classes"], &class)).collect()),
        ("model-profile", named(&of_profiles)),
        ("scores", models.iter().filter(|_| ["fast", "standard", "powerful"].contains(&class.as_str())).collect()),
    ];
    let (source, found) = sources.into_iter().find(|(_, found)| !found.is_empty()).ok_or_else(|| {
        Error::new(format!("No usable model has the class \"{class}\". Name one under `model_classes` in set_config, or add a model-spec artifact."))
    })?;
    let mut result =
        json!({ "model_class": class, "model_id": found[0].id, "model": found[0].summary(), "source": source });
    if args.flag("explain") {
        result["candidates"] = found.iter().map(|model| model.summary()).collect();
    }
    Ok(result)
}
