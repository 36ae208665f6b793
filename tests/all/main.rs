//! Behaviour, tested through the real binary, real components and real servers.

mod built_ins;
mod commands;
mod connector_command;
mod crashes;
mod environments;
mod git;
mod github;
mod gitlab;
mod jira;
mod listings;
mod outside;
mod processes;
mod sandbox;
mod skill_sync;
mod support;
mod transports;
