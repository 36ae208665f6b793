// Draws a run's process.

import { svg, tone } from "./dom.js";
import { linksOf, rowsOf } from "./layout.js";

const [WIDTH, HEIGHT, COLUMN, ROW, LANE] = [216, 54, 244, 108, 22];
/** Room beside the steps, for the edges that pass by rows and their names. */
const MARGIN = 120;

/** @typedef {{ x: number, y: number, row: number }} Place */

/**
 * Gives the picture, and the steps in the order in which it has them.
 * @param {Graph} graph @param {Step[]} steps @param {Set<string>} published
 */
export function draw(graph, steps, published) {
  const ids = graph.nodes.map((node) => node.id).filter((id) => steps.some((step) => step.node.id === id));
  const links = linksOf(graph, new Set(ids));
  const rows = rowsOf(ids, links);
  const widest = Math.max(1, ...rows.map((row) => row.length));
  /** @type {Map<string, Place>} */
  const places = new Map();
  rows.forEach((all, row) =>
    all.forEach((id, at) => places.set(id, { x: (at + (widest - all.length) / 2) * COLUMN, y: row * ROW, row })),
  );
  const place = (/** @type {string} */ id) => places.get(id) ?? { x: 0, y: 0, row: 0 };

  const right = (widest - 1) * COLUMN + WIDTH;
  const lanes = { left: 0, right: 0 };
  const edges = links.map(({ from, to, events }) => {
    const [one, other] = [place(from), place(to)];
    const side =
      one.x + one.x < right - WIDTH || (one.x + one.x === right - WIDTH && other.row > one.row) ? "left" : "right";
    const lane =
      other.row === one.row + 1 ? undefined : side === "left" ? -LANE * ++lanes.left : right + LANE * ++lanes.right;
    const isTaken =
      events.some((event) => published.has(event)) &&
      steps.some((it) => it.node.id === from && it.state !== "not open" && it.state !== "not reached");
    return edge(one, other, lane, events.join(", "), isTaken);
  });

  const order = rows.flat().flatMap((id) => steps.filter((step) => step.node.id === id));
  const [left, beyond] = [lanes.left, lanes.right].map((count) => (count ? MARGIN + count * LANE : 16));
  const [width, height] = [left + right + beyond, (rows.length - 1) * ROW + HEIGHT + 32];
  const arrow = svg(
    "marker",
    { id: "arrow", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 5, markerHeight: 5, orient: "auto" },
    svg("path", { d: "M0 0 8 4 0 8z" }),
  );
  const attributes = {
    viewBox: `${-left} -16 ${width} ${height}`,
    width,
    height,
    role: "img",
    "aria-label": "The process. The list of steps says the same.",
  };
  return {
    picture: svg(
      "svg",
      attributes,
      arrow,
      edges,
      order.map((step) => box(step, place(step.node.id))),
    ),
    order,
  };
}

/** @param {Place} one @param {Place} other @param {number | undefined} lane @param {string} name @param {boolean} isTaken */
function edge(one, other, lane, name, isTaken) {
  /** @param {string} d @param {number} x @param {number} y @param {string} anchor */
  const drawn = (d, x, y, anchor) =>
    svg(
      "g",
      { class: isTaken ? "edge taken" : "edge" },
      svg("title", {}, name),
      svg("path", { d, "marker-end": "url(#arrow)" }),
      svg("text", { x, y, "text-anchor": anchor }, cut(name, 20)),
    );
  if (lane === undefined) {
    const [x1, y1, x2, y2] = [one.x + WIDTH / 2, one.y + HEIGHT, other.x + WIDTH / 2, other.y];
    const middle = (y1 + y2) / 2;
    return drawn(
      `M${x1} ${y1}C${x1} ${middle} ${x2} ${middle} ${x2} ${y2}`,
      (x1 + x2 * 2) / 3 + (x1 === x2 ? 8 : 0),
      middle + 4,
      x1 === x2 ? "start" : "middle",
    );
  }
  const [x1, x2] = [one, other].map(({ x }) => (lane < 0 ? x : x + WIDTH));
  const [y1, y2, bend] = [one.y + HEIGHT / 2 + 6, other.y + HEIGHT / 2 - 6, lane < 0 ? 8 : -8];
  const turn = y2 < y1 ? -8 : 8;
  const d = `M${x1} ${y1}H${lane + bend}Q${lane} ${y1} ${lane} ${y1 + turn}V${y2 - turn}Q${lane} ${y2} ${lane + bend} ${y2}H${x2}`;
  return drawn(d, lane - bend, (y1 + y2) / 2, lane < 0 ? "end" : "start");
}

/** @param {Step} step @param {Place} place */
function box({ node, state, note, refusals }, { x, y }) {
  const who = node.kind === "automated" ? "automated" : (node.role ?? "anyone");
  return svg(
    "g",
    { class: `step ${tone(state)}`, transform: `translate(${x} ${y})`, "data-step": node.name, "data-state": state },
    svg("title", {}, `${node.name}: ${note}`),
    svg("rect", { width: WIDTH, height: HEIGHT, rx: 10 }),
    svg("text", { x: 14, y: 23, class: "name" }, cut(node.name, 24)),
    svg("text", { x: 14, y: 41 }, cut(`${state} · ${who}`, refusals.length ? 22 : 32)),
    refusals.length > 0 &&
      svg("text", { x: WIDTH - 12, y: 41, class: "refusals", "text-anchor": "end" }, `${refusals.length} refused`),
  );
}

/** @param {string} text @param {number} length */
const cut = (text, length) => ([...text].length > length ? `${[...text].slice(0, length - 1).join("")}…` : text);
