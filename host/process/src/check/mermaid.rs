//! A graph as a Mermaid flowchart.

use super::{EdgeKind, Graph, NodeKind};
use crate::facts::clip;

const LONGEST_LABEL: usize = 100;

impl Graph {
    pub fn to_mermaid(&self) -> String {
        let mut lines = vec!["flowchart TD".to_owned(), format!("  subgraph process[\"{}\"]", escaped(&self.process))];
        for node in &self.nodes {
            let (open, close) = match node.kind {
                NodeKind::Entry | NodeKind::Interface => ("[", "]"),
                NodeKind::View => ("[/", "/]"),
                NodeKind::Automated => ("[[", "]]"),
                NodeKind::Event => ("([", "])"),
                NodeKind::External => (">", "]"),
                NodeKind::All | NodeKind::Any => ("{", "}"),
            };
            let role = node.role.as_ref().map(|role| format!("<br>by {}", escaped(role))).unwrap_or_default();
            lines.push(format!("    {}{open}\"{}{role}\"{close}", node.id, escaped(&node.name)));
        }
        for edge in &self.edges {
            let arrow = if edge.kind == EdgeKind::Deadline { "-.->" } else { "-->" };
            let label = if edge.label.is_empty() { String::new() } else { format!("|\"{}\"|", escaped(&edge.label)) };
            lines.push(format!("    {} {arrow}{label} {}", edge.from, edge.to));
        }
        lines.push("  end".to_owned());
        lines.join("\n")
    }
}

/// Any sign that Mermaid, Markdown or HTML could act on becomes a character code.
fn escaped(text: &str) -> String {
    let words = clip(&text.split_whitespace().collect::<Vec<_>>().join(" "), LONGEST_LABEL);
    let one = |letter: char| match letter.is_alphanumeric() || " -.,=!?'/".contains(letter) {
        true => letter.to_string(),
        false => format!("#{};", u32::from(letter)),
    };
    words.chars().map(one).collect()
}
