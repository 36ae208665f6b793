// One call, from all of its entries: what it was given, what it answered, asked outside and changed.

import { read } from "./api.js";
import { changes } from "./changes.js";
import { badge, code, facts, failure, h, muted, replace, section, time } from "./dom.js";
import { link } from "./route.js";

/** Keeps a call as quick to open in a long journal as in a short one. */
const LOOK_BACK = 2000;
/** The effects that are the store's own business. */
const INNER = ["store-get", "store-scan", "variables", "file-list", "file-changes"];
const MOST_EFFECTS = 200;

/** Why it was refused or failed, if it was or did. @param {Entry} entry @returns {string | undefined} */
export function reason({ status, result }) {
  const said = [result?.error?.message, result?.error].find((it) => typeof it === "string");
  return status === "ok" ? undefined : said;
}

/** One line about it. @param {Entry} entry */
export function summary(entry) {
  const http = entry.connection?.service?.http;
  const sent = entry.effects?.findLast((effect) => effect.request?.url)?.request;
  const events = entry.events?.map((event) => event.type).join(", ");
  const named = ["title", "summary", "name", "ref", "issueIdOrKey"].map((key) => entry.arguments?.[key]);
  const about = [
    entry.slice && `${entry.run} / ${entry.slice}`,
    http?.route && `${http.route.split(" ")[0]} ${http.path}`,
    sent && `${sent.method} ${sent.url}`,
    reason(entry) ?? (events ? `→ ${events}` : named.find((it) => typeof it === "string")),
  ];
  return about.filter(Boolean).join(" · ").slice(0, 300);
}

/** @param {Context} context @param {string} seq */
export async function call(context, seq) {
  const entries = await entriesOf(context, seq);
  const [first, last, { env }] = [entries[0], entries[entries.length - 1], context.route];
  const [events, effects] = [entries.flatMap((it) => it.events ?? []), exchanges(entries)];
  const changed = h("div", {}, muted("Looking…"));
  read(context, ["changes"], { from: last.seq - 1, to: last.seq, lookBack: LOOK_BACK, limit: 100 }).then(
    (difference) => replace(changed, changes(difference) ?? muted("Nothing.")),
    (error) => replace(changed, failure(error)),
  );
  return [
    h("h2", {}, first.tool, " ", badge(last.status)),
    reason(last) && h("p", { class: `notice ${last.status === "error" ? "bad" : "warn"}` }, reason(last)),
    facts([
      ["Actor", first.actor],
      ["When", time(first.at)],
      [entries.length > 1 ? "Entries" : "Entry", entries.map((it) => it.seq).join(", ")],
      ["Set off by", first.origin !== "caller" && first.origin],
      [
        "Run",
        last.run && [h("a", { href: link([env, "runs", last.run]) }, last.run), last.slice && ` / ${last.slice}`],
      ],
      ["Request", first.connection?.service?.http?.path],
      [
        "Published",
        events.length > 0 &&
          h(
            "span",
            { class: "badges" },
            events.map((it) => badge(it.type, "open")),
          ),
      ],
    ]),
    first.arguments !== undefined && section("Arguments", code(first.arguments)),
    last.result !== undefined && section("Result", code(last.result)),
    effects.length > 0 &&
      section(
        "Outside requests and files",
        effects.slice(0, MOST_EFFECTS).map((effect) => exchange(context, effect)),
        effects.length > MOST_EFFECTS && muted(`And ${effects.length - MOST_EFFECTS} more.`),
      ),
    section("What it changed", changed),
  ];
}

/**
 * A call that has left the machine has an entry for each request and each answer.
 * @param {Context} context @param {string} seq @returns {Promise<Entry[]>}
 */
async function entriesOf(context, seq) {
  /** @type {Entry} */
  const entry = await read(context, ["log", seq]);
  if (!entry.continues && entry.status !== "sending") {
    return [entry];
  }
  const first = entry.continues ?? entry.seq;
  /** @type {LogPage} */
  const page = await read(context, ["log"], { after: first - 1, actor: entry.actor, tool: entry.tool, limit: 1000 });
  const its = page.entries.filter((it) => it.seq === first || it.continues === first);
  return its.some((it) => it.seq === entry.seq) ? its : [...its, entry];
}

/** Each request with its answer. @param {Entry[]} entries */
function exchanges(entries) {
  /** @type {Map<unknown, Effect>} */
  const found = new Map();
  for (const effect of entries.flatMap((it) => it.effects ?? []).filter((it) => !INNER.includes(it.kind))) {
    const key = effect.request?.ordinal ?? effect;
    found.set(key, { ...(found.get(key) ?? effect), answer: effect.answer });
  }
  return [...found.values()];
}

/** @param {Context} context @param {Effect} effect */
function exchange(context, { kind, request, answer }) {
  const what = request?.url ? `${request.method} ${request.url}` : (request?.tool ?? request?.path ?? request);
  const isUnanswered = request?.ordinal !== undefined && !answer;
  const outcome = answer?.failure?.code ?? answer?.status ?? (isUnanswered ? "no answer" : undefined);
  const isBad = answer?.failure || isUnanswered || answer?.status >= 400;
  const title = [
    muted(kind),
    " ",
    typeof what === "string" && what,
    " ",
    outcome !== undefined && badge(String(outcome), isBad ? "error" : "ok"),
  ];
  const body = h("div");
  const toggle = async () => {
    const [asked, told] = await Promise.all([request, answer].map((part) => withBodies(context, part)));
    replace(body, h("h4", {}, "Request"), code(asked), told && [h("h4", {}, "Answer"), code(told)]);
  };
  return h("details", { toggle }, h("summary", {}, title), body);
}

/** With each long value fetched. @param {Context} context @param {Json} part @returns {Promise<Json>} */
async function withBodies(context, part) {
  if (typeof part?.blob === "string") {
    const blob = await read(context, ["blobs", part.blob]).catch(() => undefined);
    return blob ? blob.text + (blob.isCut ? `… (${blob.bytes} bytes in all)` : "") : part;
  }
  return part?.body ? { ...part, body: await withBodies(context, part.body) } : (part?.text ?? part);
}
