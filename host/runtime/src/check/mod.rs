//! Faults of a project's processes, found without running them.
