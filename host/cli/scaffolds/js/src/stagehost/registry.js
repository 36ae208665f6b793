// The tools that have been declared, listed and called as stagehost.wit describes.

import { ToolError } from "./errors.js";

const EFFECTS = /** @type {const} */ (["read", "write", "idempotent"]);

/** @typedef {{ optional?: boolean, default?: unknown, [keyword: string]: unknown }} Input A JSON Schema. */

/** @type {Map<string, { declared: object, input: Record<string, Input>, run: (input: never) => unknown }>} */
const tools = new Map();

/**
 * Declares a function, which may be async, as a tool. An input is required unless it is `optional` or has a `default`.
 *
 * @param {(typeof EFFECTS)[number]} effect
 * @param {string} name
 * @param {(input: never) => unknown} run
 * @param {{ description: string, input?: Record<string, Input> }} about
 */
export function tool(effect, name, run, { description, input = {} }) {
  if (!EFFECTS.includes(effect)) throw new TypeError(`The effect of ${name} must be one of ${EFFECTS.join(", ")}.`);
  if (tools.has(name)) throw new TypeError(`Two tools are called ${name}. Rename one.`);
  const inputs = Object.entries(input);
  const inputSchema = {
    type: "object",
    properties: Object.fromEntries(inputs.map(([key, schema]) => [key, { ...schema, optional: undefined }])),
    required: inputs.filter(([, schema]) => !schema.optional && !("default" in schema)).map(([key]) => key),
  };
  tools.set(name, { declared: { name, description, inputSchema, effect }, input, run });
}

/** @param {string} kind */
export function listing(kind) {
  return JSON.stringify({ version: 1, kind, tools: [...tools.values()].map(({ declared }) => declared) });
}

/**
 * The tool's result as JSON. The host has checked the arguments against the schema.
 *
 * @param {string} name
 * @param {string} json
 */
export async function call(name, json) {
  try {
    const found = tools.get(name);
    if (!found) throw new ToolError(`This component has no tool \`${name}\`.`);
    const given = JSON.parse(json);
    const input = Object.entries(found.input).map(([key, schema]) => [key, given[key] ?? schema.default]);
    return JSON.stringify(await found.run(/** @type {never} */ (Object.fromEntries(input)))) ?? "null";
  } catch (error) {
    const { message, retryable, body } = error instanceof ToolError ? error : new ToolError(String(error));
    // The bindings hand a thrown error's `payload` to the host.
    throw Object.assign(new Error(message), { payload: JSON.stringify({ message, retryable, body }) });
  }
}
