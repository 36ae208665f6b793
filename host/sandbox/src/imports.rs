//! The WIT's imports, each handed on to the call's effects.

use wasmtime::Result;

use crate::bindings::stagehost::component::types::{Failure, Request, Response};
use crate::bindings::stagehost::component::{calls, context, files, http, log, programs, store, types};
use crate::instance::{Guest, for_the_log};

impl types::Host for Guest {}

impl context::Host for Guest {
    fn get(&mut self) -> Result<String> {
        let mut context = self.line.ask(|effects, _| Ok(effects.start.context.clone()))?.unwrap_or_default();
        context["component"] = self.line.component.name.as_str().into();
        if !self.line.component.grants.programs.run.is_empty() {
            // The host cannot see what a program pushes, so the component has to keep to these.
            context["gatedRefs"] =
                self.line.ask(|effects, _| Ok(effects.world.gated_refs.clone()))?.unwrap_or_default().into();
        }
        if let Some(service) = &self.line.component.service {
            // A host that does not listen has no address to build links from.
            let base = format!("{}{}", context["origin"].as_str().unwrap_or("http://localhost"), service.path);
            context["service"] = service.context.clone();
            context["service"]["base"] = base.into();
        }
        Ok(context.to_string())
    }
}

impl store::Host for Guest {
    fn get(&mut self, key: String) -> Result<Result<Option<Vec<u8>>, Failure>> {
        self.line.ask(|effects, asker| effects.document(asker, &key))
    }

    fn put(&mut self, key: String, value: Vec<u8>) -> Result<Result<(), Failure>> {
        self.line.ask(|effects, asker| effects.set_document(asker, &key, Some(value)))
    }

    fn delete(&mut self, key: String) -> Result<Result<(), Failure>> {
        self.line.ask(|effects, asker| effects.set_document(asker, &key, None))
    }

    fn scan(
        &mut self,
        start: String,
        end: Option<String>,
        limit: u32,
        reverse: bool,
    ) -> Result<Result<Vec<(String, Vec<u8>)>, Failure>> {
        self.line.ask(|effects, asker| effects.documents(asker, (&start, end.as_deref()), limit as usize, reverse))
    }
}

impl files::Host for Guest {
    fn read(&mut self, path: String) -> Result<Result<Option<Vec<u8>>, Failure>> {
        self.line.ask(|effects, asker| effects.read_file(asker, &path))
    }

    fn write(&mut self, path: String, content: Vec<u8>) -> Result<Result<(), Failure>> {
        self.line.ask(|effects, asker| effects.set_file(asker, &path, Some(content)))
    }

    fn remove(&mut self, path: String) -> Result<Result<(), Failure>> {
        self.line.ask(|effects, asker| effects.set_file(asker, &path, None))
    }

    fn entries(&mut self, folder: String) -> Result<Result<String, Failure>> {
        self.line.ask(|effects, asker| effects.list_folder(asker, &folder))
    }

    fn changes(&mut self, folder: String, question: String) -> Result<Result<String, Failure>> {
        self.line.ask(|effects, asker| effects.changed_files(asker, &folder, &question))
    }
}

impl http::Host for Guest {
    fn send(&mut self, request: Request) -> Result<Result<Response, Failure>> {
        self.line.ask(|effects, asker| effects.send(asker, request))
    }
}

impl programs::Host for Guest {
    fn run(&mut self, request: String) -> Result<Result<String, Failure>> {
        self.line.ask(|effects, asker| effects.run_program(asker, &request))
    }
}

impl log::Host for Guest {
    fn write(&mut self, level: String, message: String) -> Result<()> {
        let logged = self.line.ask(|effects, asker| {
            effects.count_output(asker, message.len())?;
            if level == "progress" {
                crate::progress::report(&message, |text| effects.secrets(asker.component).scrub_text(text));
                return Ok(());
            }
            let line = for_the_log(&effects.secrets(asker.component).scrub_text(message));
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
        let answer = match self.line.ask(|effects, asker| effects.admit_call(asker, &name, &arguments))? {
            Ok((tool, arguments)) => {
                let effects = self.line.effects.lock().take();
                let effects = effects.ok_or_else(|| wasmtime::format_err!("the instance was re-entered"))?;
                let (answer, effects) = effects.call_within(&tool, &arguments, Some(self.line.deadline));
                *self.line.effects.lock() = Some(effects);
                match answer {
                    Ok(answer) => answer.map(|result| tool.for_a_job(result)),
                    Err(stop) => return self.line.halt(stop),
                }
            }
            Err(failure) => Err(crate::ToolError::new(failure.message)),
        };
        Ok(answer.map(|result| result.to_string()).map_err(|error| serde_json::json!(error).to_string()))
    }
}
