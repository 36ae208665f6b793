//! [`migrations!`](crate::migrations!) and what it expands to.

pub use bindings::exports::stagehost::component::migrate::Guest;

use crate::export::encode_error;
use crate::{Error, Result};

/// Exports `migrate`, by which new code upgrades the documents that earlier code has stored.
///
/// The step at index `n` brings the store from layout `n` to `n + 1`. An empty store is at 0, and takes every step.
/// The writes of all steps commit with the deployment. If one fails, none does, and the earlier code keeps serving.
///
/// ```
/// use stagehost_sdk::{Result, store};
///
/// fn forget_the_old_counter() -> Result<()> {
///     store::delete("visits")
/// }
///
/// stagehost_sdk::migrations!(&[forget_the_old_counter]);
/// ```
#[macro_export]
macro_rules! migrations {
    ($steps:expr) => {
        /// The upgrades of this component's store.
        pub struct Migrations;

        impl $crate::migrate::Guest for Migrations {
            fn migrate(stored: u32) -> ::std::result::Result<u32, ::std::string::String> {
                $crate::migrate::run(stored, $steps)
            }
        }

        #[cfg(target_arch = "wasm32")]
        $crate::migrate::bindings::export_migrate!(Migrations with_types_in $crate::migrate::bindings);
    };
}

pub fn run(stored: u32, steps: &[fn() -> Result<()>]) -> Result<u32, String> {
    let too_new = || Error::new(format!("Its store has layout {stored}, and this build knows up to {}.", steps.len()));
    let left = steps.get(stored as usize..).ok_or_else(too_new);
    left.and_then(|left| left.iter().try_for_each(|step| step())).map_err(encode_error)?;
    Ok(steps.len() as u32)
}

#[allow(unsafe_code)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "migrating",
        pub_export_macro: true,
        export_macro_name: "export_migrate",
    });
}
