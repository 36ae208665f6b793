//! Calls a component's `migrate`.

use std::sync::Arc;

use super::Effects;
use crate::{Code, Installed, Stop, ToolEffect, ToolError, instance};

impl Effects {
    /// The layout that the component leaves its store in. A call on the same effects sees what it has written.
    pub fn migrate(
        self: Box<Self>,
        component: &Arc<Installed>,
        stored: u32,
    ) -> (Result<Result<u32, ToolError>, Stop>, Box<Self>) {
        let Code::Component(code) = &component.code else { return (Ok(Ok(stored)), self) };
        let linked = match self.world.sandbox.link(code) {
            Ok(linked) => linked,
            Err(why) => return (Err(Stop::Trap(why)), self),
        };
        let Some(export) = &linked.migrate else { return (Ok(Ok(stored)), self) };
        let (answer, effects) =
            instance::run(self, (component, linked, ToolEffect::Write), None, async |instance, store| {
                export.load(&mut *store, &instance)?.stagehost_component_migrate().call_migrate(store, stored).await
            });
        let read = |text: String| serde_json::from_str(&text).unwrap_or_else(|_| ToolError::new(text));
        (answer.map(|answer| answer.map_err(read)), effects)
    }
}
