//! Which indexes to read for a query.

use stagehost_replica_kit::Result;
use stagehost_replica_kit::records::{self, Order};

use crate::jql::{Field, Filter, Membership, Sorting};
use crate::model::{Project, Scope, Status};
use crate::site::Site;

/// So few issues are sorted at once, rather than sought in a larger index that has the right order.
const FEW: usize = 500;

/// Some issues, among which are all that match.
#[derive(Default)]
pub struct Source {
    pub indexes: Vec<Index>,
    /// Issues that the query names.
    pub keys: Vec<String>,
    pub size: usize,
    /// The direction in which each index has the query's order, if it does.
    pub order: Option<Order>,
    /// Each of its issues matches, and is in it once.
    pub is_exact: bool,
    /// The projects that a match can be in.
    pub projects: Vec<String>,
    pub has_whole_projects: bool,
}

pub struct Index {
    pub name: String,
    pub project: Option<String>,
}

pub fn choose(site: &Site, filters: &[Filter], sorting: &Sorting) -> Result<Source> {
    let memberships = || filters.iter().filter_map(|it| if let Filter::Among(it) = it { Some(it) } else { None });
    let of_projects: Vec<_> = memberships().filter(|it| it.field == Field::Project).collect();
    let is_admitted = |project: &&Project| of_projects.iter().all(|it| it.admits(std::slice::from_ref(&project.key)));
    let projects: Vec<_> = site.projects()?.iter().filter(is_admitted).collect();
    let keys = || projects.iter().map(|project| project.key.as_str());
    // `settled` is how many filters the scopes answer in full.
    let source = |scopes: Vec<Scope>, settled: usize| of_scopes(&scopes, sorting, settled == filters.len());

    let mut sources = Vec::new();
    let of_statuses: Vec<_> = memberships().filter(|it| depends_only_on_status(it)).collect();
    if !of_statuses.is_empty() {
        let scopes = projects.iter().flat_map(|project| {
            let admitted = project.statuses.iter().filter(|status| of_statuses.iter().all(|it| admits(it, status)));
            admitted.map(|status| Scope::Status(&project.key, status.id))
        });
        sources.push(source(scopes.collect(), of_projects.len() + of_statuses.len())?);
    }
    if filters.iter().any(|filter| matches!(filter, Filter::InBacklog)) {
        sources.push(source(keys().map(Scope::Backlog).collect(), of_projects.len() + 1)?);
    }
    for Membership { field, values, has_empty, .. } in memberships().filter(|it| !it.is_negated) {
        let named = || values.iter().map(String::as_str);
        sources.push(match field {
            Field::Assignee => {
                let people = || named().map(Some).chain(has_empty.then_some(None));
                let scopes = keys().flat_map(|project| people().map(move |account| Scope::Assignee(project, account)));
                source(scopes.collect(), of_projects.len() + 1)?
            }
            Field::Sprint if !has_empty => {
                // An issue may be in several, so their sizes do not add up.
                let scopes = named().filter_map(|id| id.parse().ok()).map(Scope::Sprint);
                source(scopes.collect(), usize::from(values.len() <= 1))?
            }
            Field::Parent if !has_empty => source(named().map(Scope::Children).collect(), 1)?,
            Field::Key => Source { keys: values.iter().cloned().collect(), size: values.len(), ..Source::default() },
            _ => continue,
        });
    }
    sources
        .push(Source { has_whole_projects: true, ..source(keys().map(Scope::Project).collect(), of_projects.len())? });
    let best = sources
        .into_iter()
        .min_by_key(|it| (it.order.is_none() && it.size > FEW && sorting.sequence().is_some(), it.size));
    Ok(Source { projects: keys().map(str::to_owned).collect(), ..best.unwrap_or_default() })
}

/// An issue has a resolution just while its status is a done one.
fn depends_only_on_status(membership: &Membership) -> bool {
    membership.field == Field::Status || (membership.field == Field::Resolution && membership.values.is_empty())
}

fn admits(membership: &Membership, status: &Status) -> bool {
    let is_filled = membership.field == Field::Status || status.is_done();
    membership.admits(is_filled.then(|| status.id.to_string()).as_slice())
}

fn of_scopes(scopes: &[Scope], sorting: &Sorting, is_exact: bool) -> Result<Source> {
    let project = |scope: &Scope| match *scope {
        Scope::Project(key) | Scope::Status(key, _) | Scope::Assignee(key, _) | Scope::Backlog(key) => {
            Some(key.to_owned())
        }
        Scope::Sprint(_) | Scope::Children(_) => None,
    };
    let kept = sorting.sequence().filter(|(sequence, _)| {
        // Keys rise with creation only within a project.
        scopes
            .iter()
            .all(|scope| scope.sequences().contains(sequence) && (!sorting.is_by_key() || project(scope).is_some()))
    });
    let mut source = Source { order: kept.map(|(_, order)| order), is_exact, ..Source::default() };
    for scope in scopes {
        let name = scope.index(kept.map_or(scope.sequences()[0], |(sequence, _)| sequence));
        let size = records::count(&name)?;
        source.size += size;
        source.indexes.extend((size > 0).then(|| Index { name, project: project(scope) }));
    }
    Ok(source)
}
