// One run: its process as a graph, where each step stands and why, and its facts.

import { follow, read } from "./api.js";
import { reason } from "./call.js";
import { badge, code, facts, h, heading, muted, replace, section, time } from "./dom.js";
import { draw } from "./graph.js";
import { link } from "./route.js";

/** @param {Context} context */
export async function run(context) {
  const page = h("div");
  const refresh = async () => {
    const { id } = context.route;
    // The log is read first, so that nothing which comes after it is missed.
    /** @type {LogPage} */
    const log = await read(context, ["log"], { run: id, order: "desc", limit: 1000 });
    const [state, graph] = await Promise.all([read(context, ["runs", id]), read(context, ["runs", id, "graph"])]);
    replace(page, show(context, state, graph, log.entries));
    return log.head;
  };
  follow(context, { run: context.route.id }, await refresh(), refresh);
  return page;
}

/** @param {Context} context @param {Run} state @param {Graph} graph @param {Entry[]} entries */
function show({ route: { env, id } }, state, graph, entries) {
  const steps = graph.progress.flatMap((progress) => {
    const node = graph.nodes.find(
      (it) => it.name === progress.slice && !["event", "external", "all", "any"].includes(it.kind),
    );
    const refusals = entries.filter((entry) => entry.status === "refused" && entry.slice === progress.slice);
    return node ? [{ node, description: progress.description, refusals, ...standing(progress, state) }] : [];
  });
  const { picture, order } = draw(graph, steps, new Set(state.events.map((event) => event.type)));
  const value = (/** @type {Json} */ fact) =>
    fact && typeof fact === "object"
      ? h("details", {}, h("summary", {}, muted(Object.keys(fact).slice(0, 4).join(", "), "…")), code(fact))
      : String(fact);
  return [
    heading(
      id,
      badge(state.status),
      muted(state.process),
      h("a", { class: "end", href: link([env, "timeline"], { run: id }) }, "Its calls"),
    ),
    h(
      "div",
      { class: "split even" },
      h("div", { class: "sheet picture" }, picture),
      h(
        "div",
        { class: "sheet padded" },
        section(
          "Steps",
          h(
            "ul",
            { class: "steps" },
            order.map((step) => explain(env, step)),
          ),
        ),
        section(
          "Facts",
          Object.keys(state.facts).length
            ? facts(Object.entries(state.facts).map(([name, fact]) => [name, value(fact)]))
            : muted("None yet."),
        ),
        section(
          "Events",
          facts(state.events.map((event) => [event.type, muted(time(event.timestamp), ` · ${event.source}`)])),
        ),
      ),
    ),
  ];
}

/** @param {Progress} progress @param {Run} run @returns {{ state: string, note: string }} */
function standing({ slice, isDone, doneBy, barred, lacks }, { openings, status }) {
  const opening = openings.find((it) => it.slice === slice);
  if (opening?.state === "open") {
    const who = opening.claimedBy ?? (opening.role === "any" ? "anyone" : `the role ${opening.role}`);
    const [but, until] = [
      barred.length ? `, but not ${barred.join(" or ")}` : "",
      opening.deadline ? `, until ${opening.deadline}` : "",
    ];
    return { state: "open", note: `Waits for ${who}${but}${until}` };
  }
  if (opening) {
    const usual =
      opening.state === "in-doubt" ? `Waits for an operator to decide on entry ${opening.seq}` : "Its jobs are running";
    return { state: opening.state, note: opening.reason ?? usual };
  }
  if (isDone) {
    return { state: "done", note: doneBy.length ? `By ${doneBy.join(", ")}` : "By the host" };
  }
  const isOver = ["completed", "cancelled"].includes(status);
  const why = lacks.length ? `${isOver ? "Needed" : "Needs"} ${lacks.join(" and ")}` : "Its condition does not hold";
  return { state: isOver ? "not reached" : "not open", note: why };
}

/** @param {string} env @param {Step} step */
function explain(env, { node, state, note, description, refusals }) {
  const refusal = (/** @type {Entry} */ entry) =>
    h(
      "p",
      { class: "notice warn" },
      h("a", { href: link([env, "timeline"], { seq: entry.seq }) }, `${entry.actor} was refused`),
      ": ",
      reason(entry),
    );
  return h(
    "li",
    { "data-step": node.name },
    h("p", {}, h("strong", { title: description }, node.name), " ", badge(state), " ", muted(note)),
    refusals.slice(0, 3).map(refusal),
    refusals.length > 3 && muted(`And ${refusals.length - 3} earlier refusals.`),
  );
}
