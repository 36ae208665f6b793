//! Messages for the operator. The caller does not see them.

use crate::host;

/// Something failed.
pub fn error(message: &str) {
    host::log::write("error", message);
}

/// Something looks wrong, but the call goes on.
pub fn warn(message: &str) {
    host::log::write("warn", message);
}

/// Something worth knowing happened.
pub fn info(message: &str) {
    host::log::write("info", message);
}

/// Detail for finding a fault.
pub fn debug(message: &str) {
    host::log::write("debug", message);
}
