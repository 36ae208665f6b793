//! From a role to a model, by model-assignment bindings.
//!
//! The first of these that leaves a usable model wins: a pin in the task's hints, the member's bindings, the role's
//! at that seniority, the role's for any seniority, and the default profile of a slot in the scope.

use records_core::{Args, Error, Query, Record, Records, Result};
use serde_json::{Value, json};

use super::EFFORTS;
use super::preferences::{Preferences, place_in};
use super::roster::{self, Model, ascending, version_text};
use crate::team::slots::SLOT;
use crate::values::{has, items, merged, text};
use crate::{bindings, team};

pub struct Request {
    role: String,
    seniority: String,
    member: String,
    scope: String,
    hints: Value,
}

pub struct Resolution {
    /// Best first.
    candidates: Vec<Value>,
    trace: Vec<String>,
}

/// A model that something proposes, and on what terms.
struct Offer<'a> {
    model: &'a Model,
    source: String,
    terms: Value,
    /// The rank of its binding, and then its own in the profile.
    ranks: (u64, u64),
}

impl Request {
    pub fn for_member(member: &Record, scope: Option<&str>, hints: Option<&Value>) -> Self {
        let [role, seniority] = ["default_role", "default_seniority"].map(|field| member.text(field).to_owned());
        let (scope, hints) = (scope.unwrap_or_default().to_owned(), hints.cloned().unwrap_or_default());
        Self { role, seniority, member: member.id.clone(), scope, hints }
    }

    fn of(records: &mut Records, args: &Args) -> Result<Self> {
        let by_name = records.exact(&format!("ROLE-{}", args.text("role")))?;
        let role = by_name.map_or_else(|| records.get("Role", args.text("role")), Ok)?;
        let member = args.optional("team_member").map(|id| team::member(records, id)).transpose()?;
        let usual = member.iter().chain([&role]).find_map(|record| record.spec["default_seniority"].as_str());
        let seniority = args.optional("seniority").or(usual).unwrap_or_default().to_lowercase();
        let (scope, hints) = (args.text("scope").to_owned(), args.get("task_hints").cloned().unwrap_or_default());
        Ok(Self { role: role.id, seniority, member: member.map(|it| it.id).unwrap_or_default(), scope, hints })
    }
}

impl Resolution {
    pub fn best(&self) -> Result<Value> {
        self.candidates.first().cloned().ok_or_else(|| {
            let fix = "Add a model-assignment binding to a model-profile or model-spec artifact.";
            Error::new(format!("No model can be resolved. {} {fix}", self.trace.join(" ")))
        })
    }
}

