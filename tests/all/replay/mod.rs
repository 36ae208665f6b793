//! `stagehost record` and `replay`.
