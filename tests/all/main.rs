//! Behaviour, tested through the real binary, real components and real servers.

mod api;
mod built_ins;
mod check;
mod commands;
mod connector_command;
mod crashes;
mod databases;
mod environments;
mod examples;
mod gateway;
mod git;
mod github;
mod gitlab;
mod jira;
mod listings;
mod outside;
mod processes;
mod records;
mod records_work;
mod rehearsal;
mod replay;
mod sandbox;
mod skill_sync;
mod support;
mod tenants;
mod transports;
