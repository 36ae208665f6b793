//! Each kind of file, with a letter outside ASCII in it, and the other names and spellings that people give it.

use super::Expected::{self, Message, Same};
use crate::support::{Project, guest};
use Change::{Name, Text};

pub struct Kind {
    pub file: &'static str,
    pub text: String,
    /// Writes the rest of the project.
    pub beside: fn(&Project),
    pub command: &'static [&'static str],
    /// Parts of the command's output that prove the file read.
    pub shows: &'static [&'static str],
    pub is_read_as_utf_16: bool,
    pub others: &'static [(Change, Expected)],
}

pub enum Change {
    Name(&'static str),
    /// Replacements, all made together.
    Text(&'static [(&'static str, &'static str)]),
}

const SKILL: (&str, &str) = ("skills/shop/order/SKILL.md", include_str!("files/SKILL.md"));
const EXAMPLES: (&str, &str) = ("skills/shop/examples/orders.yaml", include_str!("files/orders.yaml"));
pub const MODEL: (&str, &str) = ("skills/shop/shop.json", include_str!("files/shop.json"));
const NOT_READ: Expected = Message("is not read");

fn kind((file, text): (&'static str, &str), command: &'static [&str], shows: &'static [&str]) -> Kind {
    Kind { file, text: text.into(), beside: |_| {}, command, shows, is_read_as_utf_16: true, others: &[] }
}

fn probe(project: &Project) {
    project.write("connectors/probe.wasm", guest("probe"));
}

pub fn settings() -> Kind {
    let text = "[gate]\nrefs = [\"refs/heads/main\"]\n[actors.ann]\nroles = [\"café\"]\n";
    let others = &[
        (Text(&[("actors.ann", "Actors.ANN"), ("roles", "Roles"), ("café", " Café")]), Same),
        (Text(&[("refs/heads/main", "main")]), Message("refs/heads/main")),
        (Name("Stagehost.TOML"), NOT_READ),
        (Name("stagehost.toml.txt"), NOT_READ),
    ];
    Kind { others, ..kind(("stagehost.toml", text), &["call", "register-agent", r#"{"username": "ann"}"#], &["café"]) }
}

pub fn legacy_settings() -> Kind {
    let others = &[
        (Text(&[("skillsDir", "SkillsDir"), ("./café", r".\\café\\")]), Same),
        (Text(&[("café", "elsewhere")]), Message("there is no folder")),
        (Name("Config/config.json"), NOT_READ),
    ];
    let beside = |project: &Project| _ = project.write("café/shop/order/SKILL.md", SKILL.1);
    Kind {
        others,
        beside,
        ..kind(("config/config.json", "{\n\"skillsDir\": \"./café\"\n}\n"), &["check"], &["1 process"])
    }
}

pub fn roles() -> Kind {
    let file = ("data/roles.json", "[\n{\"username\": \"ann\", \"roles\": [\"café\"]}\n]\n");
    let others = &[
        (Text(&[("username", "UserName"), ("roles", "Roles"), ("ann", "Ann")]), Same),
        (Name("data/Roles.json"), NOT_READ),
    ];
    Kind { others, ..kind(file, settings().command, &["café"]) }
}

pub fn variables() -> Kind {
    let beside = |project: &Project| probe(project.write("connectors/probe.toml", "variables.SHOP = {}"));
    let others = &[(Name(".ENV"), NOT_READ), (Name(".env.txt"), NOT_READ)];
    let command = &["call", "probe-variable", r#"{"name": "SHOP"}"#];
    Kind { others, beside, ..kind((".env", "SHOP=café\nOTHER=1\n"), command, &["café"]) }
}

pub fn skill() -> Kind {
    let others = &[
        (Text(&[("role: any", "Role: ANY"), ("decimal", "Decimal"), ("then: held", "THEN: Held")]), Same),
        (Text(&[("1000.5", "1,000.5")]), Message("Syntax error")),
        (Name("skills/shop/order/skill.MD"), Same),
    ];
    let beside = |project: &Project| _ = project.write(EXAMPLES.0, EXAMPLES.1);
    Kind { others, beside, ..kind(SKILL, &["test"], &["2 passed, 0 failed"]) }
}

pub fn examples() -> Kind {
    let others = &[
        (
            Text(&[("steps", "Steps"), ("1200.5", "\"$1,200.50\""), ("2026-03-04", "4 March 2026"), ("1h", "1 Hour")]),
            Same,
        ),
        (Text(&[("2026-03-04", "03/04/2026")]), Message("ambiguous")),
        (Text(&[("1200.5", "\"1.200,5\"")]), Message("ambiguous")),
        (Name("skills/shop/Examples/orders.YML"), Same),
    ];
    let beside = |project: &Project| _ = project.write(SKILL.0, SKILL.1);
    Kind { others, beside, ..kind(EXAMPLES, &["test"], &["2 passed, 0 failed"]) }
}

pub fn outcome_model() -> Kind {
    let others = &[
        (Text(&[("slices", "Slices"), ("whenBusinessRules", "WhenBusinessRules"), ("factId", "fact_id")]), Same),
        (Text(&[("1000.5", "\"$1,000.50\""), ("2026-03-14", "14.03.2026"), ("is less than", "Is Less Than")]), Same),
        (Name("skills/shop/Shop.JSON"), Same),
    ];
    let beside = |project: &Project| _ = project.write(EXAMPLES.0, EXAMPLES.1);
    Kind { others, beside, ..kind(MODEL, &["test"], &["2 passed, 0 failed"]) }
}

pub fn prompt() -> Kind {
    let file = ("skills/shop/order/order.md", "---\nname: order\ndescription: Order.\n---\nAsk the\ncafé.\n");
    let others = &[(Text(&[("description", "Description")]), Same), (Name("skills/shop/Order/Order.MD"), Same)];
    let beside = |project: &Project| _ = project.write(MODEL.0, MODEL.1);
    Kind { others, beside, ..kind(file, &["call", "get-slice", r#"{"sliceId": "order"}"#], &["café", "Order."]) }
}

pub fn grants() -> Kind {
    let text =
        "[files]\nread = [\"café\"]\n[secrets.KEY]\nexpose = true\n[limits]\nmemory = \"64MiB\"\ntime = \"90s\"\n";
    let others = &[
        (Text(&[("files", "Files"), ("true", "\"TRUE\""), ("64MiB", "64 mib"), ("90s", "1.5 Minutes")]), Same),
        (Text(&[("90s", "1,000s")]), Message("ambiguous")),
        (Text(&[("64MiB", "1,5GiB")]), Message("not a size")),
        (Name("connectors/probe.TOML"), Same),
    ];
    Kind {
        others, beside: probe, ..kind(("connectors/probe.toml", text), &["connector", "list", "--json"], &["café"])
    }
}

pub fn added_grants() -> Kind {
    let others = &[(Text(&[("files", "FILES"), ("read", "Read")]), Same), (Name("connectors/json.TOML"), Same)];
    Kind { others, ..kind(("connectors/json.toml", "[files]\nread = [\"café\"]\n"), grants().command, &["café"]) }
}

pub fn policy_file() -> Kind {
    let others = &[
        (Text(&[("deny", "Deny"), ("storage", "STORAGE"), ("fs:", "FS:"), ("read", "Read"), ("512Mi", "512")]), Same),
        (Name("connectors/probe.Policy.YML"), Same),
    ];
    let file = ("connectors/probe.policy.yaml", include_str!("files/probe.policy.yaml"));
    Kind { others, beside: probe, ..kind(file, grants().command, &["café", "admin.example.com", "512MiB"]) }
}

pub fn template() -> Kind {
    let text = "[[services]]\ninstance_id = \"ledger\"\nplugin = \"ledger\"\nmode = \"replica\"\n\
                seed = { entries = [{ text = \"café\" }] }\n";
    let others = &[
        (Text(&[("services", "Services"), ("instance_id", "instance-id"), ("replica", "Replica")]), Same),
        (Text(&[("entries", "Entries")]), Message("unknown field `Entries`")),
    ];
    let beside = |project: &Project| {
        project.write("stagehost.toml", "template = 'books.toml'").write("connectors/ledger.wasm", guest("ledger"));
    };
    Kind { others, beside, ..kind(("books.toml", text), &["call", "ledger_list_entries"], &["café"]) }
}

pub fn faults() -> Kind {
    let text = "[[faults]]\ntool = \"*\"\nactor = \"zoë\"\nfault = \"rate-limit\"\nretry-after = \"2s\"\ntimes = 1200\n\
                chance = 0.25\n";
    let others = &[
        (Text(&[("rate-limit", "RATE_LIMIT"), ("y-a", "y_a"), ("1200", "\"1,200\""), ("0.25", "\".25\"")]), Same),
        (Text(&[("0.25", "\"0,25\"")]), Message("ambiguous")),
    ];
    Kind { others, ..kind(("faults.toml", text), &["env", "faults", "default", "faults.toml", "--json"], &["zoë"]) }
}

pub fn tenant_policy() -> Kind {
    let text = "variables = [\"CAFÉ\"]\npreopens = true\n[quotas]\ncalls = 6000\n";
    let others = &[(Text(&[("quotas", "Quotas"), ("6000", "\"6,000\""), ("true", "\"True\"")]), Same)];
    Kind { others, ..kind(("policy.toml", text), &["tenant", "policy", "policy.toml"], &["CAFÉ", "6000"]) }
}

pub fn data() -> Kind {
    let command = &["call", "json-read", r#"{"collection": "orders", "searchField": "id", "find": "7"}"#];
    let others = &[(Name("data/Orders.JSON"), Same), (Name("Data/orders.json"), NOT_READ)];
    Kind { others, ..kind(("data/orders.json", "[\n{\"id\": 7, \"from\": \"café\"}\n]\n"), command, &["café"]) }
}

pub fn record() -> Kind {
    let others = &[
        (Text(&[("2026-03-04T10:00:00Z", "04.03.2026")]), Message("2026-01-31")),
        (Text(&[("apiVersion", "apiversion")]), Message("must be written apiVersion")),
        (Text(&[("WorkItem", "Workitem")]), Message("must be written WorkItem")),
        (Text(&[("title", "Title")]), Message("must be written title")),
        (Name("context/BACK-a.MD"), Same),
    ];
    let (file, command) =
        (("context/BACK-a.md", include_str!("files/BACK-a.md")), &["call", "get_entity", r#"{"id": "BACK-a"}"#]);
    Kind { others, is_read_as_utf_16: false, ..kind(file, command, &["Café"]) }
}

pub fn recording() -> Kind {
    let (project, beside) =
        (Project::new(), |project: &Project| _ = project.write(SKILL.0, SKILL.1.replace('\n', "\r\n")));
    let facts = serde_json::json!({ "amount": 1, "due": "2026-03-04" });
    let order = serde_json::json!({ "sessionId": "café", "sliceId": "order", "facts": facts });
    project.write(SKILL.0, SKILL.1).call("complete-slice", order).ok();
    project.run(&["record", "-o", "run.jsonl"]).success();
    let replayed = kind(("runs/run.jsonl", &project.read("run.jsonl")), &["replay", "runs"], &["no divergence"]);
    Kind { others: &[(Name("runs/run.JSONL"), Same)], beside, is_read_as_utf_16: false, ..replayed }
}
