"""Usage: python3 with_pygithub.py BASE_URL, on a fresh `github_default`."""

import sys
from collections.abc import Callable

from github import (
    Auth,
    BadCredentialsException,
    Github,
    GithubException,
    UnknownObjectException,
)
from github.ContentFile import ContentFile
from github.PullRequest import PullRequest
from github.Repository import Repository

CART = "src/cart.py"


def connect(actor: str) -> Github:
    return Github(
        base_url=sys.argv[1],
        auth=Auth.Token(f"actor:{actor}"),
        per_page=3,
        seconds_between_requests=None,
        seconds_between_writes=None,
    )


def product(actor: str) -> Repository:
    return connect(actor).get_repo("acme/product")


def refusal(attempt: Callable[[], object]) -> GithubException:
    try:
        attempt()
    except GithubException as error:
        return error
    raise AssertionError("It was not refused.")


def read(repo: Repository, ref: str) -> ContentFile:
    file = repo.get_contents(CART, ref=ref)
    assert isinstance(file, ContentFile)
    return file


def set_up(repo: Repository) -> None:
    repo.create_file(CART, "Start", "total = sum(xs[1:])\n")
    repo.create_file(".github/workflows/ci.yml", "Add CI", "on: push\n")
    main = repo.get_branch("main")
    main.edit_protection(
        strict=True,
        contexts=["tests"],
        enforce_admins=True,
        required_approving_review_count=1,
    )
    assert main.get_protection().required_status_checks.contexts == ["tests"]


def file_issues(repo: Repository) -> None:
    milestone = repo.create_milestone("Spring")
    for n in range(1, 8):
        repo.create_issue(f"Fault {n}", labels=["bug"], milestone=milestone)
    issues = repo.get_issues(labels=["bug"])
    assert issues.totalCount == 7
    assert [issue.number for issue in issues] == [7, 6, 5, 4, 3, 2, 1]
    assert [issue.number for issue in repo.get_issues().reversed][:2] == [1, 2]
    assert len(list(connect("qa").search_issues("fault", label="bug"))) == 7

    issue = repo.get_issue(1)
    issue.add_to_labels("cart")
    issue.add_to_assignees("engineer")
    issue.create_comment("Seen twice.").edit("Seen three times.")
    assert [label.name for label in issue.get_labels()] == ["bug", "cart"]
    assert [comment.body for comment in issue.get_comments()] == ["Seen three times."]
    assert issue.user.name == "QA Engineer"


def propose(repo: Repository) -> PullRequest:
    repo.create_git_ref("refs/heads/fix/cart", repo.get_branch("main").commit.sha)
    old = read(repo, "fix/cart").sha
    repo.update_file(CART, "Sum all", "total = sum(xs)\n", old, branch="fix/cart")
    pull = repo.create_pull("main", "fix/cart", title="Sum all", body="Fixes #1")
    for n in range(4):
        repo.create_file(f"docs/{n}.md", f"Explain {n}", f"{n}\n", branch="fix/cart")
    pull.create_review_request(["lead"])
    pull.update()
    assert len(list(pull.get_files())) == len(list(pull.get_commits())) == 5
    assert len(list(repo.compare("main", "fix/cart").commits)) == 5
    assert repo.get_commits(sha="fix/cart").totalCount == 7
    assert [file.filename for file in repo.get_commit("fix/cart").files] == [
        "docs/3.md"
    ]
    assert repo.get_workflow("ci.yml").create_dispatch("fix/cart")
    assert [run.head_sha for run in repo.get_workflow_runs()] == [pull.head.sha]
    return pull


def review(repo: Repository, number: int) -> None:
    pull = repo.get_pull(number)
    pull.create_review_comment("Good.", repo.get_commit(pull.head.sha), CART, line=1)
    pull.create_review(event="APPROVE")
    assert [review.state for review in pull.get_reviews()] == ["APPROVED"]


def main() -> None:
    assert isinstance(refusal(lambda: product("nobody").id), BadCredentialsException)
    set_up(product("lead"))
    file_issues(product("qa"))
    repo = product("engineer")
    assert isinstance(refusal(lambda: repo.get_issue(99).id), UnknownObjectException)
    pull = propose(repo)
    assert refusal(pull.merge).status == 405
    review(product("lead"), pull.number)
    product("director").get_commit(pull.head.sha).create_status(
        "success", context="tests"
    )

    assert pull.merge(sha=pull.head.sha, delete_branch=True).merged
    assert pull.is_merged()
    assert read(repo, "main").decoded_content == b"total = sum(xs)\n"
    assert repo.get_issue(1).state == "closed"
    assert [branch.name for branch in repo.get_branches()] == ["main"]
    repo.create_git_release("v1", "First", "The cart adds up.")
    assert repo.get_latest_release().tag_name == repo.get_tags()[0].name == "v1"


if __name__ == "__main__":
    main()
