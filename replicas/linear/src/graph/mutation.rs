//! The fields of `Mutation`.

use serde_json::{Value, json};
use stagehost_replica_kit::{Result, Time};

use crate::changes;
use crate::entity::{Entity, Kind};

#[derive(Clone, Copy)]
pub enum Action {
    Create,
    Update,
    Archive(bool),
}

/// Each with the name of the tool that does the same.
pub const MUTATIONS: [(&str, &str, Kind, Action); 11] = [
    ("issueCreate", "create_issue", Kind::Issue, Action::Create),
    ("issueUpdate", "update_issue", Kind::Issue, Action::Update),
    ("issueArchive", "archive_issue", Kind::Issue, Action::Archive(true)),
    ("issueUnarchive", "unarchive_issue", Kind::Issue, Action::Archive(false)),
    ("commentCreate", "create_comment", Kind::Comment, Action::Create),
    ("issueLabelCreate", "create_issue_label", Kind::IssueLabel, Action::Create),
    ("issueRelationCreate", "create_issue_relation", Kind::IssueRelation, Action::Create),
    ("projectCreate", "create_project", Kind::Project, Action::Create),
    ("projectUpdate", "update_project", Kind::Project, Action::Update),
    ("cycleCreate", "create_cycle", Kind::Cycle, Action::Create),
    ("cycleUpdate", "update_cycle", Kind::Cycle, Action::Update),
];

/// Gives the record that it has made or changed.
pub fn apply(kind: Kind, action: Action, arguments: &Value, user: &Entity) -> Result<Entity> {
    let (now, named) = (Time::now(), || Entity::require(kind, arguments["id"].as_str().unwrap_or_default()));
    match action {
        Action::Create => changes::create(kind, &arguments["input"], user, now),
        Action::Update => changes::update(named()?, &arguments["input"], now),
        Action::Archive(archives) => changes::update(named()?, &json!({ "archivedAt": archives.then_some(now) }), now),
    }
}
