import assert from "node:assert/strict";
import { test } from "node:test";

import { store } from "./stagehost/index.js";
import { countVisit, greet } from "./tools.js";

test("greets by name", () => {
  assert.deepEqual(greet({ name: " Ada " }), { greeting: "Hello, Ada!" });
});

test("a blank name is refused", () => {
  assert.throws(() => greet({ name: " " }), /blank/);
});

test("a visit adds to the stored total", ({ mock }) => {
  mock.method(store, "get", () => 2);
  const put = mock.method(store, "put", () => {});
  assert.deepEqual(countVisit({ page: "home" }), { visits: 3 });
  assert.deepEqual(put.mock.calls[0]?.arguments, ["visits/home", 3]);
});
