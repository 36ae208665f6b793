"""Takes an issue from its creation through a sprint to Done. usage: sprint.py BASE_URL"""

import sys
from typing import Any

from jira import JIRA, Issue, JIRAError

START, END = "2026-01-05T09:00:00.000Z", "2026-01-19T09:00:00.000Z"
BACKLOG = 120


def connect(actor: str) -> JIRA:
    return JIRA(sys.argv[1], basic_auth=(actor, f"actor:{actor}"), max_retries=0)


def keys(jira: JIRA, jql: str) -> list[str]:
    """Follows the page tokens to the end."""
    found = jira.enhanced_search_issues(jql, maxResults=False, fields=["summary"])
    return [issue.key for issue in found if isinstance(issue, Issue)]


def report(qa: JIRA) -> Issue:
    bug = qa.create_issue(
        project="PROD",
        issuetype={"name": "Bug"},
        summary="Cart skips an item",
        description="Two items,\none is charged.",
    )
    assert bug.fields.description == "Two items,\none is charged."
    chore: dict[str, Any] = {"project": {"key": "PROD"}, "issuetype": {"name": "Task"}}
    for first in range(0, BACKLOG, 40):
        batch = [chore | {"summary": f"Chore {first + n}"} for n in range(40)]
        created = qa.create_issues(batch, prefetch=False)
        assert {it["status"] for it in created} == {"Success"}
    qa.create_issue_link("blocks", bug.key, "PROD-2", comment={"body": "See PROD-2"})
    assert qa.issue("PROD-2").fields.issuelinks[0].inwardIssue.key == bug.key
    return bug


def plan(lead: JIRA, key: str) -> int:
    everything = keys(lead, "project = PROD ORDER BY key")
    assert everything == [f"PROD-{n}" for n in range(1, BACKLOG + 2)]
    assert lead.approximate_issue_count("summary ~ chore") == BACKLOG

    board = lead.boards(projectKeyOrID="PROD")[0]
    sprints = [lead.create_sprint(f"Sprint {n}", board.id) for n in range(1, 53)]
    assert len(lead.sprints(board.id, maxResults=False)) == len(sprints)
    sprint: int = sprints[0].id
    lead.add_issues_to_sprint(sprint, [key, "PROD-2"])
    lead.rank("PROD-2", next_issue=key)
    lead.update_sprint(sprint, "Sprint 1", START, END, "active")
    assert keys(lead, "sprint in openSprints() ORDER BY Rank") == ["PROD-2", key]
    lead.assign_issue(key, "Software Engineer")
    lead.add_watcher(key, "lead")
    return sprint


def fix(engineer: JIRA) -> None:
    (key,) = keys(engineer, "assignee = currentUser() AND resolution = Unresolved")
    issue = engineer.issue(key)
    engineer.transition_issue(issue, "In Progress")
    issue.update(fields={"priority": {"name": "High"}})
    issue.add_field_value("labels", "cart")
    engineer.add_comment(issue, "Fixed.").update(body="Fixed, with a test.")
    engineer.add_worklog(issue, timeSpent="2h")
    engineer.transition_issue(issue, "Done", comment="Merged.")
    try:
        engineer.transition_issue(issue, "21")
    except JIRAError as error:
        assert "not valid for this issue" in str(error.text)
    else:
        raise AssertionError("Done led to In Progress")


def close(lead: JIRA, key: str, sprint: int) -> None:
    lead.update_sprint(sprint, "Sprint 1", START, END, "closed")
    issue = lead.issue(key, expand="changelog")
    assert (issue.fields.status.name, issue.fields.labels) == ("Done", ["cart"])
    changes = [item for it in issue.changelog.histories for item in it.items]
    statuses = [change.toString for change in changes if change.field == "status"]
    assert statuses == ["Done", "In Progress"]
    comments = [comment.body for comment in lead.comments(key)]
    assert comments == ["See PROD-2", "Fixed, with a test.", "Merged."]
    assert [log.timeSpentSeconds for log in lead.worklogs(key)] == [7200]
    assert lead.watchers(key).watchCount == 3
    lead.issue("PROD-3").delete()  # type: ignore[no-untyped-call]
    assert len(keys(lead, "statusCategory != Done")) == BACKLOG - 1


def main() -> None:
    qa, lead = connect("qa"), connect("lead")
    assert qa.current_user() == "qa"
    key = report(qa).key
    sprint = plan(lead, key)
    fix(connect("engineer"))
    close(lead, key, sprint)


if __name__ == "__main__":
    main()
