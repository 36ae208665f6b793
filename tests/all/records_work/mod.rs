//! Project records: routing, repositories, models and other work on top of the core.
