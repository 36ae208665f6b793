//! MCPSystem's tables. Their columns are this schema's fields in snake case, and every record keeps its id.

use serde_json::{Map, Value, json};
use stagehost_replica_kit::records::{self, Tables, id_of, is_set};
use stagehost_replica_kit::{Result, Time, rows};

use crate::changes::{cycle_counter, issue_counter, stamp};
use crate::entity::{Entity, Kind};
use crate::seed::{add_project_statuses, color_of};

/// In an order in which each names only what is there.
const TABLES: [(&str, Kind); 9] = [
    ("linear_teams", Kind::Team),
    ("linear_users", Kind::User),
    ("linear_workflow_states", Kind::WorkflowState),
    ("linear_labels", Kind::IssueLabel),
    ("linear_projects", Kind::Project),
    ("linear_cycles", Kind::Cycle),
    ("linear_issues", Kind::Issue),
    ("linear_comments", Kind::Comment),
    ("linear_issue_relations", Kind::IssueRelation),
];

rows! {
    MemberRow { team_id: String, user_id: String }
    LabelRow { issue_id: String, label_id: String }
}

pub fn read(tables: &Tables) -> Result<()> {
    add_project_statuses(Time::OF_A_SEED)?;
    let (members, labels) = (tables.rows("linear_team_members")?, tables.rows("linear_issue_labels")?);
    for (table, kind) in TABLES {
        let order = |row: &Map<String, Value>| {
            let cell = |name: &str| row.get(name).unwrap_or(&Value::Null);
            (time_of(cell("created_at")), cell("number").as_u64().or(cell("position").as_u64()))
        };
        for row in tables.rows_by(table, order)? {
            let fields = Value::from_iter(row.into_iter().map(field));
            let created = time_of(&fields["createdAt"]).unwrap_or(Time::OF_A_SEED);
            let updated = time_of(&fields["updatedAt"]).unwrap_or(created);
            let mut entity = Entity::new(kind, id_of(&fields["id"]), created, fields)?;
            adapt(&mut entity, (&members, &labels), updated)?;
            entity.save(updated)?;
        }
    }
    Ok(())
}

fn field((column, cell): (String, Value)) -> (String, Value) {
    let mut words = column.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    let capital =
        |word: &str| word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect::<String>();
    let value = match column.as_str() {
        "active" | "admin" | "archived" => is_set(&cell).into(),
        _ if column.ends_with("_at") => json!(time_of(&cell)),
        _ if column == "id" => id_of(&cell).into(),
        _ => cell,
    };
    (words.fold(first, |name, word| name + &capital(word)), value)
}

fn time_of(cell: &Value) -> Option<Time> {
    Time::parse(cell.as_str()?)
}

/// Brings over what MCPSystem kept in another form.
fn adapt(entity: &mut Entity, (members, labels): (&Vec<MemberRow>, &Vec<LabelRow>), updated: Time) -> Result<()> {
    let mut take = |name: &str| entity.fields.shift_remove(name).unwrap_or_default();
    let (archived, next_number, state) = (take("archived"), take("nextIssueNumber"), take("state"));
    let id = entity.id().to_owned();
    match entity.kind {
        Kind::Team => records::raise(&issue_counter(&id), next_number.as_u64().unwrap_or(1).saturating_sub(1))?,
        Kind::User => entity.set(
            "teamIds",
            Value::from_iter(members.iter().filter(|it| it.user_id == id).map(|it| it.team_id.as_str())),
        ),
        Kind::WorkflowState => {
            entity.set("color", color_of(entity.text("type")));
            // The first of a team's states is the one that its issues start in.
            if let Some(mut team) = entity.follow("teamId")?.filter(|team| team.get("defaultIssueStateId").is_null()) {
                team.set("defaultIssueStateId", id);
                team.save(updated)?;
            }
        }
        Kind::Project => {
            let known = Entity::find(Kind::ProjectStatus, &format!("status-{}", state.as_str().unwrap_or_default()))?;
            let status = known.as_ref().map_or("status-planned", Entity::id);
            entity.merge(json!({ "statusId": status, "teamIds": [entity.get("teamId")], "teamId": null }));
        }
        Kind::Cycle => {
            records::raise(&cycle_counter(entity.text("teamId")), entity.get("number").as_u64().unwrap_or(0))?;
            // It let a cycle be without dates.
            let starts = time_of(entity.get("startsAt")).unwrap_or(updated);
            let ends = time_of(entity.get("endsAt")).unwrap_or(Time(starts.0 + crate::tools::USUAL_CYCLE_MS));
            entity.merge(json!({ "startsAt": starts, "endsAt": ends }));
        }
        Kind::Issue => {
            let labels = Value::from_iter(labels.iter().filter(|it| it.issue_id == id).map(|it| it.label_id.as_str()));
            entity.merge(json!({ "labelIds": labels, "archivedAt": (archived == true).then_some(updated) }));
            entity.follow("stateId")?.inspect(|state| stamp(entity, state.text("type"), updated));
        }
        _ => {}
    }
    Ok(())
}