pub fn resolve(records: &mut Records, request: &Request) -> Result<Resolution> {
    let Request { role, seniority, member, hints, .. } = request;
    let scope = if request.scope.is_empty() { String::new() } else { records.get("Scope", &request.scope)?.id };
    let (models, now) = (roster::all(records)?, records.now_ms());
    let preferences = Preferences::among(&models)?;
    let applies = |it: &Record| bindings::is_active(it, now) && ["", &scope].contains(&it.text("scope"));
    let assignments = records.select(Query::of("Binding").with("type", "model-assignment").filter(applies))?;
    let (vetoes, assignments): (Vec<_>, Vec<_>) =
        assignments.iter().partition(|it| it.spec["conditions"]["blocked"] == true);
    let of = |subject: &str, level: Option<&str>| {
        let fits = |it: &&Record| {
            it.text("subject") == subject
                && level.is_none_or(|level| text(&it.spec["conditions"]["seniority"]) == level)
        };
        Vec::from_iter(
            assignments
                .iter()
                .copied()
                .filter(fits)
                .map(|it| (it.id.clone(), it.text("target").to_owned(), it.spec["conditions"].clone())),
        )
    };
    let mut trace = Vec::new();
    let mut blocked = Vec::new();
    for veto in vetoes.iter().filter(|it| [role, member, &scope].iter().any(|subject| *subject == it.text("subject"))) {
        blocked.extend(offers(
            records,
            &models,
            (veto.id.clone(), veto.text("target").into(), veto.spec["conditions"].clone()),
            &mut trace,
        )?);
    }
    let bias = of(&scope, None).into_iter().fold(json!({}), |bias, (.., terms)| merged(bias, terms));
    let slots = records.select(Query::of(SLOT).with("scope", scope.as_str()).with("role", role.as_str()))?;
    let slots = slots.iter().filter(|it| {
        !scope.is_empty() && it.state() != "closed" && ["", it.text("seniority")].contains(&seniority.as_str())
    });
    let of_slots = slots
        .filter_map(|it| Some((it.id.clone(), it.spec["default_model_profile"].as_str()?.to_owned(), it.spec.clone())));
    let pin = hints["model"].as_str().map(|id| roster::find(&models, id)).transpose()?;
    let layers = [
        ("pin", Vec::from_iter(pin.map(|model| ("task_hints".to_owned(), model.id.clone(), json!({}))))),
        ("team-member", of(member, None)),
        ("role-seniority", if seniority.is_empty() { Vec::new() } else { of(role, Some(seniority)) }),
        ("role", of(role, Some(""))),
        ("role-slot", of_slots.collect()),
    ];
    for (layer, proposals) in layers {
        trace.push(format!("{layer}: {} to consider.", proposals.len()));
        let mut found = Vec::new();
        for proposal in proposals {
            found.extend(offers(records, &models, proposal, &mut trace)?);
        }
        found.retain(|offer| {
            let veto = blocked.iter().find(|it| it.model.id == offer.model.id).map(|it| it.source.as_str());
            let why = veto.or(preferences.objection(offer.model)).or(shortfall(offer, hints, &bias));
            trace.extend(why.map(|why| format!("{} is ruled out by {why}.", offer.model.id)));
            why.is_none()
        });
        let term = |it: &Offer, name: &str| it.terms.get(name).unwrap_or(&bias[name]).clone();
        let liking = |it: &Offer| {
            (it.ranks.0, place_in(&term(it, "provider_preference"), it.model), preferences.liking(it.model))
        };
        let cost = |it: &Offer| it.model.price("output").filter(|_| term(it, "cost_bias").as_f64() > Some(0.0));
        found.sort_by(|one, other| {
            liking(one).cmp(&liking(other)).then(ascending(cost(one), cost(other))).then(one.ranks.cmp(&other.ranks))
        });
        let mut candidates: Vec<Value> = Vec::new();
        for offer in &found {
            if candidates.iter().all(|earlier| earlier["model_id"] != offer.model.id) {
                candidates.push(candidate(offer, layer, hints));
            }
        }
        if !candidates.is_empty() || pin.is_some() {
            return Ok(Resolution { candidates, trace });
        }
    }
    Ok(Resolution { candidates: Vec::new(), trace })
}

/// The models behind a target, which is a profile, a spec or a model.
fn offers<'a>(
    records: &mut Records,
    models: &'a [Model],
    (source, target, terms): (String, String, Value),
    trace: &mut Vec<String>,
) -> Result<Vec<Offer<'a>>> {
    let profile = records.exact(&target)?.filter(|artifact| artifact.text("kind") == "model-profile");
    let profile = profile.map_or_else(|| json!({ "candidates": [{ "model_spec": target }] }), |profile| profile.spec);
    let terms = merged(merged(json!({}), profile["selection"].clone()), terms);
    let pin = terms.get("version_pin").filter(|pin| !pin.is_null()).map(version_text);
    let mut found = Vec::new();
    for listed in items(&profile["candidates"]) {
        let (id, rank) = (text(&listed["model_spec"]), |of: &Value| of["rank"].as_u64().unwrap_or(1));
        let is_it = |it: &&Model| {
            it.is_called(id) && pin.as_ref().is_none_or(|pin| *pin == version_text(&it.facts["version_id"]))
        };
        let offer =
            |model| Offer { model, source: source.clone(), terms: terms.clone(), ranks: (rank(&terms), rank(listed)) };
        let before = found.len();
        found.extend(models.iter().filter(is_it).map(offer));
        trace.extend(
            (found.len() == before)
                .then(|| format!("{source} leads to {id}, which is not among the project's models.")),
        );
    }
    Ok(found)
}

