// Places the steps of a process in rows, so that every edge but a loop's points down.

/** @typedef {{ from: string, to: string, events: string[] }} Link */

/**
 * The edges between steps, each with the events that lead along it.
 * @param {Graph} graph @param {Set<string>} steps Their ids. @returns {Link[]}
 */
export function linksOf({ nodes, edges }, steps) {
  /** @type {Map<string, Link>} */
  const links = new Map();
  /** @param {string} from @param {string} at @param {string} event */
  const walk = (from, at, event) => {
    for (const { to } of edges.filter((edge) => edge.from === at)) {
      const node = nodes.find((it) => it.id === to);
      if (!steps.has(to)) {
        walk(from, to, event || (node?.name ?? ""));
        continue;
      }
      const link = links.get(`${from} ${to}`) ?? { from, to, events: [] };
      links.set(`${from} ${to}`, { ...link, events: [...new Set([...link.events, event])] });
    }
  };
  steps.forEach((id) => walk(id, id, ""));
  return [...links.values()];
}

/** @param {string[]} ids Those that start a run come first. @param {Link[]} links @returns {string[][]} */
export function rowsOf(ids, links) {
  /** @type {string[]} */
  const order = [];
  const seen = new Set();
  /** @param {string} id */
  const visit = (id) => {
    if (!seen.has(id)) {
      seen.add(id);
      links
        .filter((link) => link.from === id)
        .reverse()
        .forEach((link) => visit(link.to));
      order.unshift(id);
    }
  };
  ids.forEach(visit);

  // In this order an edge goes back only if it closes a loop.
  /** @type {string[][]} */
  const rows = [];
  const rowOf = new Map();
  for (const id of order) {
    const above = links.filter((link) => link.to === id && rowOf.has(link.from)).map((link) => rowOf.get(link.from));
    rowOf.set(id, Math.max(-1, ...above) + 1);
    (rows[rowOf.get(id)] ??= []).push(id);
  }
  return rows;
}
