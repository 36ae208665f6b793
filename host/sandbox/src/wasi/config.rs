//! `wasi:config`: the same variables that the instance has in its environment.

use wasmtime::component::{ComponentType, Linker, Lower};

use crate::instance::Guest;

/// Each draft has the same functions and types under another name.
const INTERFACES: [&str; 3] =
    ["wasi:config/store@0.2.0-rc.1", "wasi:config/store@0.2.0-draft", "wasi:config/runtime@0.2.0-draft"];

#[derive(ComponentType, Lower)]
#[component(variant)]
#[expect(dead_code, reason = "reading a variable cannot fail here, but the types must match the guest's")]
enum Error {
    #[component(name = "upstream")]
    Upstream(String),
    #[component(name = "io")]
    Io(String),
}

pub(super) fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    for name in INTERFACES {
        let mut config = linker.instance(name)?;
        config.func_wrap("get-all", |store, (): ()| Ok((Ok::<_, Error>(store.data().wasi.variables.clone()),)))?;
        config.func_wrap("get", |store, (key,): (String,)| {
            let guest = store.data();
            let value = guest.wasi.variables.iter().find(|(name, _)| *name == key).map(|(_, value)| value.clone());
            if value.is_none() {
                // The component is told only that there is none. Its caller learns why, if the call fails.
                guest.line.ask(|effects, asker| effects.check_variable(asker, &key))?.ok();
            }
            Ok((Ok::<_, Error>(value),))
        })?;
    }
    Ok(())
}
