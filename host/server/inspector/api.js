// Reads the admin API. The inspector sends nothing but GET.

import { current, queryText } from "./route.js";

const TOKEN = "stagehost-token";

export class Failure extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** It lasts as long as the tab, and is never part of an address. */
export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  /** @param {string} value */
  set: (value) => (value ? sessionStorage.setItem(TOKEN, value) : sessionStorage.removeItem(TOKEN)),
};

/**
 * @param {string[]} path
 * @param {Record<string, string | number | undefined | null>} [query]
 * @param {AbortSignal} [signal]
 * @returns {Promise<Json>}
 */
export async function get(path, query = {}, signal = undefined) {
  const tenant = path[0] === "environments" ? current().query.tenant : undefined;
  const url = `api/${path.map(encodeURIComponent).join("/")}${queryText({ ...query, tenant })}`;
  const headers = new Headers(token.get() ? { authorization: `Bearer ${token.get()}` } : {});
  const response = await fetch(url, { headers, signal });
  const body = await response.json().catch(() => ({}));
  if (!response.ok) {
    throw new Failure(response.status, body.message ?? response.statusText);
  }
  return body;
}

/**
 * A route of the page's environment.
 * @param {Context} context
 * @param {string[]} path
 * @param {Record<string, string | number | undefined | null>} [query]
 */
export function read({ route, signal }, path, query = {}) {
  return get(["environments", route.env, ...path], query, signal);
}

/**
 * Hands over the entries after `after` as they come, until the page moves on.
 * @param {Context} context
 * @param {Record<string, string | number | undefined>} filter
 * @param {number} after
 * @param {(entries: Entry[]) => unknown} take
 * @param {(isLive: boolean) => void} [report]
 */
export async function follow(context, filter, after, take, report = () => {}) {
  for (let wait = 25; !context.signal.aborted;) {
    let pause = 200;
    try {
      /** @type {LogPage} */
      const page = await read(context, ["log"], { ...filter, after, wait });
      [after, wait] = [page.next, 25];
      report(true);
      if (page.entries.length) {
        await take(page.entries);
      }
    } catch {
      // The next try does not wait, so that it shows at once when the server is back.
      [pause, wait] = [3000, 0];
      report(false);
    }
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}
