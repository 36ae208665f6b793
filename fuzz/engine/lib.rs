//! libFuzzer.

pub use libfuzzer_sys::*;
