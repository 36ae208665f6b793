//! `stagehost check`.
