// A difference between two states, down to the fields that differ.

import { badge, code, h, muted, row, table } from "./dom.js";

const LONGEST_VALUE = 400;
const MOST_FIELDS = 200;

/** `undefined` if there is none. @param {Difference} difference */
export function changes({ changes: all, summary, gitObjects, isPartial }) {
  const total = summary.inserted + summary.updated + summary.deleted;
  if (!total && !gitObjects.added && !gitObjects.removed) {
    return undefined;
  }
  /** @type {[number, string][]} */
  const counts = [
    [summary.inserted, isPartial ? "written" : "added"],
    [summary.updated, "changed"],
    [summary.deleted, "removed"],
    [gitObjects.added, "added to Git"],
    [gitObjects.removed, "removed from Git"],
  ];
  return [
    h(
      "p",
      { class: "badges" },
      counts.filter(([count]) => count).map(([count, what]) => badge(`${count} ${what}`, what)),
    ),
    isPartial && h("p", {}, muted("Only recent entries were searched for earlier values. The Diff page searches all.")),
    all.map((change) => one(change, isPartial ? "written" : "added")),
    total > all.length && h("p", {}, muted(`Only the first ${all.length} are shown.`)),
  ];
}

/** @param {Change} change @param {string} added */
function one({ kind, owner, key, before, after }, added) {
  const how = before === null ? added : after === null ? "removed" : "changed";
  const label = [after ?? before].flatMap((it) => [it?.title, it?.summary, it?.topic?.title, it?.name]);
  const title = [
    badge(how),
    " ",
    h("strong", {}, owner ?? kind),
    " ",
    h("code", {}, key.replace(/\b0+(?=\d)(?!\d{0,39}[a-f])/g, "")),
  ];
  const differing = how === "changed" ? fields("", before, after) : [];
  const rows = differing
    .slice(0, MOST_FIELDS)
    .map(([path, old, now]) => row(h("code", {}, path || "value"), side("del", old), side("ins", now)));
  return h(
    "details",
    { class: "change", open: how === "changed" },
    h("summary", {}, title, " ", muted(label.find((it) => typeof it === "string"))),
    how === "changed" ? table(["Field", "Before", "After"], rows) : code(after ?? before),
  );
}

/** @param {string} path @param {Json} before @param {Json} after @returns {[string, Json, Json][]} */
function fields(path, before, after) {
  if ([before, after].every((it) => it && typeof it === "object") && Array.isArray(before) === Array.isArray(after)) {
    const inner = (/** @type {string} */ key) =>
      Array.isArray(after) ? `${path}[${key}]` : path ? `${path}.${key}` : key;
    return [...new Set([...Object.keys(before), ...Object.keys(after)])].flatMap((key) =>
      fields(inner(key), before[key], after[key]),
    );
  }
  return before === after ? [] : [[path, before, after]];
}

/** @param {"ins" | "del"} tag @param {Json} value */
function side(tag, value) {
  const text = JSON.stringify(value);
  return value === undefined
    ? muted("none")
    : h(tag, {}, text.slice(0, LONGEST_VALUE), text.length > LONGEST_VALUE && "…");
}
