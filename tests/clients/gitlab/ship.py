"""usage: ship.py BASE_URL

Takes a change from an issue to its merge with python-gitlab, in the company of `gitlab_default`.
"""

import sys

import gitlab
from gitlab.v4.objects import Project

FIXED = "def total(xs):\n    return sum(xs)\n"


def project_as(actor: str) -> Project:
    client = gitlab.Gitlab(sys.argv[1], private_token=f"actor:{actor}")
    client.auth()
    return client.projects.get("acme/product")


def set_up(lead: Project) -> None:
    broken = FIXED.replace("(xs)\n", "(xs[1:])\n")
    action = {"action": "create", "file_path": "src/cart.py", "content": broken}
    lead.commits.create(
        {"branch": "main", "commit_message": "Start", "actions": [action]}
    )
    lead.only_allow_merge_if_pipeline_succeeds = True
    lead.only_allow_merge_if_all_discussions_are_resolved = True
    lead.save()
    lead.protectedbranches.create({"name": "release/*", "push_access_level": 40})
    assert lead.protectedbranches.get("release/*").name == "release/*"
    lead.labels.create({"name": "needs review", "color": "#ff0000"})
    label = lead.labels.get("needs review")
    label.new_name = "review"
    label.save()
    lead.labels.delete("review")
    assert len(lead.members_all.list()) == 4


def report(qa: Project) -> None:
    for number in range(1, 26):
        qa.issues.create({"title": f"Bug {number}", "labels": ["bug", "cart"]})
    issues = qa.issues.list(iterator=True, labels=["cart"], per_page=10)
    assert (issues.total, issues.total_pages) == (25, 3)
    assert [issue.iid for issue in issues] == list(range(25, 0, -1))
    assert len(qa.issues.list(get_all=True)) == 25
    assert len(qa.issues.list(iids=[1, 2])) == 2
    assert [found["iid"] for found in qa.search("issues", "bug 25")] == [25]
    issue = qa.issues.get(2)
    issue.notes.create({"body": "The same as #1."})
    issue.labels = []
    issue.state_event = "close"
    issue.save()
    assert (issue.state, issue.labels) == ("closed", [])


def propose(engineer: Project) -> None:
    engineer.branches.create({"branch": "fix/cart", "ref": "main"})
    file = engineer.files.get("src/cart.py", ref="fix/cart")
    file.content = FIXED
    file.save(branch="fix/cart", commit_message="Sum every item")
    scratch = {"file_path": "a/b.txt", "branch": "fix/cart", "commit_message": "Try"}
    engineer.files.create({**scratch, "content": "b"})
    engineer.files.delete("a/b.txt", branch="fix/cart", commit_message="Tidy")
    branches = {"source_branch": "fix/cart", "target_branch": "main"}
    request = engineer.mergerequests.create(
        {**branches, "title": "Sum every item", "description": "Closes #1"}
    )
    assert len(list(request.commits())) == 3
    assert [issue.iid for issue in request.closes_issues()] == [1]
    assert len(request.diffs.get(request.diffs.list()[0].id).diffs) == 1


def review_and_merge(lead: Project, director: Project) -> None:
    request = lead.mergerequests.get(1)
    thread = request.discussions.create({"body": "And an empty list?"})
    thread.notes.create({"body": "It gives 0."})
    try:
        request.merge()
    except gitlab.GitlabMRClosedError as refusal:
        assert refusal.response_code == 405
    else:
        sys.exit("It was merged with an open thread.")
    thread.resolved = True
    thread.save()
    head = request.sha
    request.approve(sha=head)
    assert request.approvals.get().approved
    director.commits.get(head).statuses.create({"state": "success"})
    assert [pipeline.status for pipeline in request.pipelines.list()] == ["success"]
    request.merge(should_remove_source_branch=True)


def release(qa: Project) -> None:
    assert qa.files.raw("src/cart.py", ref="main") == FIXED.encode()
    assert qa.files.head("src/cart.py", ref="main")["X-Gitlab-Size"] == str(len(FIXED))
    assert len(qa.repository_tree(recursive=True, get_all=True)) == 2
    assert len(qa.commits.list(get_all=True, per_page=2)) == 5
    assert [branch.name for branch in qa.branches.list()] == ["main"]
    job = qa.pipelines.create({"ref": "main"}).jobs.list()[0]
    assert qa.jobs.get(job.id).trace() == b""
    qa.releases.create({"tag_name": "v1", "ref": "main", "description": "First"})
    assert qa.tags.get("v1").release["description"] == "First"


set_up(project_as("lead"))
report(project_as("qa"))
propose(project_as("engineer"))
review_and_merge(project_as("lead"), project_as("director"))
release(project_as("qa"))
