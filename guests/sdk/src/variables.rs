//! Granted variables, and the placeholders of granted secrets.

use crate::{Error, Result, context};

/// The value of a variable or a secret's placeholder, or an error that says how to grant and set it.
///
/// For one that may be left unset, use [`std::env::var`].
pub fn get(name: &str) -> Result<String> {
    std::env::var(name).or_else(|_| {
        let component = context::get()?.component;
        Err(Error::new(format!(
            "{name} is not set, or {component} may not read it. Set it in .env, and add to \
             connectors/{component}.toml:\n[variables]\n{name} = {{}}\nA secret goes under [secrets] instead."
        )))
    })
}
