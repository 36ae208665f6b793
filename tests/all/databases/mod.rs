//! PostgreSQL, several hosts, backups and pruning.
