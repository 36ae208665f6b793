//! Requests routed to replicas, and seeded faults.
