//! Tenants, and what an operator keeps for them.
