// Usage: node with-sdk.js GRAPHQL_URL
import assert from "node:assert/strict";
import process from "node:process";

import { LinearClient, LinearError } from "@linear/sdk";
import { buildClientSchema, getIntrospectionQuery, validateSchema } from "graphql";

const linear = new LinearClient({ apiUrl: process.argv[2], apiKey: "actor:engineer" });

const me = await linear.viewer;
assert.equal(me.email, "engineer@acme.local");
const [team] = (await linear.teams()).nodes;
const done = (await team.states()).nodes.find((state) => state.type === "completed");
const [bug] = (await linear.issueLabels({ filter: { name: { eq: "Bug" } } })).nodes;
const project = await (await linear.createProject({ name: "Shop", teamIds: [team.id] })).project;
const times = { startsAt: new Date("2026-01-05"), endsAt: new Date("2026-01-19") };
const cycle = await (await linear.createCycle({ teamId: team.id, ...times })).cycle;

const input = { teamId: team.id, title: "Checkout drops the coupon", labelIds: [bug.id] };
const created = await (await linear.createIssue({ ...input, projectId: project.id, cycleId: cycle.id })).issue;
assert.equal(created.identifier, "PROD-4");
assert.equal((await linear.issue("PROD-4")).id, created.id);
const found = await linear.issues({ filter: { title: { containsIgnoreCase: "coupon" } } });
assert.deepEqual(
  found.nodes.map((issue) => issue.id),
  [created.id],
);

await linear.updateIssue(created.id, { assigneeId: me.id, title: "Checkout loses the coupon" });
const updated = await (await created.update({ stateId: done.id })).issue;
assert.equal((await updated.state).name, "Done");
assert.equal((await updated.assignee).isMe, true);
assert.ok(updated.completedAt instanceof Date);
assert.equal((await updated.labels()).nodes[0].name, "Bug");
assert.equal((await me.assignedIssues()).nodes.length, 2);

await linear.createComment({ issueId: created.id, body: "Fixed." });
assert.equal((await (await updated.comments()).nodes[0].user).id, me.id);
await linear.createIssueRelation({ issueId: created.id, relatedIssueId: "PROD-1", type: "related" });
assert.equal((await (await updated.relations()).nodes[0].relatedIssue).number, 1);

const pages = await team.issues({ first: 3 });
assert.equal(pages.pageInfo.hasNextPage, true);
assert.equal((await pages.fetchNext()).nodes.length, 4);
await assert.rejects(linear.issue("PROD-99"), (error) => error instanceof LinearError && /not found/.test(error.message));

const { data } = await linear.client.rawRequest(getIntrospectionQuery());
assert.deepEqual(validateSchema(buildClientSchema(data)), []);
