//! The variables and secrets that a component is granted.

use serde_json::{Value, json};
use stagehost_store::EffectKind;

use super::{Asker, Effects, Setback, replicas};
use crate::Installed;
use crate::grants::Missing;
use crate::secrets::Secrets;

impl Effects {
    pub(crate) fn secrets(&self, component: &Installed) -> Secrets {
        let value = |(name, secret): (&String, _)| {
            let stand_in = || self.is_only_for_replicas(component, secret).then(|| replicas::STAND_IN_SECRET.into());
            Some((name.clone(), self.world.variables.get(name).or_else(stand_in)?))
        };
        Secrets::named(&component.grants.secrets.iter().filter_map(value).collect())
    }

    /// The variables that an instance starts with.
    pub(crate) fn variables(&mut self, component: &Installed) -> Vec<(String, String)> {
        let (grants, secrets) = (&component.grants, self.secrets(component));
        if grants.variables.is_empty() && grants.secrets.is_empty() {
            return Vec::new();
        }
        if !self.variables_read.contains_key(&component.name) {
            let in_clear = grants
                .variables
                .keys()
                .filter_map(|name| Some((name.clone(), grants.variable(name, &self.world.variables)?)));
            let hidden = secrets.each().map(|(name, placeholder, _)| (name.to_owned(), placeholder.to_owned()));
            let values: Value = in_clear.chain(hidden).collect();
            self.note(EffectKind::Variables, json!({ "component": component.name }), values.clone());
            self.variables_read.insert(component.name.clone(), values);
        }
        let exposed = |name: &str| {
            let is_exposed = grants.secrets.get(name).is_some_and(|secret| secret.expose);
            secrets.each().find(|secret| is_exposed && secret.0 == name).map(|(_, _, value)| value)
        };
        self.is_opaque |= grants.secrets.keys().any(|name| exposed(name).is_some());
        let values = self.variables_read[&component.name].as_object().into_iter().flatten();
        values.filter_map(|(name, value)| Some((name.clone(), exposed(name).or(value.as_str())?.to_owned()))).collect()
    }

    /// Refuses a variable that is not granted.
    pub(crate) fn check_variable(&mut self, asker: Asker<'_>, name: &str) -> Result<(), Setback> {
        let component = asker.component;
        if component.grants.variables.contains_key(name) || component.grants.secrets.contains_key(name) {
            return Ok(());
        }
        let name = self.secrets(component).scrub_text(name.to_owned());
        let message =
            format!("{} may not read {name}. {}", component.name, component.to_allow(Missing::Variable(&name)));
        Err(self.refuse((EffectKind::Variables, &name), "denied", message))
    }
}
