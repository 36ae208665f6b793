//! Variables that are set, but stand for nothing.

/// What a client of MCP bundles leaves in place of a setting that has not been filled in.
const UNFILLED: &str = "${user_config.";

/// Unsets unfilled settings, and our own variables where they are blank, so that no reader need know of either.
///
/// # Safety
/// The process must have no other thread yet.
#[allow(unsafe_code)]
pub unsafe fn forget_the_unfilled() {
    for (name, value) in std::env::vars_os() {
        let (Some(name), Some(value)) = (name.to_str(), value.to_str().map(str::trim)) else { continue };
        let is_ours = name.starts_with("STAGEHOST_") || name == crate::project::OLD_PROJECT_VARIABLE;
        if (is_ours && value.is_empty()) || (value.starts_with(UNFILLED) && value.ends_with('}')) {
            // SAFETY: no other thread can be reading them.
            unsafe { std::env::remove_var(name) };
        }
    }
}
