// What serves an environment's tools, and what each may do.

import { read } from "./api.js";
import { badge, facts, h, heading, muted } from "./dom.js";

/** @param {Context} context */
export async function connectors(context) {
  /** @type {{ connectors: Connector[] }} */
  const { connectors: all } = await read(context, ["connectors"]);
  /** @type {[string, (connector: Connector) => boolean][]} */
  const groups = [
    ["This project's", (it) => it.origin !== "built-in" && it.kind !== "replica"],
    ["Services", (it) => it.kind === "replica"],
    ["Built in", (it) => it.origin === "built-in" && it.kind !== "replica"],
  ];
  const shown = groups.map(
    ([title, isIn]) =>
      all.some(isIn) && [h("h2", {}, title), h("div", { class: "cards wide" }, all.filter(isIn).map(card))],
  );
  return [heading("Connectors", muted("A component has nothing that is not granted here.")), shown];
}

/** @param {Connector} connector */
function card({ name, kind, digest, server, grants, tools }) {
  return h(
    "article",
    { class: "card", "data-connector": name },
    h("h3", { title: digest ?? undefined }, name, " ", badge(server ? "server" : kind, "")),
    grants
      ? granted(grants)
      : [h("p", { class: "notice warn" }, "It runs outside the sandbox."), h("code", {}, server)],
    h(
      "details",
      {},
      h("summary", {}, muted(tools.length === 1 ? "1 tool" : `${tools.length} tools`)),
      h("p", {}, list(tools)),
    ),
  );
}

/** @param {Json} grants */
function granted({ http, files, variables, secrets, tools, programs, limits }) {
  const secret = (/** @type {[string, Json]} */ [name, { hosts, expose }]) =>
    `${name}${expose ? ", exposed" : ""}${hosts.length ? ` to ${hosts.join(", ")}` : ""}`;
  return facts([
    ["Reaches", list(http.allow) ?? muted("No host")],
    ["Never reaches", list(http.deny)],
    ["Stands in for", list(http.serves)],
    ["Reads", list(files.read)],
    ["Writes", list(files.write)],
    ["Never opens", list(files.deny)],
    ["Secrets", list(Object.entries(secrets).map(secret))],
    ["Variables", list(Object.keys(variables))],
    ["Calls", list([...tools.call, ...(tools["as-caller"] ?? [])])],
    ["Runs", list(programs?.run)],
    ["Limits", `${limits.memory}, ${limits.time} a call`],
  ]);
}

/** @param {unknown[] | undefined} items */
function list(items) {
  return items?.length
    ? h(
        "span",
        { class: "badges" },
        items.map((it) => h("code", {}, Array.isArray(it) ? it.join(" ") : String(it))),
      )
    : undefined;
}
