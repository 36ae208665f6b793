// Added to the JavaScript scaffold, to reach what its own tools do not.

import { ToolError, callTool, context, files, http, log, store, tool, variable } from "./stagehost/index.js";

/** @param {{ place: object, tags?: string[], speed: string }} input */
async function echo({ place, tags, speed }) {
  return { place: await Promise.resolve(place), tags: tags ?? null, speed };
}

tool("read", "echo", echo, {
  description: "Returns its arguments.",
  input: {
    place: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
    tags: { type: "array", items: { type: "string" }, optional: true },
    speed: { type: "string", enum: ["slow", "fast"], default: "slow" },
  },
});

function useHost() {
  for (const key of ["a/1", "a/2", "a/3", "b/1"]) store.put(key, { key });
  store.delete("a/3");
  files.write("out/copy.txt", files.read("data/note.txt") ?? "");
  files.write("out/gone.txt", "gone");
  files.remove("out/gone.txt");
  log("warn", "a word for the operator");
  const response = http.send("POST", `${variable("EXAMPLE_API_URL")}/items/1`, { json: { city: "Köln" } });
  return {
    scan: store.scan("a/", 5, { reverse: true }),
    entries: files.entries("data"),
    isMissing: files.read("data/none.txt") === undefined && store.get("none") === undefined,
    actor: context().actor,
    contentType: response.headers["content-type"],
    token: variable("EXAMPLE_API_TOKEN"),
    ungranted: variable("PATH", "unseen"),
    random: Math.random(),
    seconds: Date.now() / 1000,
  };
}

tool("idempotent", "use-host", useHost, { description: "Uses every import." });

/** @param {{ how: string }} input */
function fail({ how }) {
  if (how === "file") return files.read("private/key");
  if (how === "call") return callTool("greet", { name: "Ada" });
  if (how === "body") throw new ToolError("Busy.", { body: { wait: 1 } });
  throw new TypeError("a bug");
}

tool("read", "fail", fail, { description: "Fails.", input: { how: { type: "string" } } });
