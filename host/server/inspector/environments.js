// The first page: every environment and snapshot.

import { get } from "./api.js";
import { badge, empty, field, filters, h, heading, muted, row, select, table } from "./dom.js";
import { current, link } from "./route.js";

/** @param {AbortSignal} signal */
export async function environments(signal) {
  /** @type {[{ environments: Environment[] }, { kind: string }]} */
  const [{ environments: all }, me] = await Promise.all([get(["environments"], {}, signal), get(["me"], {}, signal)]);
  const [live, snapshots] = ["environment", "snapshot"].map((kind) => all.filter((it) => it.kind === kind));
  const compare = (/** @type {Environment} */ { name, origin }) => {
    const source = live.find((it) => it.name === origin?.split("@")[0]) ?? live[0];
    return source && h("a", { href: link([source.name, "diff"], { from: name }) }, `Compare with ${source.name}`);
  };
  const snapshotRows = snapshots.map((it) =>
    row(h("strong", {}, it.name), it.origin, it.services.join(", "), compare(it)),
  );
  return [
    heading("Environments", me.kind === "operator" && (await tenantChoice(signal))),
    live.length
      ? h("div", { class: "cards" }, live.map(card))
      : empty(
          "No environments yet",
          "Make one with replicas:",
          "stagehost env create trial --template software_company_default",
        ),
    snapshots.length > 0 && [
      h("h2", {}, "Snapshots"),
      h("div", { class: "sheet" }, table(["Name", "Of", "Services", ""], snapshotRows)),
    ],
  ];
}

/** @param {AbortSignal} signal */
async function tenantChoice(signal) {
  /** @type {{ tenants: { name: string }[] }} */
  const { tenants } = await get(["tenants"], {}, signal);
  const choice = select("tenant", current().query.tenant, [
    ["", "The server's own project"],
    ...tenants.map((it) => it.name),
  ]);
  return filters((values) => link([], values), field("Tenant", choice));
}

/** @param {Environment} environment */
function card({ name, services, live, seq, origin, clock, isFrozen, isIsolated, faults }) {
  return h(
    "a",
    { class: "card", href: link([name]) },
    h("h2", {}, name),
    h("p", {}, muted(`${seq.toLocaleString()} ${seq === 1 ? "entry" : "entries"}`, origin && ` · from ${origin}`)),
    h(
      "p",
      { class: "badges" },
      services.map((id) => (id in live ? badge(`${id}, live`, "open") : badge(id, ""))),
      !services.length && muted("No services"),
      isFrozen && badge("frozen"),
      faults && badge("faults", "refused"),
      clock && badge("virtual clock"),
      isIsolated && badge("not connected"),
    ),
  );
}
