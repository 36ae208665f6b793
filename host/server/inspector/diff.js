// The difference between two snapshots or environments, or two points of this journal.

import { get, read } from "./api.js";
import { changes } from "./changes.js";
import { empty, failure, field, filters, h, heading, select } from "./dom.js";
import { link } from "./route.js";

/** @param {Context} context */
export async function diff(context) {
  const { route, signal, environment } = context;
  const { from = "", to = route.env, after = "", upTo = "" } = route.query;
  /** @type {{ environments: Environment[] }} */
  const { environments } = await get(["environments"], {}, signal);
  const names = environments.map((it) => it.name);
  const address = (/** @type {Record<string, string>} */ values) => link([route.env, "diff"], values);
  const seq = (/** @type {string} */ name, /** @type {string} */ value, /** @type {string} */ placeholder) =>
    h("input", { name, value, placeholder, type: "number", min: 0 });
  const choices = h(
    "div",
    { class: "choices" },
    filters(
      address,
      field("From", select("from", from, [["", "Choose…"], ...names])),
      field("To", select("to", to, names)),
    ),
    h("span", { class: "muted" }, "or"),
    filters(
      address,
      field("After entry", seq("after", after, "1")),
      field("Up to entry", seq("upTo", upTo, String(environment.seq))),
    ),
  );
  const same = () => empty("No difference", "Both have the same records, refs, files and runs.");
  const advice = "Choose a snapshot, or two entries of this environment's journal. To take a snapshot:";
  const asked = after
    ? read(context, ["changes"], { from: after, to: upTo })
    : from && get(["environments", from, "diff"], { to }, signal);
  const found = asked
    ? await asked.then((difference) => changes(difference) ?? same(), failure)
    : empty("Compare two states", advice, `stagehost env snapshot ${route.env} before`);
  return [heading("Diff", choices), h("div", { class: "sheet padded" }, found)];
}
