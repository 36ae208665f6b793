//! Where in its template a seed is wrong.

use stagehost_process::Problem;
use stagehost_sandbox::ToolError;
use toml::de::{DeTable, DeValue};

use super::{PREFIX, Seed};
use crate::project::line_at;

impl Seed {
    /// What the replica of the service `component` has said against it, at the key that the replica names.
    pub(crate) fn problem(&self, component: &str, error: &ToolError) -> Problem {
        let (id, (file, line)) = (component.trim_start_matches(PREFIX), self.place());
        let of_the_key = self.text.as_deref().zip(error.body["field"].as_str());
        let line = of_the_key.and_then(|(text, field)| line_of(text, id, field)).unwrap_or(line);
        let fix = match self.operation.as_str() {
            "$import" => "Export it from MCPSystem again.",
            _ => "Correct the seed. The replica's page in docs/ lists its keys.",
        };
        Problem::error(file, line, format!("the service {id} cannot be filled: {}", error.message), fix)
    }

    /// The file and the line of its service.
    pub(super) fn place(&self) -> (&str, usize) {
        let place = self.origin.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?)));
        place.unwrap_or((&self.origin, 1))
    }
}

/// The line of as much of `field`, as in `users[2].role`, as the seed of the service `id` has.
fn line_of(template: &str, id: &str, field: &str) -> Option<usize> {
    let document = DeValue::Table(DeTable::parse(template).ok()?.into_inner());
    let mut services = document.get("services")?.get_ref().as_array()?.iter().map(toml::Spanned::get_ref);
    let service = services.find(|it| it.get("instance_id").and_then(|id| id.get_ref().as_str()) == Some(id))?;
    let (mut value, mut position) = (service.get("seed")?, None);
    let mut parts = field.split(['.', '[', ']']).filter(|part| !part.is_empty());
    while let Some(mut part) = parts.next().map(str::to_owned) {
        let here = value.get_ref();
        let mut inner = part.parse::<usize>().ok().and_then(|index| here.get(index)).or(here.get(part.as_str()));
        // A key may have dots of its own, as a file's name does.
        while let Some(more) = inner.is_none().then(|| parts.next()).flatten() {
            part = format!("{part}.{more}");
            inner = here.get(part.as_str());
        }
        let Some(inner) = inner else { break };
        (value, position) = (inner, Some(inner.span().start));
    }
    position.map(|position| line_at(template.as_bytes(), position))
}
