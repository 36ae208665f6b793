//! A process as plain nodes and edges, for anything that draws it.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use serde::Serialize;

use crate::engine::HOST_EVENTS;
use crate::{Kind, Process, Slice};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Graph {
    pub process: String,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Node {
    /// Letters and digits, unique in the graph.
    pub id: String,
    pub kind: NodeKind,
    /// The name of the slice or the event.
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// The tools of a slice's jobs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub jobs: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NodeKind {
    /// An interface slice that starts a run.
    Entry,
    Interface,
    View,
    Automated,
    Event,
    /// An event that comes from the outside or the host.
    External,
    /// Passes on once each edge into it has.
    All,
    /// Passes on once one edge into it has.
    Any,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Edge {
    pub from: String,
    pub to: String,
    pub kind: EdgeKind,
    /// A scenario's condition, or how long a deadline waits.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub label: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EdgeKind {
    Opens,
    Publishes,
    Deadline,
}

impl Graph {
    pub fn of(process: &Process) -> Self {
        let graph = Self { process: process.name.clone(), nodes: Vec::new(), edges: Vec::new() };
        let mut drawing = Drawing { process, graph, events: BTreeMap::new() };
        // The first nodes are drawn at the top.
        let (entries, others): (Vec<_>, Vec<_>) = process.slices.iter().partition(|slice| slice.starts_a_run());
        entries.into_iter().chain(others).for_each(|slice| drawing.slice(slice));
        drawing.graph
    }
}

struct Drawing<'a> {
    process: &'a Process,
    graph: Graph,
    events: BTreeMap<&'a str, String>,
}

impl<'a> Drawing<'a> {
    fn slice(&mut self, slice: &'a Slice) {
        let kind = match slice.kind {
            Kind::Interface if slice.starts_a_run() => NodeKind::Entry,
            Kind::Interface => NodeKind::Interface,
            Kind::View => NodeKind::View,
            Kind::Automated => NodeKind::Automated,
        };
        let node = self.node(kind, &slice.name);
        node.role = slice.role.clone().filter(|_| kind != NodeKind::Automated);
        node.jobs = slice.jobs.iter().map(|job| job.tool().to_owned()).collect();
        let id = node.id.clone();
        for (place, trigger) in slice.triggers.iter().enumerate() {
            if slice.triggers[..place].iter().all(|earlier| earlier.events != trigger.events) {
                self.given(&trigger.events, &id);
            }
        }
        for scenario in &slice.scenarios {
            let is_otherwise =
                scenario.conditions.is_empty() && slice.scenarios.iter().any(|it| !it.conditions.is_empty());
            let label = if is_otherwise { "otherwise".to_owned() } else { scenario.when() };
            for outcome in &scenario.then {
                let event = self.event(&outcome.event);
                self.edge((&id, &event), EdgeKind::Publishes, label.clone());
            }
        }
        if let Some(deadline) = &slice.deadline {
            let (event, after) = (self.event(&deadline.then), SignedDuration::from_millis(deadline.after_ms));
            self.edge((&id, &event), EdgeKind::Deadline, format!("after {after:#}"));
        }
    }

    fn given(&mut self, items: &'a [Vec<String>], slice: &str) {
        let all = if items.len() > 1 { self.junction(NodeKind::All, "all", slice) } else { slice.to_owned() };
        for item in items {
            let any =
                if items.len() > 1 && item.len() > 1 { self.junction(NodeKind::Any, "any", &all) } else { all.clone() };
            for event in item {
                let event = self.event(event);
                self.edge((&event, &any), EdgeKind::Opens, String::new());
            }
        }
    }

    fn junction(&mut self, kind: NodeKind, name: &str, to: &str) -> String {
        let id = self.node(kind, name).id.clone();
        self.edge((&id, to), EdgeKind::Opens, String::new());
        id
    }

    fn event(&mut self, name: &'a str) -> String {
        if let Some(id) = self.events.get(name) {
            return id.clone();
        }
        let is_external = self.process.externals.contains_key(name) || HOST_EVENTS.contains(&name);
        let id = self.node(if is_external { NodeKind::External } else { NodeKind::Event }, name).id.clone();
        self.events.insert(name, id.clone());
        id
    }

    fn node(&mut self, kind: NodeKind, name: &str) -> &mut Node {
        let place = self.graph.nodes.len();
        self.graph.nodes.push(Node { id: format!("n{place}"), kind, name: name.into(), role: None, jobs: Vec::new() });
        &mut self.graph.nodes[place]
    }

    fn edge(&mut self, (from, to): (&str, &str), kind: EdgeKind, label: String) {
        self.graph.edges.push(Edge { from: from.into(), to: to.into(), kind, label });
    }
}
