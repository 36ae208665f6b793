import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { test, type TestContext } from "node:test";

import { ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";

import { startModel } from "./model.js";
import { attempt, call, eventsOf, PATIENCE, Project, settled, startRun, TRANSPORTS } from "./stagehost.js";

const MMC_SAMPLE = path.join(import.meta.dirname, "../../../../shared/samples/mmc");
const Todos = z.object({ todos: z.array(z.object({ id: z.string(), workflowSessionId: z.string() })) });

function mmcProject(context: TestContext, variables?: Record<string, string>): Project {
  const project = new Project(context, variables);
  // File by file, since a copy of a read-only folder would be read-only too.
  for (const name of readdirSync(MMC_SAMPLE, { recursive: true, encoding: "utf8" })) {
    if (statSync(path.join(MMC_SAMPLE, name)).isFile()) {
      project.write(name, readFileSync(path.join(MMC_SAMPLE, name)));
    }
  }
  return project;
}

for (const transport of TRANSPORTS) {
  test(`two actors complete the refund example over ${transport}`, PATIENCE, async (context) => {
    const project = new Project(context);
    project.init();
    const assistant = await project.connect(transport, "assistant");
    const supervisor = await project.connect(transport, "supervisor");
    assert((await assistant.listTools()).tools.some((tool) => tool.name === "complete-slice"));
    const prompt = (await assistant.listPrompts()).prompts.find(({ name }) => name.endsWith("request"));
    assert(prompt);
    assert.match(JSON.stringify(await assistant.getPrompt({ name: prompt.name })), /which order/);

    const sessionId = await startRun(assistant);
    const facts = { "order-id": "A-1002", amount: "$1,000", reason: "Arrived broken" };
    await call(assistant, "complete-slice", { sessionId, sliceId: "request", facts });
    assert.deepEqual((await settled(supervisor, sessionId)).open, ["approve"]);

    const approve = { sessionId, sliceId: "approve", facts: { verdict: "approve" } };
    const notify = { sessionId, sliceId: "notify", facts: { message: "It is on its way." } };
    assert((await attempt(assistant, "complete-slice", notify)).isError);
    assert((await attempt(assistant, "complete-slice", approve)).isError);
    await call(supervisor, "complete-slice", approve);
    assert.deepEqual((await settled(assistant, sessionId)).open, ["notify"]);
    await call(assistant, "complete-slice", notify);

    assert.equal((await settled(assistant, sessionId)).status, "completed");
    const refunds: unknown = JSON.parse(readFileSync(path.join(project.root, "data/refunds.json"), "utf8"));
    assert.deepEqual(refunds, [{ order: "A-1002", amount: 1000, reason: "Arrived broken" }]);
  });

  test(`mmc-mcp's discount process completes over ${transport}`, PATIENCE, async (context) => {
    const client = await mmcProject(context).connect(transport);
    await call(client, "register-agent", { username: "alice" });
    assert((await client.listTools()).tools.some((tool) => tool.name.includes("request-discount")));

    for (const [customer, discount] of Object.entries({ "user-1": 20, "user-2": 10, "user-3": 0 })) {
      const sessionId = await startRun(client);
      const sliceId = "process-tiered-customer-discount--slice-1-request-discount";
      const facts = { "customer-id": customer, "order-value": "100" };
      await call(client, "complete-slice", { sessionId, sliceId, facts });
      const run = await settled(client, sessionId);
      assert.deepEqual([run.status, Number(run.facts["discount-percentage"])], ["completed", discount]);
      assert.equal((await eventsOf(client, sessionId)).at(-1), "discount-calculated");
    }
  });

  test(`mmc-mcp's physiotherapy process completes over ${transport}`, PATIENCE, async (context) => {
    // The member joined 11 days before the treatment, and gives an exception that the policy lists.
    const holds = (question: string) =>
      question.includes("Join Date")
        ? !question.includes("60 or more days")
        : question.includes("Hospital Recovery after") && /matches (and verifies|a valid exception)/.test(question);
    const client = await mmcProject(context, await startModel(context, holds)).connect(transport, "alice");
    const sessionId = await startRun(client);
    const complete = (slice: string, facts: object) => {
      const sliceId = `manual-physiotherapy-eligibility-verification--${slice}`;
      return call(client, "complete-slice", { sessionId, sliceId, facts });
    };

    const claim = { "claim-id": "CLM-7", "member-id": "user-1", "service-date": "2026-04-01" };
    await complete("slice-1-receive-member-claim", claim);
    assert.equal((await settled(client, sessionId)).status, "waiting");
    const todo = Todos.parse(await call(client, "list-todos")).todos.find((it) => it.workflowSessionId === sessionId);
    assert(todo);
    await call(client, "claim-todo", { todoId: todo.id });
    const exception = { "member-provided-exception": "Hospital Recovery after a fall" };
    await complete("slice-3-query-exception-circumstances", exception);

    const { status, facts } = await settled(client, sessionId);
    assert.deepEqual([status, facts["eligibility-status"]], ["completed", "Eligible"]);
    assert.match(String(facts["decision-reason"]), /exception valid/);
    assert.equal((await eventsOf(client, sessionId)).at(-1), "eligibility-decision-made");
  });

  test(`a client over ${transport} outlives a huge message and hears of a new skill`, PATIENCE, async (context) => {
    const project = new Project(context);
    const client = await project.connect(transport);
    await assert.rejects(attempt(client, "get-run", { sessionId: "x".repeat(17 << 20) }), /16 MiB/);

    const heard = new Promise((resolve) => {
      client.setNotificationHandler(ToolListChangedNotificationSchema, resolve);
    });
    project.write("skills/welcome/greet/SKILL.md", "---\nrole: any\nthen: greeted\n---\nSay hello.\n");
    await heard;
    assert((await client.listTools()).tools.some((tool) => tool.name.endsWith("greet")));
  });
}
