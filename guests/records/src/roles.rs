use records_core::{Args, Error, Query, Records, Result, Server, Tool};
use serde_json::{Value, json};

use crate::bindings::{bind, id_of};
use crate::common::{create, created, draft, update};

const KIND: &str = "Role";
const FIELDS: &[&str] = &["name", "description", "responsibilities", "skills_required", "default_scope"];
const SHOWN: &[&str] = &["name", "description", "responsibilities[]", "skills_required[]", "default_scope"];
const TEMPLATE: &str = "inbox-triage";

pub const SERVER: Server = Server {
    name: "role-management",
    tools: &[
        Tool::write(
            "create_role",
            "name: text, description: text, responsibilities?: [text], skills_required?: [text], default_scope?: text",
            "Describes a role. Its default scope is project, sprint or permanent. It grants no permission.",
            |records, args| Ok(created(&create(records, draft(KIND, args, FIELDS, Value::Null)?, "role.created")?)),
        ),
        Tool::write(
            "create_role_template",
            "template: text, name?: text",
            "Creates the role inbox-triage.",
            from_template,
        ),
        Tool::read("get_role", "id: text", "Gets a role.", |records, args| {
            Ok(records.get(KIND, args.text("id"))?.flat(SHOWN))
        }),
        Tool::idempotent(
            "update_role",
            "id: text, description?: text, responsibilities?: [text], skills_required?: [text], default_scope?: text",
            "Changes a role. A list is replaced, and empty text clears a field.",
            |records, args| update(records, KIND, args, FIELDS, None),
        ),
        Tool::read(
            "list_roles",
            "default_scope?: text, limit: page = 50",
            "Lists roles, newest first.",
            |records, args| {
                records.list(Query::of(KIND).with_given(args, &["default_scope"]), args, |role| role.flat(SHOWN))
            },
        ),
        Tool::write(
            "link_role_to_actor",
            "role_id: text, actor_id: text, scope?: text, valid_from?: text, valid_until?: text, description?: text",
            "Records that an actor or team member fills a role, as a role-assignment binding.",
            link,
        ),
    ],
};

fn from_template(records: &mut Records, args: &Args) -> Result<Value> {
    if args.text("template") != TEMPLATE {
        return Err(Error::new(format!("The argument `template` must be {TEMPLATE}.")));
    }
    let spec = json!({
        "name": args.filled("name").unwrap_or(TEMPLATE),
        "description": "Sorts what arrives in the inbox, and passes it on.",
        "responsibilities": ["Claim new inbox items", "Judge how urgent each is", "Turn it into work, or close it"],
        "skills_required": ["note-management", "workitem-management"],
        "default_scope": "project",
    });
    Ok(created(&create(records, draft(KIND, args, &[], spec)?, "role.created")?))
}

fn link(records: &mut Records, args: &Args) -> Result<Value> {
    let role = id_of(records, args, "role_id", "ROLE-")?;
    records.exact(&role)?.ok_or_else(|| Error::new(format!("Role \"{role}\" not found. `list_roles` has the ids.")))?;
    id_of(records, args, "actor_id", "TEAMMEMBER-").or_else(|_| id_of(records, args, "actor_id", "ACTOR-"))?;
    let ends = ("role-assignment", ["actor_id", "role_id"]);
    let mut answer = bind(records, args, ends, Value::Null, "binding.role-assigned")?;
    (answer["ok"], answer["binding_id"]) = (true.into(), answer["id"].clone());
    Ok(answer)
}
