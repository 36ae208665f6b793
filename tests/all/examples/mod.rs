//! `stagehost test`.
