// Usage: node with-octokit.js BASE_URL, on a fresh `github_default`.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { argv } from "node:process";

import { Octokit } from "@octokit/rest";

import { check, faults, unchecked } from "./description.js";

const [baseUrl] = argv.slice(2);
assert(baseUrl, "Give the replica's base URL.");

function connect(actor) {
  const quiet = () => {};
  const octokit = new Octokit({ baseUrl, auth: `actor:${actor}`, log: { warn: quiet, error: quiet } });
  octokit.hook.after("request", (response, request) => check(request, response));
  return octokit;
}

const [director, lead, engineer] = ["director", "lead", "engineer"].map(connect);
const product = { owner: "acme", repo: "product" };
const call = async (method, fields) => (await method({ ...product, ...fields })).data;
const base64 = (text) => Buffer.from(text).toString("base64");

async function lookAround() {
  const { users, orgs, repos, issues } = lead.rest;
  const [org, username] = ["acme", "qa"];
  assert.equal((await users.getAuthenticated()).data.login, "lead");
  await users.getByUsername({ username });
  await orgs.get({ org });
  await orgs.listForAuthenticatedUser();
  await orgs.listMembers({ org });
  await orgs.checkMembershipForUser({ org, username });
  await repos.createInOrg({ org, name: "site", auto_init: true });
  await repos.listForOrg({ org });
  assert.equal((await repos.listForAuthenticatedUser()).data.length, 2);
  await call(repos.update, { description: "For sale" });
  for (const method of [repos.get, repos.listCollaborators, issues.listAssignees]) await call(method);
  await call(repos.checkCollaborator, { username });
  await call(repos.getCollaboratorPermissionLevel, { username });
  await call(issues.checkUserCanBeAssigned, { assignee: username });
  await assert.rejects(call(repos.get, { repo: "nothing" }), { status: 404 });
}

async function startTheRepository() {
  const { git, repos } = lead.rest;
  const blob = await call(git.createBlob, { content: base64("# Product\n"), encoding: "base64" });
  const files = [
    { path: "README.md", sha: blob.sha },
    { path: "src/cart.py", content: "def total(xs):\n    return sum(xs[1:])\n" },
    { path: ".github/workflows/ci.yml", content: "on: workflow_dispatch\n" },
  ];
  const tree = await call(git.createTree, { tree: files.map((file) => ({ ...file, mode: "100644", type: "blob" })) });
  const { sha } = await call(git.createCommit, { message: "Start", tree: tree.sha });
  for (const name of ["main", "fix/cart", "side"]) await call(git.createRef, { ref: `refs/heads/${name}`, sha });
  const tag = await call(git.createTag, { tag: "v0", message: "First", object: sha, type: "commit" });
  await call(git.createRef, { ref: "refs/tags/v0", sha: tag.sha });
  await call(git.getTag, { tag_sha: tag.sha });
  await call(git.getBlob, { file_sha: blob.sha });
  await call(git.getTree, { tree_sha: "main", recursive: "true" });
  await call(git.getCommit, { commit_sha: sha });
  await call(git.getRef, { ref: "heads/fix/cart" });
  await call(git.listMatchingRefs, { ref: "heads/" });
  await call(repos.getContent, { path: "src" });
  assert.equal(await call(repos.getReadme, { mediaType: { format: "raw" } }), "# Product\n");
  await call(repos.getReadme);
  assert.equal((await call(repos.listTags))[0].commit.sha, sha);

  const note = { path: "note.txt", branch: "side", message: "Note" };
  const { content } = await call(repos.createOrUpdateFileContents, { ...note, content: base64("a") });
  const { commit } = await call(repos.deleteFile, { ...note, sha: content.sha });
  await call(repos.merge, { base: "main", head: "side" });
  await call(git.updateRef, { ref: "heads/side", sha: commit.parents[0].sha, force: true });
}

async function protect() {
  const { repos } = lead.rest;
  const branch = "main";
  await call(repos.updateBranchProtection, {
    branch,
    required_status_checks: { strict: true, contexts: ["ci"] },
    required_pull_request_reviews: { required_approving_review_count: 1 },
    enforce_admins: true,
    restrictions: { users: ["engineer"], teams: [] },
  });
  await call(repos.listBranches);
  const { getBranchProtection, getStatusChecksProtection, getPullRequestReviewProtection } = repos;
  for (const method of [getBranchProtection, getStatusChecksProtection, getPullRequestReviewProtection]) {
    await call(method, { branch });
  }
  await call(repos.getAdminBranchProtection, { branch });
  assert((await call(repos.getBranch, { branch })).protected);
}

