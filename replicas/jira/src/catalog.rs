//! What every site has: issue types, priorities, resolutions, link types and status categories.

pub struct Entry {
    pub id: &'static str,
    pub name: &'static str,
}

pub struct Catalog {
    /// As in a `self` link.
    pub resource: &'static str,
    pub entries: &'static [Entry],
}

macro_rules! catalog {
    ($resource:literal: $($id:literal $name:literal),*) => {
        Catalog { resource: $resource, entries: &[$(Entry { id: $id, name: $name }),*] }
    };
}

pub const TYPES: Catalog =
    catalog!("issuetype": "10000" "Epic", "10001" "Story", "10002" "Task", "10003" "Bug", "10004" "Subtask");
pub const PRIORITIES: Catalog = catalog!("priority": "1" "Highest", "2" "High", "3" "Medium", "4" "Low", "5" "Lowest");
pub const RESOLUTIONS: Catalog =
    catalog!("resolution": "10000" "Done", "10001" "Won't Do", "10002" "Duplicate", "10003" "Cannot Reproduce");
pub const LINK_TYPES: Catalog =
    catalog!("issueLinkType": "10000" "Blocks", "10001" "Clones", "10002" "Duplicate", "10003" "Relates");

impl Catalog {
    /// By its id, or by its name in any letter case.
    pub fn find(&self, text: &str) -> Option<&'static Entry> {
        let name = match (self.resource, text.trim().to_lowercase().as_str()) {
            // As company-managed projects spell them.
            ("issuetype", "sub-task") => "Subtask",
            ("issueLinkType", "cloners") => "Clones",
            _ => text.trim(),
        };
        self.entries.iter().find(|entry| entry.id == name || entry.name.eq_ignore_ascii_case(name))
    }

    pub fn id_of(&self, name: &str) -> &'static str {
        self.find(name).map_or("", |entry| entry.id)
    }

    pub fn names(&self) -> String {
        self.entries.iter().map(|entry| entry.name).collect::<Vec<_>>().join(", ")
    }
}

/// An issue's parent is one level above it.
pub fn level(issue_type: &str) -> i8 {
    match issue_type {
        "Epic" => 1,
        "Subtask" => -1,
        _ => 0,
    }
}

/// How a link reads inward and outward.
pub fn phrases(link_type: &str) -> (&'static str, &'static str) {
    match link_type {
        "Blocks" => ("is blocked by", "blocks"),
        "Clones" => ("is cloned by", "clones"),
        "Duplicate" => ("is duplicated by", "duplicates"),
        _ => ("relates to", "relates to"),
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Category {
    New,
    Indeterminate,
    Done,
}

impl Category {
    pub const ALL: [Self; 3] = [Self::New, Self::Indeterminate, Self::Done];

    /// Its id, key, name and colour.
    pub fn facts(self) -> (u8, &'static str, &'static str, &'static str) {
        match self {
            Self::New => (2, "new", "To Do", "blue-gray"),
            Self::Indeterminate => (4, "indeterminate", "In Progress", "yellow"),
            Self::Done => (3, "done", "Done", "green"),
        }
    }

    pub fn find(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|category| {
            let (id, key, name, _) = category.facts();
            text == id.to_string() || text.eq_ignore_ascii_case(key) || text.eq_ignore_ascii_case(name)
        })
    }
}
