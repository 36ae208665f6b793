// The runs of an environment, and its calls in doubt.

import { read } from "./api.js";
import { badge, empty, field, filters, h, heading, more, row, select, table, time } from "./dom.js";
import { here, link } from "./route.js";

const STATUSES = ["waiting", "running", "failed", "completed", "cancelled"];

/** @param {Context} context */
export async function runs(context) {
  const { env, query } = context.route;
  const list = table(["Run", "Process", "Status", "Open steps", "Started"]);
  const load = async () => {
    /** @type {{ runs: Run[], total: number, inDoubt: { seq: number, tool: string, why: string }[] }} */
    const page = await read(context, ["runs"], { status: query.status, skip: list.tBodies[0].rows.length });
    for (const { sessionId, process, status, open, startedAt } of page.runs) {
      const name = h("a", { class: "whole", href: link([env, "runs", sessionId]) }, sessionId);
      list.tBodies[0].append(row(name, process, badge(status), open.join(", "), time(startedAt)));
    }
    return { ...page, hasMore: list.tBodies[0].rows.length < page.total };
  };
  const { total, inDoubt, hasMore } = await load();
  const none = query.status
    ? empty(`No run is ${query.status}`, h("a", { href: link([env, "runs"]) }, "Show them all"))
    : empty(
        "No runs yet",
        "A run starts when an actor completes the first step of a process.",
        `stagehost call start-workflow --env ${env}`,
      );
  return [
    heading("Runs", filters(here, field("Status", select("status", query.status, [["", "Any"], ...STATUSES])))),
    inDoubt.map(({ seq, tool, why }) =>
      h(
        "p",
        { class: "notice warn" },
        h("a", { href: link([env, "timeline"], { seq }) }, tool),
        ` is in doubt: ${why}. An operator decides.`,
      ),
    ),
    h(
      "div",
      { class: "sheet" },
      total ? list : none,
      hasMore && more("Show older runs", async () => (await load()).hasMore),
    ),
  ];
}