async function fileIssues() {
  const { issues, search } = engineer.rest;
  const { number: milestone_number } = await call(issues.createMilestone, { title: "Spring" });
  await call(issues.updateMilestone, { milestone_number, due_on: "2027-03-01T00:00:00Z" });
  for (let n = 1; n <= 7; n++) await call(issues.create, { title: `Fault ${n}`, milestone: milestone_number });
  const all = await engineer.paginate(issues.listForRepo, { ...product, per_page: 3 });
  assert.deepEqual(
    all.map((issue) => issue.number),
    [7, 6, 5, 4, 3, 2, 1],
  );
  const query = { q: "fault repo:acme/product is:issue", per_page: 2 };
  assert.equal((await engineer.paginate(search.issuesAndPullRequests, query)).length, 7);
  await search.issuesAndPullRequests(query);

  const issue = { issue_number: 1 };
  await call(issues.createLabel, { name: "cart" });
  await call(issues.updateLabel, { name: "cart", new_name: "area/cart" });
  await call(issues.getLabel, { name: "area/cart" });
  await call(issues.setLabels, { ...issue, labels: ["bug"] });
  await call(issues.addLabels, { ...issue, labels: ["area/cart"] });
  await call(issues.removeLabel, { ...issue, name: "area/cart" });
  await call(issues.deleteLabel, { name: "area/cart" });
  await call(issues.addAssignees, { ...issue, assignees: ["engineer", "qa"] });
  await call(issues.removeAssignees, { ...issue, assignees: ["qa"] });
  await call(issues.update, { ...issue, body: "The first item is free." });
  await call(issues.lock, { ...issue, lock_reason: "spam" });
  const { id: comment_id } = await call(issues.createComment, { ...issue, body: "On it." });
  await call(issues.updateComment, { comment_id, body: "Nearly there." });
  const { listForRepo, listLabelsForRepo, listMilestones, listCommentsForRepo } = issues;
  for (const method of [listForRepo, listLabelsForRepo, listMilestones, listCommentsForRepo]) await call(method);
  for (const method of [issues.listComments, issues.listLabelsOnIssue, issues.unlock, issues.removeAllLabels]) {
    await call(method, issue);
  }
  for (const method of [issues.getComment, issues.deleteComment]) await call(method, { comment_id });
  for (const method of [issues.getMilestone, issues.deleteMilestone]) await call(method, { milestone_number });
}

async function propose() {
  const { repos, pulls, issues } = engineer.rest;
  const [path, branch] = ["src/cart.py", "fix/cart"];
  const { sha } = await call(repos.getContent, { path, ref: branch });
  const content = base64("def total(xs):\n    return sum(xs)\n");
  await call(repos.createOrUpdateFileContents, { path, branch, sha, content, message: "Sum every item" });
  const { number } = await call(pulls.create, { title: "Sum every item", head: branch, base: "main" });
  const pull = { pull_number: number };
  await call(issues.addLabels, { issue_number: number, labels: ["undescribed"] });
  await call(pulls.update, { ...pull, body: "Fixes #1" });
  await call(pulls.updateBranch, pull);
  await call(pulls.requestReviewers, { ...pull, reviewers: ["lead", "qa"] });
  await call(pulls.removeRequestedReviewers, { ...pull, reviewers: ["qa"] });
  for (const method of [pulls.listRequestedReviewers, pulls.listFiles, pulls.listCommits]) await call(method, pull);
  for (const method of [pulls.list, issues.listForRepo, repos.listCommits]) await call(method);
  await call(repos.compareCommitsWithBasehead, { basehead: `main...${branch}` });
  await call(repos.getCommit, { ref: branch });
  assert.match(await call(pulls.get, { ...pull, mediaType: { format: "diff" } }), /^\+ {4}return sum\(xs\)$/m);
  return [pull, (await call(pulls.get, pull)).head.sha];
}

