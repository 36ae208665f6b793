//! Which tools a connection is offered: what `--tools` selects, by name or by server.

use stagehost_sandbox::Tool;
use wildmatch::WildMatch;

use crate::deployment::Deployment;

/// Marks a pattern for the names of servers.
const OF_SERVERS: &str = "server:";

/// With no patterns it has every tool.
pub(crate) struct Selection {
    pub typed: Vec<String>,
    patterns: Vec<Pattern>,
}

enum Pattern {
    /// A glob for tools, or a server's name in full. As a glob for both, `s*` would let in whole servers by accident.
    Bare(WildMatch, String),
    Servers(WildMatch),
}

impl Selection {
    pub(crate) fn new(typed: &[String]) -> Self {
        let typed: Vec<String> = typed.iter().flat_map(|it| it.split(',')).map(|it| it.trim().to_owned()).collect();
        let pattern = |text: &String| match text.to_lowercase().strip_prefix(OF_SERVERS) {
            Some(glob) => Pattern::Servers(WildMatch::new_case_insensitive(glob.trim())),
            None => Pattern::Bare(WildMatch::new_case_insensitive(text), text.to_lowercase()),
        };
        Self { patterns: typed.iter().map(pattern).collect(), typed }
    }

    /// Whether it has the tool `name`, which belongs to `servers`.
    pub(crate) fn has(&self, name: &str, servers: &[&str], deployment: Option<&Deployment>) -> bool {
        self.patterns.is_empty() || self.patterns.iter().any(|pattern| pattern.selects(name, servers, deployment))
    }

    pub(crate) fn has_tool(&self, tool: &Tool, deployment: &Deployment) -> bool {
        self.has(&tool.name, &servers_of(tool), Some(deployment))
    }
}

impl Pattern {
    fn selects(&self, name: &str, servers: &[&str], deployment: Option<&Deployment>) -> bool {
        match self {
            Self::Servers(glob) => servers.iter().any(|server| glob.matches(server)),
            Self::Bare(glob, _) if glob.matches(name) => true,
            // A name that a tool and a server share means the tool.
            Self::Bare(_, text) => {
                servers.iter().any(|server| server.eq_ignore_ascii_case(text))
                    && deployment.is_none_or(|it| !it.tools.keys().any(|tool| tool.eq_ignore_ascii_case(text)))
            }
        }
    }
}

/// The server that a tool is shown under, and its component, service or child server.
pub(crate) fn servers_of(tool: &Tool) -> [&str; 2] {
    let component = tool.component.name.split_once(':').map_or(&*tool.component.name, |(_, name)| name);
    [tool.declared.server.as_deref().unwrap_or(component), component]
}
