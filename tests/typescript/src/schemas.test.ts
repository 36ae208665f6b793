import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { pathFrom, PATIENCE, Project, TRANSPORTS } from "./stagehost.js";

const start = { x: 1, y: -2, label: "here" };
const end = { x: 3, y: 4, label: null };
const dot = { tag: "dot", val: start };
const numbers = { a: 255, b: 2, c: 3, d: 4, e: -128, f: -2, g: -3, h: -4, i: 0.1, j: 1e300 };
const circle = { tag: "circle", val: 1.5 };

/** The pure functions of tests/guests/foreign: how the tool's name ends, its arguments, and its result. */
const CALLS: [string, Record<string, unknown>, unknown][] = [
  ["greet", { name: "Zoë" }, "Hello, Zoë"],
  ["add", { a: -7, b: 255 }, 248],
  ["divide", { a: 1, b: 4 }, 0.25],
  ["too-long-for-any-client", {}, true],
  ["reverse", { line: { start, end } }, { start: end, end: start }],
  ["pair", { p: ["a", 1] }, [1, "a"]],
  ["paint", { shape: dot, colour: "dark-green", style: ["thin"] }, [dot, "dark-green", ["thin"]]],
  ["paint", { shape: circle, colour: "red", style: [] }, [circle, "red", []]],
  ["paint", { shape: { tag: "nothing" }, colour: "red", style: [] }, [{ tag: "nothing" }, "red", []]],
  ["misc", { letter: "é", bytes: [104, 105], yes: true }, ["é", "hi", "true", null]],
  ["same", { numbers }, numbers],
  ["zeros", { count: 2 }, [0, 0]],
  ["flip", { value: { ok: 1 } }, { err: 1 }],
  ["flip", { value: { err: "no" } }, { ok: "no" }],
];
/** The rest need files, the network, variables or a clock, or return a resource. */
const NOT_PURE = /(-file|-folder|fetch|variable|config|_now|_wait|_counter)$/;

for (const transport of TRANSPORTS) {
  test(`the SDK finds that results fit their output schemas over ${transport}`, PATIENCE, async (context) => {
    const project = new Project(context);
    const component = path.join(pathFrom("STAGEHOST_TEST_GUESTS"), "guest_foreign.wasm");
    project.write("connectors/foreign.wasm", readFileSync(component));
    const client = await project.connect(transport);
    // Listing is what makes the SDK check each result. It throws on one that is missing or does not fit.
    const { tools } = await client.listTools();
    const names = tools.filter((tool) => tool.outputSchema && !NOT_PURE.test(tool.name)).map((tool) => tool.name);

    const called = new Set<string>();
    for (const [ending, args, result] of CALLS) {
      const name = names.find((it) => it.endsWith(ending));
      assert(name, `No tool with an output schema ends in ${ending}.`);
      assert.deepEqual((await client.callTool({ name, arguments: args })).structuredContent, { result });
      called.add(name);
    }
    assert.deepEqual(called, new Set(names));

    // JSON has no such numbers.
    for (const [a, result] of [[0, /^nan$/i], [1, /^inf/i]] as const) {
      const { structuredContent } = await client.callTool({ name: "divide", arguments: { a, b: 0 } });
      assert.match((structuredContent as { result: string }).result, result);
    }
    assert.equal((await client.callTool({ name: "add", arguments: { a: 1, b: 256 } })).isError, true);
    assert.equal((await client.callTool({ name: "nothing", arguments: {} })).structuredContent, undefined);
  });
}
