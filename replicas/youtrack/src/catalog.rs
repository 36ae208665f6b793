//! What every project has: YouTrack's stock custom fields and link types.

use stagehost_replica_kit::{Error, Result};

use crate::same;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    Priority,
    Type,
    State,
    Assignee,
}

const UNRESOLVED_STATES: usize = 5;
pub const NOBODY: &str = "Unassigned";

impl Field {
    pub const ALL: [Self; 4] = [Self::Priority, Self::Type, Self::State, Self::Assignee];

    pub fn find(name_or_id: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|it| same(it.name(), name_or_id) || it.id() == name_or_id);
        let why = format!("There is no custom field {name_or_id}. There are Priority, Type, State and Assignee.");
        found.ok_or_else(|| Error::invalid("customFields", why))
    }

    pub fn id(self) -> String {
        format!("92-{}", self as usize + 1)
    }

    pub fn name(self) -> &'static str {
        ["Priority", "Type", "State", "Assignee"][self as usize]
    }

    /// Its `$type`, and that of its values.
    pub fn types(self) -> (&'static str, &'static str) {
        match self {
            Self::Priority | Self::Type => ("SingleEnumIssueCustomField", "EnumBundleElement"),
            Self::State => ("StateIssueCustomField", "StateBundleElement"),
            Self::Assignee => ("SingleUserIssueCustomField", "User"),
        }
    }

    pub fn values(self) -> &'static [&'static str] {
        match self {
            Self::Priority => &["Show-stopper", "Critical", "Major", "Normal", "Minor"],
            Self::Type => &[
                "Bug",
                "Cosmetics",
                "Exception",
                "Feature",
                "Task",
                "Usability Problem",
                "Performance Problem",
                "Epic",
            ],
            Self::State => &[
                "Submitted",
                "Open",
                "In Progress",
                "To be discussed",
                "Reopened",
                "Can't Reproduce",
                "Duplicate",
                "Fixed",
                "Won't fix",
                "Incomplete",
                "Obsolete",
                "Verified",
            ],
            Self::Assignee => &[],
        }
    }

    pub fn position(self, value: &str) -> Option<usize> {
        self.values().iter().position(|it| same(it, value))
    }

    pub fn value_id(self, value: &str) -> String {
        format!("{}-{}", 67 + self as usize, self.position(value).unwrap_or(self.values().len()))
    }

    /// A value as it is spelled here.
    pub fn value(self, name_or_id: &str) -> Result<&'static str> {
        let found = self.values().iter().find(|it| same(it, name_or_id) || self.value_id(it) == name_or_id);
        let (name, values) = (self.name(), self.values().join(", "));
        found
            .copied()
            .ok_or_else(|| Error::invalid(name, format!("{name} has no value {name_or_id}. It has {values}.")))
    }

    /// The field that has this value.
    pub fn having(value: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|field| field.position(value).is_some())
    }
}

pub fn is_resolved(state: &str) -> bool {
    Field::State.position(state).is_some_and(|position| position >= UNRESOLVED_STATES)
}

#[derive(Debug, PartialEq, Eq)]
pub struct LinkType {
    pub id: &'static str,
    pub name: &'static str,
    pub outward: &'static str,
    /// Empty if it has no direction.
    pub inward: &'static str,
    /// Its links make a tree.
    pub is_aggregation: bool,
}

pub const LINK_TYPES: &[LinkType] = &[
    LinkType { id: "80-0", name: "Relates", outward: "relates to", inward: "", is_aggregation: false },
    LinkType { id: "80-1", name: "Depend", outward: "is required for", inward: "depends on", is_aggregation: false },
    LinkType { id: "80-2", name: "Duplicate", outward: "is duplicated by", inward: "duplicates", is_aggregation: true },
    LinkType { id: "80-3", name: "Subtask", outward: "parent for", inward: "subtask of", is_aggregation: true },
];

/// A link type as one of its two issues sees it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Link {
    pub kind: &'static LinkType,
    pub is_inward: bool,
}

impl Link {
    pub fn all() -> impl Iterator<Item = Self> {
        let both = LINK_TYPES.iter().flat_map(|kind| [false, true].map(|is_inward| Self { kind, is_inward }));
        both.filter(|link| !link.phrase().is_empty())
    }

    /// By its id, its phrase, or the name of its type.
    pub fn find(text: &str) -> Option<Self> {
        Self::all().find(|link| link.id() == text || same(link.phrase(), text) || same(link.kind.name, text))
    }

    pub fn id(self) -> String {
        let suffix = if self.is_inward {
            "t"
        } else if self.kind.inward.is_empty() {
            ""
        } else {
            "s"
        };
        format!("{}{suffix}", self.kind.id)
    }

    pub fn phrase(self) -> &'static str {
        if self.is_inward { self.kind.inward } else { self.kind.outward }
    }

    pub fn direction(self) -> &'static str {
        if self.is_inward {
            "INWARD"
        } else if self.kind.inward.is_empty() {
            "BOTH"
        } else {
            "OUTWARD"
        }
    }

    pub fn reversed(self) -> Self {
        Self { is_inward: !self.is_inward && !self.kind.inward.is_empty(), ..self }
    }
}
