//! A short file that names a large fact very often. Without a bound, each of these takes gigabytes.

use serde_json::{Value, json};

use crate::engine::{Actor, Engine, Moment, job_call};
use crate::run::Run;
use crate::{Facts, Process, SourceFile, load_folder};

const REFUSAL: &str = "more than 32 MiB of its facts";

fn load(path: &str, text: String) -> Process {
    let loaded = load_folder("shop", &[SourceFile { path: path.into(), text }]);
    loaded.process.unwrap_or_else(|| panic!("{:#?}", loaded.problems))
}

fn model(command: Value, outcome_facts: Value) -> Process {
    let outcomes = json!([{ "name": "done", "facts": outcome_facts }]);
    let slice =
        json!({ "name": "a", "interface": { "facts": [{ "name": "big" }] }, "command": command, "outcomes": outcomes });
    load("shop.json", json!({ "slices": [slice] }).to_string())
}

fn big() -> Facts {
    Facts::from_iter([("big".into(), "x".repeat(3 << 20).into())])
}

fn many(count: usize, value: impl Fn(usize) -> Value) -> Facts {
    (0..count).map(|number| (format!("f{number}"), value(number))).collect()
}

#[test]
fn outcomes_that_copy_a_large_fact_too_often_are_refused() {
    let skill = |scenario: Value| {
        load("a/SKILL.md", format!("---\nrole: any\nfacts: {{big: text}}\nscenarios: [{scenario}]\n---\n"))
    };
    let copy = |(name, _)| json!({ "name": name, "calculatedValue": "@big" });
    for process in [
        skill(json!({ "then": "done", "set": many(200, |_| "${big}".into()) })),
        skill(json!({ "then": Vec::from_iter(many(200, |_| Value::Null).keys()) })),
        model(json!({}), many(1_000, |_| Value::Null).into_iter().map(copy).collect()),
    ] {
        let mut run = Run::new("run", 0);
        let mut engine = Engine::new(&process, &mut run, Moment { now: 0, last_event: 0 });
        let actor = Actor { name: "ann".into(), roles: Vec::new(), has_every_role: true };
        let refusal = engine.hand_in(&process.slices[0], &actor, &big(), None).err().unwrap();
        assert!(refusal.to_string().contains(REFUSAL), "{refusal}");
    }
}

#[test]
fn a_job_makes_only_so_many_copies_for_its_arguments_and_of_its_result() {
    let spellings = (0..1_000).map(|number| (format!("big{}", "_".repeat(number)), format!("f{number}").into()));
    let link = json!({
        "job": { "toolId": "send", "staticParams": many(1_000, |_| "{{big}}".into()) },
        "outputMappings": Facts::from_iter(spellings),
    });
    let process = model(json!({ "jobLink": link }), json!([]));
    let job = &process.slices[0].jobs[0];
    assert!(job_call(job, &big(), 0).is_err_and(|reason| reason.contains(REFUSAL)));
    assert_eq!(job.action.facts_from(big().into()).len(), 11);
}
