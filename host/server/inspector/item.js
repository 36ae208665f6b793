// One ticket or change, with its reviews, builds and diff.

import { badge, facts, h, muted, section, time } from "./dom.js";

/** Longer patches start folded. */
const LONGEST_OPEN_PATCH = 40_000;

/** @param {Item} item */
export const status = ({ status: text, state }) => text && badge(text.toLowerCase().replaceAll("_", " "), state ?? "");

/** @param {Item} item */
export const labels = ({ labels: all }) =>
  all &&
  h(
    "span",
    { class: "badges" },
    all.map((label) => badge(label, "")),
  );

/** @param {Item} item */
export const branches = ({ source, target }) => source && h("code", {}, source, target && ` → ${target}`);

/** @param {View} view */
export function item({ items: [it], remarks, builds, files, cut }) {
  return h(
    "article",
    { class: "sheet padded" },
    h("h2", {}, muted(it.id), " ", it.title, " ", status(it)),
    facts([
      ["By", it.author],
      ["Assigned to", it.assignees?.join(", ")],
      ["Labels", labels(it)],
      ["Branches", branches(it)],
      ["Commit", it.commit && h("code", {}, it.commit)],
      ["Updated", time(it.time)],
    ]),
    it.body && h("p", { class: "prose" }, it.body),
    remarks.length > 0 && section(it.source ? "Reviews and comments" : "Comments", remarks.map(remark)),
    builds.length > 0 &&
      section(
        "Builds",
        builds.map((build) => h("p", {}, status(build), " ", build.title, " ", muted(time(build.time)))),
      ),
    files.length > 0 &&
      section(files.length === 1 ? "1 changed file" : `${files.length} changed files`, files.map(file)),
    cut && h("p", {}, muted("It has more than is shown here. The service's own API has the rest.")),
  );
}

/** @param {Item} it */
function remark(it) {
  const place = it.path && h("code", {}, it.path, it.line && `:${it.line}`);
  const head = h("p", {}, h("strong", {}, it.author), " ", status(it), " ", place, " ", muted(time(it.time)));
  return h("div", { class: "remark" }, head, it.body && h("p", { class: "prose" }, it.body));
}

/** @param {Item} it */
function file({ path, oldPath, patch = "" }) {
  const name = h("code", {}, oldPath && oldPath !== path && `${oldPath} → `, path);
  const body = patch
    ? h("table", { class: "patch" }, h("tbody", {}, lines(patch)))
    : h("p", {}, muted("It has no lines to show."));
  return h("details", { class: "file", open: patch.length <= LONGEST_OPEN_PATCH }, h("summary", {}, name), body);
}

/** @param {string} patch */
function lines(patch) {
  let [old, now] = [0, 0];
  const line = (/** @type {string} */ kind, /** @type {Child[]} */ ...cells) =>
    h(
      "tr",
      { class: kind },
      cells.map((cell) => h("td", {}, cell)),
    );
  return patch
    .replace(/\n$/, "")
    .split("\n")
    .map((text) => {
      const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(text);
      if (hunk) {
        [old, now] = [Number(hunk[1]), Number(hunk[2])];
      }
      switch (text[0]) {
        case "+":
          return line("added", "", now++, text);
        case "-":
          return line("removed", old++, "", text);
        case " ":
          return line("kept", old++, now++, text);
        default:
          return line("hunk", "", "", text);
      }
    });
}