/// The efforts that the model supports within the terms, lowest first.
fn efforts(Offer { model, terms, .. }: &Offer) -> Vec<&'static str> {
    let place = |name: &str| EFFORTS.iter().position(|effort| terms[name] == *effort);
    let allowed =
        EFFORTS.get(place("effort_floor").unwrap_or(0)..=place("effort_ceiling").unwrap_or(EFFORTS.len() - 1));
    let is_supported =
        |effort: &&str| model.facts.get("efforts_supported").is_none_or(|supported| has(supported, effort));
    allowed.unwrap_or_default().iter().copied().filter(is_supported).collect()
}

/// What the model lacks for this task.
fn shortfall(offer: &Offer, hints: &Value, bias: &Value) -> Option<&'static str> {
    let Offer { model, terms, .. } = offer;
    let mut least = terms["min_dimensions"].as_object().into_iter().flatten();
    let cost = model.price("output").zip(hints["expected_tokens"].as_f64()).map(|(price, tokens)| price * tokens / 1e6);
    let caps = [terms, bias].map(|it| it["cost_cap"].as_f64());
    let faults = [
        ("its lifecycle", model.lifecycle() == "retired"),
        ("min_dimensions", least.any(|(name, least)| model.score(name) < least.as_f64())),
        (
            "the range of effort",
            efforts(offer).is_empty() && ["effort_floor", "effort_ceiling"].iter().any(|it| terms[it].is_string()),
        ),
        ("cost_cap", caps.iter().any(|cap| cap.is_some() && cost > *cap)),
        ("task_hints.providers", hints.get("providers").is_some_and(|wanted| !has(wanted, model.provider()))),
        (
            "task_hints.modalities",
            items(&hints["modalities"]).iter().any(|it| !has(&model.facts["modalities"], text(it))),
        ),
        ("task_hints.min_context_k", !model.has_context(hints["min_context_k"].as_f64().unwrap_or(0.0))),
    ];
    faults.into_iter().find(|(_, holds)| *holds).map(|(why, _)| why)
}

fn candidate(offer: &Offer, layer: &str, hints: &Value) -> Value {
    let (model, efforts) = (offer.model, efforts(offer));
    let effort = efforts.iter().find(|effort| hints["effort"] == **effort).or(efforts.first());
    json!({
        "model_id": model.id, "vendor_model_id": model.facts["vendor_model_id"].as_str().unwrap_or(&model.id),
        "model_spec": model.artifact, "provider": model.provider(), "version_id": model.facts["version_id"],
        "effort": effort, "efforts": efforts, "layer": layer, "source": offer.source, "rationale": offer.terms["rationale"],
    })
}

pub fn resolve_model(records: &mut Records, args: &Args) -> Result<Value> {
    let request = Request::of(records, args)?;
    let resolution = resolve(records, &request)?;
    let mut result = merged(resolution.best()?, json!({ "role": request.role, "candidates": resolution.candidates }));
    if args.flag("explain") {
        result["trace"] = resolution.trace.into();
    }
    Ok(result)
}

pub fn explain(records: &mut Records, args: &Args) -> Result<Value> {
    let request = Request::of(records, args)?;
    let Resolution { candidates, trace } = resolve(records, &request)?;
    Ok(
        json!({ "role": request.role, "seniority": request.seniority, "winner": candidates.first(), "candidates": candidates, "trace": trace }),
    )
}
