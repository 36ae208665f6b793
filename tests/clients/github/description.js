// Checks replies against GitHub's OpenAPI description, and keeps track of the routes that have been checked.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";

import Ajv from "ajv";
import addFormats from "ajv-formats";

const file = new URL("generated/api.github.com.json", import.meta.resolve("@octokit/openapi"));

// OpenAPI allows `nullable` beside `enum` or `oneOf`, where JSON Schema would still refuse null.
const spec = JSON.parse(readFileSync(file, "utf8"), (key, value) => {
  if (["example", "examples", "discriminator"].includes(key)) return undefined;
  if (value?.nullable !== true) return value;
  delete value.nullable;
  return { anyOf: [{ type: "null" }, value] };
});
const ajv = addFormats(new Ajv({ strict: false, allErrors: true, logger: false, validateSchema: false }));
ajv.addSchema({ components: { schemas: spec.components.schemas } }, "spec");

const shape = (method, path) => `${method.toUpperCase()} ${path.replaceAll(/\{[^}]*\}/g, "{}")}`;
const operations = new Map(
  Object.entries(spec.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => [shape(method, path), operation]),
  ),
);
const checked = new Set();
export const faults = [];

export function check({ method, url }, { status, data, headers }) {
  const route = shape(method, url);
  const operation = operations.get(route);
  // The paging plug-in sends finished URLs.
  if (!operation) return;
  let response = operation.responses[status];
  if (!response) return void faults.push(`${route} is not described as answering ${status}`);
  if (response.$ref) response = spec.components.responses[response.$ref.split("/").at(-1)];
  const schema = response.content?.["application/json"]?.schema;
  if (schema && headers["content-type"].startsWith("application/json")) {
    const validate = ajv.compile(JSON.parse(JSON.stringify(schema).replaceAll('"#/components', '"spec#/components')));
    if (!validate(data)) faults.push(`${route}: ${ajv.errorsText(validate.errors)}`);
  }
  if (status < 300) checked.add(route);
}

// The routes in the replica's source that GitHub describes and that no successful reply has come from.
export function unchecked() {
  const source = new URL("../../../replicas/github/src/", import.meta.url);
  const routes = readdirSync(source, { recursive: true })
    .filter((name) => name.endsWith(".rs"))
    .flatMap((name) => [...readFileSync(new URL(name, source), "utf8").matchAll(/Route::(\w+)\(\s*"\w+",\s*"(.*?)"/g)])
    .map(([, method, path]) => shape(method, path));
  assert(routes.length > 100);
  return routes.filter((route) => operations.has(route) && !checked.has(route));
}
