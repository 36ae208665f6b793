//! The WIT's imports, each handed on to the call's effects.

use std::time::Instant;

use wasmtime::Result;

use crate::bindings::stagehost::component::types::{Failure, Request, Response};
use crate::bindings::stagehost::component::{calls, context, files, http, log, store, types};
use crate::effects::{Asker, Setback};
use crate::instance::Guest;
use crate::{Effects, Stop};

/// How much of one log line is kept.
const LOG_LINE_CHARACTERS: usize = 2_000;

impl Guest {
    /// Gives a refusal to the component, and ends the call on anything worse.
    pub(crate) fn ask<T>(
        &mut self,
        effect: impl FnOnce(&mut Effects, Asker<'_>) -> Result<T, Setback>,
    ) -> Result<Result<T, Failure>> {
        if Instant::now() >= self.deadline {
            return self.halt(Stop::Time(self.component.grants.limits.time.0));
        }
        let asker = Asker { component: &self.component, effect: self.effect, deadline: self.deadline };
        let effects =
            self.effects.as_deref_mut().ok_or_else(|| wasmtime::format_err!("the instance was re-entered"))?;
        match effects.check_room().and_then(|()| effect(effects, asker)) {
            Ok(value) => Ok(Ok(value)),
            Err(Setback::Refused(failure)) => Ok(Err(failure)),
            Err(Setback::Fatal(stop)) => self.halt(stop),
        }
    }
}

impl types::Host for Guest {}

impl context::Host for Guest {
    fn get(&mut self) -> Result<String> {
        Ok(self.ask(|effects, _| Ok(effects.start.context.to_string()))?.unwrap_or_default())
    }
}

impl store::Host for Guest {
    fn get(&mut self, key: String) -> Result<Result<Option<Vec<u8>>, Failure>> {
        self.ask(|effects, asker| effects.document(asker, &key))
    }

    fn put(&mut self, key: String, value: Vec<u8>) -> Result<Result<(), Failure>> {
        self.ask(|effects, asker| effects.set_document(asker, &key, Some(value)))
    }

    fn delete(&mut self, key: String) -> Result<Result<(), Failure>> {
        self.ask(|effects, asker| effects.set_document(asker, &key, None))
    }

    fn scan(
        &mut self,
        start: String,
        end: Option<String>,
        limit: u32,
        reverse: bool,
    ) -> Result<Result<Vec<(String, Vec<u8>)>, Failure>> {
        self.ask(|effects, asker| effects.documents(asker, (&start, end.as_deref()), limit as usize, reverse))
    }
}

impl files::Host for Guest {
    fn read(&mut self, path: String) -> Result<Result<Option<Vec<u8>>, Failure>> {
        self.ask(|effects, asker| effects.read_file(asker, &path))
    }

    fn write(&mut self, path: String, content: Vec<u8>) -> Result<Result<(), Failure>> {
        self.ask(|effects, asker| effects.set_file(asker, &path, Some(content)))
    }

    fn remove(&mut self, path: String) -> Result<Result<(), Failure>> {
        self.ask(|effects, asker| effects.set_file(asker, &path, None))
    }

    fn entries(&mut self, folder: String) -> Result<Result<String, Failure>> {
        self.ask(|effects, asker| effects.list_folder(asker, &folder))
    }
}

impl http::Host for Guest {
    fn send(&mut self, request: Request) -> Result<Result<Response, Failure>> {
        self.ask(|effects, asker| effects.send(asker, request))
    }
}

impl log::Host for Guest {
    fn write(&mut self, level: String, message: String) -> Result<()> {
        let logged = self.ask(|effects, asker| {
            effects.count_output(asker, message.len())?;
            let message = effects.secrets(asker.component).scrub_text(message);
            // Escaped, so that a component cannot forge lines or drive the terminal.
            let line: String = message.chars().take(LOG_LINE_CHARACTERS).flat_map(char::escape_debug).collect();
            let name = &asker.component.name;
            match level.as_str() {
                "error" | "warn" => tracing::warn!("{name}: {line}"),
                "info" => tracing::info!("{name}: {line}"),
                _ => tracing::debug!("{name}: {line}"),
            }
            Ok(())
        });
        logged.map(drop)
    }
}

impl calls::Host for Guest {
    fn call(&mut self, name: String, arguments: String) -> Result<Result<String, String>> {
        let answer = match self.ask(|effects, asker| effects.admit_call(asker, &name, &arguments))? {
            Ok((tool, arguments)) => {
                let effects =
                    self.effects.take().ok_or_else(|| wasmtime::format_err!("the instance was re-entered"))?;
                let (answer, effects) = effects.call_within(&tool, &arguments, Some(self.deadline));
                self.effects = Some(effects);
                match answer {
                    Ok(answer) => answer,
                    Err(stop) => return self.halt(stop),
                }
            }
            Err(failure) => Err(crate::ToolError::new(failure.message)),
        };
        Ok(answer.map(|result| result.to_string()).map_err(|error| serde_json::json!(error).to_string()))
    }
}
