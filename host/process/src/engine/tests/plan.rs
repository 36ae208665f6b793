//! Random processes, as plain data and as the files that the real loader reads.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::{Process, SourceFile, load_folder};

pub const ROLES: [&str; 2] = ["author", "reviewer"];
pub const DEADLINE_MS: i64 = 1_000;
/// An event that no slice owns.
pub const SIGNAL: &str = "signal";

#[derive(Debug)]
pub struct Plan {
    pub is_outcome_model: bool,
    pub slices: Vec<Step>,
}

/// The slice `sN`, where N is its index. An actor hands in the fact `nN`, which picks one of its outcomes.
#[derive(Debug)]
pub struct Step {
    /// `None` if it is automated.
    pub role: Option<&'static str>,
    pub given: Vec<Vec<String>>,
    pub not_by: Vec<usize>,
    pub outcomes: [String; 2],
    pub has_a_job: bool,
    /// The event of its deadline.
    pub late: Option<String>,
}

pub fn index_of(slice: &str) -> usize {
    slice[1..].parse().unwrap()
}

impl Plan {
    pub fn random(random: &mut Rng) -> Self {
        let (is_outcome_model, count) = (random.u8(..3) == 0, random.usize(2..8));
        let is_skill = !is_outcome_model;
        let mut slices = Vec::new();
        for index in 0..count {
            let is_entry = index == 0 || random.u8(..8) == 0;
            let role = (is_entry || random.u8(..4) > 0).then(|| ["any", "any", ROLES[0], ROLES[1]][random.usize(..4)]);
            // Automation listens only to earlier slices, so every loop has an actor in it.
            let event = |random: &mut Rng| match random.u8(..12) {
                0 => SIGNAL.to_owned(),
                1..=3 if role.is_some() => format!("yes-{}", random.usize(..count)),
                4 => format!("no-{}", random.usize(..index)),
                _ => format!("yes-{}", random.usize(..index)),
            };
            let items = if is_entry { 0 } else { [1, 1, 2, 3][random.usize(..4)] };
            let item = |_| (0..if is_skill { random.usize(1..3) } else { 1 }).map(|_| event(random)).collect();
            let given = (0..items).map(item).collect();
            // Some share an outcome with another slice, or lead back to an earlier one.
            let other = if random.bool() { format!("yes-{}", random.usize(..count)) } else { format!("no-{index}") };
            let late = (is_skill && !is_entry && random.u8(..4) == 0).then(|| format!("late-{index}"));
            let (outcomes, has_a_job) = ([format!("yes-{index}"), other], is_skill && random.u8(..3) == 0);
            slices.push(Step { role, given, not_by: Vec::new(), outcomes, has_a_job, late });
        }
        let by_hand: Vec<usize> = (0..count).filter(|&index| is_skill && slices[index].role.is_some()).collect();
        for &index in &by_hand {
            slices[index].not_by = by_hand.iter().copied().filter(|_| random.u8(..4) == 0).collect();
        }
        Self { is_outcome_model, slices }
    }

    pub fn any_event(&self, random: &mut Rng) -> String {
        let index = random.usize(..self.slices.len());
        match random.u8(..8) {
            0 | 1 => SIGNAL.into(),
            2 => format!("late-{index}"),
            3 => crate::engine::SLICE_ERRORED.into(),
            _ => self.slices[index].outcomes[random.usize(..2)].clone(),
        }
    }

    pub fn load(&self) -> Process {
        let steps = self.slices.iter().enumerate();
        let files = if self.is_outcome_model {
            let slices: Vec<_> = steps.map(|(index, step)| step.as_model(index)).collect();
            vec![SourceFile { path: "p.json".into(), text: json!({ "slices": slices }).to_string() }]
        } else {
            let file = |(index, step): (usize, &Step)| SourceFile {
                path: format!("s{index}/SKILL.md"),
                text: format!("---\n{}\n---\n", step.as_skill(index)),
            };
            steps.map(file).collect()
        };
        let loaded = load_folder("p", &files);
        loaded.process.unwrap_or_else(|| panic!("{:?} in {files:#?}", loaded.problems))
    }
}

impl Step {
    /// JSON, which is YAML too.
    fn as_skill(&self, index: usize) -> Value {
        let mut keys = json!({ "scenarios": [{ "then": self.outcomes[0] }] });
        if let Some(role) = self.role {
            let chosen = json!({ "when": format!("n{index} == 1"), "then": self.outcomes[0] });
            let not_by: Vec<_> = self.not_by.iter().map(|other| format!("s{other}")).collect();
            let (facts, scenarios) =
                (json!({ format!("n{index}"): "integer" }), [chosen, json!({ "then": self.outcomes[1] })]);
            keys = json!({ "role": role, "facts": facts, "not-by": not_by, "scenarios": scenarios });
        }
        if !self.given.is_empty() {
            keys["given"] = self.given.iter().map(|item| json!({ "any": item })).collect();
        }
        if self.has_a_job {
            keys["jobs"] = json!([{ "tool": "work" }]);
        }
        if let Some(late) = &self.late {
            keys["deadline"] = json!({ "after": format!("{DEADLINE_MS}ms"), "then": late });
        }
        keys
    }

    fn as_model(&self, index: usize) -> Value {
        let given: Vec<_> = self.given.iter().flatten().map(|event| json!({ "name": event })).collect();
        let scenario =
            |rules: Value, event| json!({ "given": given, "whenBusinessRules": rules, "then": [{ "name": event }] });
        let (name, fact) = (format!("s{index}"), format!("n{index}"));
        let Some(role) = self.role else {
            return json!({ "name": name, "scenarios": [scenario(json!([]), &self.outcomes[0])] });
        };
        let is_one = json!([{ "factId": fact, "operator": "equals", "value": "1" }]);
        json!({
            "name": name,
            "role": if role == "any" { "" } else { role },
            "interface": { "facts": [{ "id": fact, "name": fact, "valueType": "numeric" }] },
            "scenarios": [scenario(is_one, &self.outcomes[0]), scenario(json!([]), &self.outcomes[1])],
        })
    }
}
