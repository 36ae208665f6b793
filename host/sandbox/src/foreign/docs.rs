//! The WIT's doc comments, which some components carry in their `package-docs` section.

use serde_json::Value;
use wasmparser::{Parser, Payload};

pub(super) struct Docs(Vec<Value>);

impl Docs {
    pub(super) fn of(wasm: &[u8]) -> Self {
        let sections = Parser::new(0).parse_all(wasm).map_while(Result::ok).filter_map(|payload| match payload {
            // A version byte comes before the JSON.
            Payload::CustomSection(section) if section.name() == "package-docs" => section.data().get(1..),
            _ => None,
        });
        Self(sections.filter_map(|json| serde_json::from_slice(json).ok()).collect())
    }

    pub(super) fn of_function(&self, interface: Option<&str>, function: &str) -> Option<String> {
        // `a:b/c@1.0.0` is `c` within its package.
        let interface = interface.and_then(|name| name.split('@').next()?.rsplit('/').next());
        let lists = self.0.iter().flat_map(|package| {
            let worlds = package["worlds"].as_object().into_iter().flat_map(|worlds| worlds.values());
            let of_worlds = worlds.flat_map(move |world| match interface {
                None => [&world["func_exports"], &world["funcs"]],
                Some(name) => [&world["interface_exports"][name]["funcs"], &world["interfaces"][name]["funcs"]],
            });
            of_worlds.chain(interface.map(|name| &package["interfaces"][name]["funcs"]))
        });
        let mut texts = lists.filter_map(|list| list[function].as_str().or(list[function]["docs"].as_str()));
        texts.find(|text| !text.trim().is_empty()).map(|text| text.trim().to_owned())
    }
}
