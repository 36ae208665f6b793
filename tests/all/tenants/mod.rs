//! Tenants, deployments, secrets, policy and quotas.
