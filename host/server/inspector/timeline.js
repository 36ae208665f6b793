// An environment's journal, newest first and live. Only what is shown is read, however long it is.

import { follow, read } from "./api.js";
import { call, summary } from "./call.js";
import {
  badge,
  empty,
  failure,
  field,
  filters,
  h,
  heading,
  more,
  muted,
  replace,
  row,
  select,
  table,
  time,
} from "./dom.js";
import { here, link } from "./route.js";

const PAGE = 100;
/** Past this many rows, the oldest make room for new ones. */
const MOST_ROWS = 2000;
const STATUSES = ["ok", "refused", "error", "in-doubt", "started", "sending", "answered"];

/** @param {Context} context */
export async function timeline(context) {
  const { env, query } = context.route;
  const filter = { actor: query.actor, service: query.service, run: query.run, status: query.status };
  const list = table(["Seq", "Time", "Actor", "Call", "Status"]);
  const [rows, side] = [list.tBodies[0], h("aside", { class: "sheet", "aria-label": "The call", hidden: true })];
  const hint = Object.values(filter).some(Boolean)
    ? empty("No entry passes these filters", h("a", { href: link([env, "timeline"]) }, "Show them all"))
    : empty("Nothing has happened here yet", "Calls appear as they are made.", `stagehost serve --env ${env}`);

  /** @type {number | undefined} */
  let before;
  const loadOlder = async () => {
    /** @type {LogPage} */
    const page = await read(context, ["log"], { ...filter, order: "desc", limit: PAGE, before });
    rows.append(...page.entries.map(entryRow));
    [before, hint.hidden] = [page.next, page.hasMore || rows.rows.length > 0];
    return page;
  };
  const first = await loadOlder();
  const older = more("Show older entries", async () => (await loadOlder()).hasMore);
  older.hidden = !first.hasMore;

  const pulse = h("span", { class: "pulse", role: "status" }, "Live");
  const addNewer = (/** @type {Entry[]} */ entries) => {
    rows.prepend(...entries.map(entryRow).reverse());
    hint.hidden = true;
    while (rows.rows.length > MOST_ROWS) {
      rows.deleteRow(-1);
      [before, older.hidden] = [Number(rows.rows[rows.rows.length - 1].dataset.seq), false];
    }
  };
  follow(context, filter, first.head, addNewer, (isLive) => {
    pulse.classList.toggle("lost", !isLive);
    replace(pulse, isLive ? "Live" : "Reconnecting");
  });

  context.onSelect = (seq) => show(context, { rows, side }, seq);
  await show(context, { rows, side }, query.seq ?? "");
  const sheet = h("div", { class: "sheet journal", keydown: step }, list, hint, older);
  return [heading("Timeline", pulse, form(context)), h("div", { class: "split", keydown: closeOnEscape }, sheet, side)];
}

/** @param {Context} context */
function form({ route: { query }, environment }) {
  const text = (/** @type {string} */ name) => h("input", { name, value: query[name], placeholder: "Any", size: 10 });
  return filters(
    (values) => here({ ...values, seq: undefined }),
    field("Actor", text("actor")),
    field("Service", select("service", query.service, [["", "Any"], ...environment.services])),
    field("Run", text("run")),
    field("Status", select("status", query.status, [["", "Any"], ...STATUSES])),
  );
}

/** @param {Entry} entry */
function entryRow(entry) {
  const name = h("a", { class: "whole", href: here({ seq: entry.seq }) }, entry.tool);
  const shown = row(muted(entry.seq), time(entry.at), entry.actor, [name, muted(summary(entry))], badge(entry.status));
  shown.dataset.seq = String(entry.seq);
  return shown;
}

/**
 * @param {Context} context
 * @param {{ rows: HTMLTableSectionElement, side: HTMLElement }} parts
 * @param {string} seq
 */
async function show(context, { rows, side }, seq) {
  [...rows.rows].forEach((it) => it.classList.toggle("chosen", it.dataset.seq === seq));
  [side.hidden, side.dataset.seq] = [!seq, seq];
  const content = seq && (await call(context, seq).catch(failure));
  // Another may have been chosen meanwhile.
  if (side.dataset.seq === seq) {
    replace(side, h("a", { class: "close", href: here({ seq: undefined }), "aria-label": "Close" }, "×"), content);
  }
}

/** The arrow keys, and j and k, go from call to call. @param {KeyboardEvent} event */
function step(event) {
  const from = event.target instanceof Element ? event.target.closest("tbody tr") : null;
  const [down, up] = [from?.nextElementSibling, from?.previousElementSibling];
  const to = { ArrowDown: down, j: down, ArrowUp: up, k: up }[event.key]?.querySelector("a");
  if (to) {
    event.preventDefault();
    to.focus();
    location.replace(to.href);
  }
}

/** @param {KeyboardEvent} event */
function closeOnEscape({ key }) {
  if (key === "Escape") {
    location.hash = here({ seq: undefined });
  }
}
