//! A component that exports none of our interfaces: its functions become tools, named as Wassette names them.

mod docs;
mod schema;
mod values;

use std::collections::BTreeMap;

use serde_json::Value;
use wasmtime::Store;
use wasmtime::component::types::{ComponentFunc, ComponentItem};
use wasmtime::component::{Component, ComponentExportIndex, Instance, Val};

use crate::instance::Guest;
use crate::{Declared, Kind, Listing, ToolEffect};
use docs::Docs;

const LONGEST_NAME: usize = 128;

pub(crate) struct Functions {
    /// By the name of their tool, which several may come to.
    by_name: BTreeMap<String, Vec<Function>>,
}

struct Function {
    /// As its WIT has it.
    path: String,
    description: String,
    index: ComponentExportIndex,
    signature: ComponentFunc,
}

/// A function with its arguments.
pub(crate) struct Ready<'a>(&'a Function, Vec<Val>);

impl Functions {
    pub(crate) fn of(code: &Component, wasm: &[u8]) -> Self {
        let (docs, mut by_name) = (Docs::of(wasm), BTreeMap::<_, Vec<_>>::new());
        let mut add = |interface: Option<&str>, name: &str| {
            let within = interface.and_then(|interface| code.get_export_index(None, interface));
            let Some((ComponentItem::ComponentFunc(signature), index)) = code.get_export(within.as_ref(), name) else {
                return;
            };
            // One that takes a resource could never be called, as no instance outlives its call.
            if signature.params().all(|(_, kind)| schema::can_be_given(&kind)) && !is_for_the_build(interface, name) {
                let path = interface.map_or_else(|| name.to_owned(), |interface| format!("{interface}#{name}"));
                let description = docs.of_function(interface, name).unwrap_or_else(|| format!("Calls {path}."));
                by_name.entry(tool_name(&path)).or_default().push(Function { path, description, index, signature });
            }
        };
        for (name, export) in code.component_type().exports(code.engine()) {
            match export.ty {
                ComponentItem::ComponentInstance(interface) => {
                    interface.exports(code.engine()).for_each(|(function, _)| add(Some(name), function));
                }
                _ => add(None, name),
            }
        }
        Self { by_name }
    }

    pub(crate) fn listing(&self) -> Listing {
        let mut listing =
            Listing { version: 1, kind: Kind::Connector, tools: Vec::new(), migrates: false, warnings: Vec::new() };
        for (name, functions) in &self.by_name {
            let [function] = &functions[..] else {
                let paths = functions.iter().map(|it| it.path.as_str()).collect::<Vec<_>>().join(" and ");
                listing.warnings.push(format!("{paths} would all be called {name}, so none of them is a tool"));
                continue;
            };
            listing.tools.push(Declared {
                name: name.clone(),
                description: function.description.clone(),
                input_schema: schema::of_arguments(&function.signature),
                output_schema: function.signature.results().next().map(|result| schema::of_result(&result)),
                effect: ToolEffect::Undeclared,
                ..Declared::default()
            });
        }
        listing
    }

    /// The error names the argument that does not fit.
    pub(crate) fn prepare(&self, name: &str, arguments: &Value) -> Result<Ready<'_>, String> {
        let Some([function]) = self.by_name.get(name).map(Vec::as_slice) else {
            return Err(format!("This version of the component has no function {name}."));
        };
        let given = function.signature.params().map(|(name, kind)| values::field(arguments, name, &kind));
        Ok(Ready(function, given.collect::<Result<_, _>>().map_err(|misfit| misfit.to_string())?))
    }
}

impl Ready<'_> {
    /// What the function returned, and whether that is the `err` of a result.
    pub(crate) async fn call(&self, instance: Instance, store: &mut Store<Guest>) -> wasmtime::Result<(Value, bool)> {
        let Self(function, arguments) = self;
        let found = instance.get_func(&mut *store, function.index);
        let mut results = vec![Val::Bool(false); function.signature.results().len()];
        let found = found.ok_or_else(|| wasmtime::format_err!("it has no function {}", function.path))?;
        found.call_async(store, arguments, &mut results).await?;
        let is_an_error = matches!(results.first(), Some(Val::Result(Err(_))));
        Ok((results.pop().map(values::to_json).unwrap_or_default(), is_an_error))
    }
}

fn tool_name(path: &str) -> String {
    let plain = |letter: char| if letter.is_ascii_alphanumeric() || letter == '-' { letter } else { '_' };
    path.to_lowercase().chars().map(plain).take(LONGEST_NAME).collect()
}

/// What toolchains leave behind from taking their snapshot of a language's runtime.
fn is_for_the_build(interface: Option<&str>, function: &str) -> bool {
    matches!((interface, function), (Some("exports"), "init") | (None, "wizer-initialize"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_are_wassettes() {
        assert_eq!(super::tool_name("fetch"), "fetch");
        assert_eq!(
            super::tool_name("local:time-server/time#get-current-time"),
            "local_time-server_time_get-current-time"
        );
        assert_eq!(super::tool_name("a:b/c@1.0.0#F"), "a_b_c_1_0_0_f");
    }
}
