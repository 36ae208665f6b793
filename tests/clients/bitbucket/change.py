"""Takes a change from its issue to its merge. usage: change.py BASE_URL"""

import sys
from typing import Any

import requests
from atlassian.bitbucket.cloud import Cloud


def repository_as(actor: str) -> Any:
    """The library annotates nothing."""
    connect: Any = Cloud
    return (
        connect(sys.argv[1], username=actor, password=f"actor:{actor}")
        .workspaces.get("acme")
        .repositories.get("product")
    )


def report(qa: Any) -> int:
    for number in range(12):
        qa.issues.create(f"Backlog {number}", "", "task", "minor")
    issue = qa.issues.create(
        "Checkout drops the coupon", "It is gone after payment.", "bug", "major"
    )
    assert len(list(qa.issues.each())) == 15
    assert [found.id for found in qa.issues.each(q='title ~ "coupon"')] == [issue.id]
    return int(issue.id)


def propose(engineer: Any, issue: int) -> int:
    engineer.branches.create("coupon", engineer.branches.get("main").hash)
    engineer.commit_files(
        {"coupon.py": "keep = True\n"},
        f"Keep the coupon\n\nFixes #{issue}",
        "coupon",
        delete=["old.txt"],
    )
    assert engineer.get_source_file("coupon", "coupon.py") == b"keep = True\n"
    pull = engineer.pullrequests.create(
        "Keep the coupon", "coupon", "main", reviewers=["{user-3}"]
    )
    pipeline = engineer.pipelines.trigger("coupon")
    assert [step.state["name"] for step in pipeline.steps()] == ["PENDING"]
    return int(pull.id)


def review(pull: Any) -> None:
    assert "+keep = True" in pull.diff()
    assert sorted(file.get_data("status") for file in pull.diffstat()) == [
        "added",
        "removed",
    ]
    assert [commit.message.splitlines()[0] for commit in pull.commits] == [
        "Keep the coupon"
    ]
    pull.comment("Looks right.")
    assert [comment.raw for comment in pull.comments()] == ["Looks right."]
    pull.request_changes()
    pull.approve()


def main() -> None:
    lead, engineer, qa = (repository_as(actor) for actor in ("lead", "engineer", "qa"))
    issue = report(qa)
    number = propose(engineer, issue)
    try:
        lead.pullrequests.get(number).merge()
        raise AssertionError("it was merged without its review")
    except requests.HTTPError as refusal:
        assert "reviewer" in str(refusal)
    review(qa.pullrequests.get(number))
    lead.pullrequests.get(number).merge(close_source_branch=True)
    assert lead.pullrequests.get(number).is_merged
    assert lead.issues.get(issue).state == "resolved"
    lead.tags.create("v1", lead.branches.get("main").hash)
    assert [branch.name for branch in lead.branches.each()] == ["fix/cart", "main"]

    [other] = lead.pullrequests.each()
    other.decline()
    assert lead.pullrequests.get(other.id).is_declined


main()
