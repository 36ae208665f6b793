// The connector's tools. An effect is "read", "write", or "idempotent" if doing it twice is the same as once.

import { ToolError, http, store, tool, variable } from "./stagehost/index.js";

/** @param {{ name: string }} input */
export function greet({ name }) {
  if (!name.trim()) throw new ToolError("The argument `name` is blank. Say who to greet.");
  return { greeting: `Hello, ${name.trim()}!` };
}

tool("read", "greet", greet, {
  description: "Greets someone by name.",
  input: { name: { type: "string", description: "Who to greet." } },
});

/** @param {{ page: string }} input */
export function countVisit({ page }) {
  // Each call starts from a fresh instance, so what must last goes in the store.
  const visits = Number(store.get(`visits/${page}`) ?? 0) + 1;
  store.put(`visits/${page}`, visits);
  return { visits };
}

tool("write", "count-visit", countVisit, {
  description: "Counts a visit to a page and returns the total.",
  input: { page: { type: "string", description: "The page that was visited." } },
});

/** @param {{ number: number }} input */
export function getItem({ number }) {
  const headers = { authorization: `Bearer ${variable("EXAMPLE_API_TOKEN")}` };
  const response = http.send("GET", `${variable("EXAMPLE_API_URL")}/items/${number}`, { headers });
  if (!response.isSuccess) {
    throw new ToolError(`The example API answered ${response.status}.`, { retryable: response.isTransient });
  }
  return response.json();
}

tool("read", "get-item", getItem, {
  description: "Fetches an item from the example API.",
  input: { number: { type: "integer", description: "The item's number." } },
});
