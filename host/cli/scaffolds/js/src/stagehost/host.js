// The way to the host, which exists only inside the built component.

import { ToolError } from "./errors.js";

/**
 * @typedef {object} Host
 * @property {typeof import("stagehost:component/calls@1.0.0")} calls
 * @property {typeof import("stagehost:component/context@1.0.0")} context
 * @property {typeof import("stagehost:component/files@1.0.0")} files
 * @property {typeof import("stagehost:component/http@1.0.0")} http
 * @property {typeof import("stagehost:component/log@1.0.0")} log
 * @property {typeof import("stagehost:component/store@1.0.0")} store
 * @property {typeof import("wasi:cli/environment@0.2.0")} environment
 */

/** @type {Host | undefined} */
let connected;

/** @param {Host} host */
export function connect(host) {
  connected = host;
}

/**
 * Turns what the host refuses into a ToolError.
 *
 * @template T
 * @param {(host: Host) => T} ask
 */
function reach(ask) {
  if (!connected) throw new Error("There is no host here. Reach it only inside a tool, and mock it in a test.");
  try {
    return ask(connected);
  } catch (error) {
    const { payload } = /** @type {{ payload?: string | { code: string, message: string } }} */ (error);
    if (payload === undefined) throw error;
    const failure = typeof payload === "string" ? JSON.parse(payload) : payload;
    throw new ToolError(failure.message, { retryable: failure.code === "unavailable", ...failure });
  }
}

/** @param {string | Uint8Array} content */
const toBytes = (content) => (typeof content === "string" ? new TextEncoder().encode(content) : content);
/** @param {Uint8Array} bytes */
const toText = (bytes) => new TextDecoder().decode(bytes);

/**
 * A granted variable, or a granted secret's placeholder.
 *
 * @param {string} name
 * @param {string} [fallback]
 */
export function variable(name, fallback) {
  const value = new Map(reach((host) => host.environment.getEnvironment())).get(name) ?? fallback;
  if (value === undefined) throw new ToolError(`${name} has no value. Grant it, and set it in the project's .env.`);
  return value;
}

/** @returns {{ actor: string, roles: string[], run?: string, slice?: string }} Who is calling. */
export function context() {
  return JSON.parse(reach((host) => host.context.get()));
}

/**
 * Calls another component's tool. Only a job may, and only those under `[tools] call` in its grants.
 *
 * @param {string} name
 * @param {object} input
 */
export function callTool(name, input) {
  return JSON.parse(reach((host) => host.calls.call(name, JSON.stringify(input))));
}

/**
 * Writes a message for the operator.
 *
 * @param {"error" | "warn" | "info" | "debug"} level
 * @param {string} message
 */
export function log(level, message) {
  reach((host) => host.log.write(level, message));
}

/** The component's own JSON documents. Writes commit with the call, and are dropped if it fails. */
export const store = {
  /** @type {(key: string) => unknown} The document, or undefined if there is none. */
  get(key) {
    const found = reach((host) => host.store.get(key));
    return found && JSON.parse(toText(found));
  },
  /** @type {(key: string, value: unknown) => void} */
  put: (key, value) => reach((host) => host.store.put(key, toBytes(JSON.stringify(value) ?? "null"))),
  /** @type {(key: string) => void} */
  delete: (key) => reach((host) => host.store.delete(key)),
  /** @type {(prefix: string, limit: number, order?: { reverse?: boolean }) => [key: string, value: unknown][]} */
  scan(prefix, limit, { reverse = false } = {}) {
    // U+10FFFF is a noncharacter, which sorts after all text.
    const found = reach((host) => host.store.scan(prefix, `${prefix}\u{10ffff}`, limit, reverse));
    return found.map(([key, value]) => [key, JSON.parse(toText(value))]);
  },
};

/** The granted folders. A path is relative to the project, as in "data/users.json". Writes commit with the call. */
export const files = {
  /** @type {(path: string) => Uint8Array | undefined} The file's bytes, or undefined if there is no such file. */
  read: (path) => reach((host) => host.files.read(path)),
  /** @type {(path: string, content: string | Uint8Array) => void} */
  write: (path, content) => reach((host) => host.files.write(path, toBytes(content))),
  /** @type {(path: string) => void} */
  remove: (path) => reach((host) => host.files.remove(path)),
  /** @type {(folder: string) => { name: string, kind: "file" | "folder" }[]} */
  entries: (folder) => JSON.parse(reach((host) => host.files.entries(folder))),
};

/** Requests to the granted hosts: one buffered request, one answer. */
export const http = {
  /**
   * Any status is an answer; a ToolError means that there was none. The host swaps secrets into the headers.
   *
   * @param {string} method
   * @param {string | URL} url
   * @param {{ headers?: Record<string, string>, body?: string | Uint8Array, json?: unknown }} [options]
   */
  send(method, url, { headers = {}, body = "", json } = {}) {
    const sent = new Map(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
    if (json !== undefined && !sent.has("content-type")) sent.set("content-type", "application/json");
    const content = toBytes(json === undefined ? body : JSON.stringify(json));
    const answer = reach((host) => host.http.send({ method, url: String(url), headers: [...sent], body: content }));
    /** @type {Map<string, string>} */
    const received = new Map();
    for (const [name, value] of answer.headers) {
      const earlier = received.get(name.toLowerCase());
      received.set(name.toLowerCase(), earlier === undefined ? value : `${earlier}, ${value}`);
    }
    return {
      status: answer.status,
      /** Names are in lower case. */
      headers: Object.fromEntries(received),
      body: answer.body,
      isSuccess: answer.status >= 200 && answer.status < 300,
      /** Whether the same request may succeed later. */
      isTransient: [408, 429].includes(answer.status) || answer.status >= 500,
      text: () => toText(answer.body),
      json: () => JSON.parse(toText(answer.body)),
    };
  },
};