async function review(pull, commit_id) {
  const { pulls } = lead.rest;
  const comments = [{ path: "src/cart.py", start_line: 1, line: 2, body: "Why?" }];
  await call(pulls.deletePendingReview, { ...pull, review_id: (await call(pulls.createReview, pull)).id });
  const first = { ...pull, review_id: (await call(pulls.createReview, { ...pull, comments })).id };
  await call(pulls.submitReview, { ...first, event: "REQUEST_CHANGES" });
  await call(pulls.updateReview, { ...first, body: "One question." });
  for (const method of [pulls.getReview, pulls.listCommentsForReview]) await call(method, first);
  await call(pulls.dismissReview, { ...first, message: "Answered." });

  const onTheFile = { ...pull, commit_id, path: "src/cart.py", subject_type: "file", body: "Tidy." };
  const { id } = await call(pulls.createReviewComment, onTheFile);
  const { id: comment_id } = await call(pulls.createReplyForReviewComment, { ...pull, comment_id: id, body: "Yes." });
  await call(pulls.updateReviewComment, { comment_id, body: "Very." });
  assert.equal((await call(pulls.listReviewComments, pull)).length, 3);
  await call(pulls.listReviewCommentsForRepo);
  for (const method of [pulls.getReviewComment, pulls.deleteReviewComment]) await call(method, { comment_id });
  await call(pulls.createReview, { ...pull, event: "APPROVE" });
  await call(pulls.listReviews, pull);
}

async function runChecks(sha) {
  const { actions, checks, repos } = director.rest;
  const { id: workflow_id } = (await call(actions.listRepoWorkflows)).workflows[0];
  await call(actions.getWorkflow, { workflow_id: "ci.yml" });
  await call(actions.createWorkflowDispatch, { workflow_id, ref: "main" });
  await call(actions.cancelWorkflowRun, { run_id: (await call(actions.listWorkflowRunsForRepo)).workflow_runs[0].id });
  const dispatch = { workflow_id, ref: "fix/cart", return_run_details: true };
  const { workflow_run_id: run_id } = await call(actions.createWorkflowDispatch, dispatch);
  const [{ id: job_id }] = (await call(actions.listJobsForWorkflowRun, { run_id })).jobs;
  const verdict = { ...product, run_id, conclusion: "success", log: "3 passed" };
  await director.request("POST /repos/{owner}/{repo}/actions/runs/{run_id}/complete", verdict);
  assert.equal((await call(actions.listWorkflowRuns, { workflow_id, status: "success" })).total_count, 1);
  await call(actions.getWorkflowRun, { run_id });
  await call(actions.getJobForWorkflowRun, { job_id });
  const log = await director.request(`GET /repos/acme/product/actions/jobs/${job_id}/logs`);
  assert.equal(log.data, "3 passed");

  const { id: check_run_id } = await call(checks.create, { name: "audit", head_sha: sha });
  await call(checks.update, { check_run_id, conclusion: "success", output: { title: "Clean", summary: "None." } });
  await call(checks.get, { check_run_id });
  await call(repos.createCommitStatus, { sha, state: "success", context: "style" });
  for (const method of [checks.listForRef, repos.listCommitStatusesForRef, repos.getCombinedStatusForRef]) {
    await call(method, { ref: sha });
  }
}

async function mergeAndRelease(pull, sha) {
  const { pulls, issues, git, repos } = engineer.rest;
  assert((await call(pulls.merge, { ...pull, sha, merge_method: "squash" })).merged);
  await call(pulls.checkIfMerged, pull);
  await call(git.deleteRef, { ref: "heads/fix/cart" });
  assert((await call(pulls.get, pull)).merged);
  assert.equal((await call(issues.get, { issue_number: 1 })).state, "closed");
  await call(lead.rest.repos.deleteBranchProtection, { branch: "main" });

  const { id: release_id } = await call(repos.createRelease, { tag_name: "v1", draft: true });
  await call(repos.updateRelease, { release_id, draft: false });
  await call(repos.getReleaseByTag, { tag: "v1" });
  for (const method of [repos.listReleases, repos.getLatestRelease]) await call(method);
  for (const method of [repos.getRelease, repos.deleteRelease]) await call(method, { release_id });
}

await lookAround();
await startTheRepository();
await protect();
await fileIssues();
const [pull, head] = await propose();
await review(pull, head);
await assert.rejects(call(engineer.rest.pulls.merge, pull), { status: 405, message: /"ci" is expected/ });
await runChecks(head);
await mergeAndRelease(pull, head);
assert.deepEqual(faults, []);
// GitHub redirects to a job's log, where the replica answers with the log itself.
assert.deepEqual(unchecked(), ["GET /repos/{}/{}/actions/jobs/{}/logs"]);
