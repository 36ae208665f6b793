// Everything that a page shows follows from its address, so any link can be shared.

/** @returns {Route} */
export function current() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split(/\?(.*)/s);
  const [env = "", view = "timeline", id = ""] = path.split("/").filter(Boolean).map(decode);
  return { env, view, id, query: Object.fromEntries(new URLSearchParams(query)) };
}

/** @param {string} part */
function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/**
 * The address of a page in the same tenant.
 * @param {string[]} path
 * @param {Record<string, string | number | undefined>} [query]
 */
export function link(path, query = {}) {
  const search = queryText({ tenant: current().query.tenant, ...query });
  return `#/${path.filter(Boolean).map(encodeURIComponent).join("/")}${search}`;
}

/**
 * This page's address, with these parameters changed.
 * @param {Record<string, string | number | undefined>} changes
 */
export function here(changes) {
  const { env, view, id, query } = current();
  return link([env, view, id], { ...query, ...changes });
}

/** @param {Record<string, string | number | undefined | null>} query */
export function queryText(query) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}
