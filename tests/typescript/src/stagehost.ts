/** Throw-away projects, and SDK clients of the binary on either transport. */

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { getDefaultEnvironment, StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { CallToolResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";

export const TRANSPORTS = ["stdio", "http"] as const;
/** Long enough for a busy machine. It only bounds a test that would otherwise hang. */
export const PATIENCE = { timeout: 180_000 };

/** A path from a variable. A relative one starts where `npm` was run. */
export function pathFrom(variable: string): string {
  const value = process.env[variable];
  assert(value, `Set ${variable}.`);
  return path.resolve(process.env.INIT_CWD ?? "", value);
}

/** A project in a temporary folder. It goes when the test ends, after its clients and servers. */
export class Project {
  readonly root = mkdtempSync(path.join(tmpdir(), "stagehost-"));
  readonly #binary = pathFrom("STAGEHOST");
  readonly #variables: Record<string, string>;
  readonly #cleanUps: (() => Promise<unknown>)[] = [];
  #url?: Promise<string>;

  constructor(test: TestContext, variables: Record<string, string> = {}) {
    const cache = process.env.STAGEHOST_CACHE;
    this.#variables = { ...getDefaultEnvironment(), ...(cache ? { STAGEHOST_CACHE: cache } : {}), ...variables };
    test.after(async () => {
      for (const cleanUp of this.#cleanUps.reverse()) {
        await cleanUp();
      }
      rmSync(this.root, { recursive: true });
    });
  }

  init(): void {
    this.run("init");
  }

  /** Runs a command that must succeed, and gives what it prints. */
  run(...args: string[]): string {
    return execFileSync(this.#binary, args, { cwd: this.root, env: this.#variables, stdio: "pipe" }).toString().trim();
  }

  /** Of MCP, on the one HTTP server that it has. */
  async url(): Promise<URL> {
    return new URL(await (this.#url ??= this.#listen()));
  }

  /** In one step, so that a running server never sees half of the file. */
  write(name: string, content: string | Buffer): void {
    const [draft, file] = [path.join(this.root, ".draft"), path.join(this.root, name)];
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(draft, content);
    renameSync(draft, file);
  }

  /** On stdio each client has its own server. Over HTTP they share one. */
  async connect(kind: (typeof TRANSPORTS)[number], actor?: string): Promise<Client> {
    const client = new Client({ name: "tests", version: "1" });
    await client.connect(kind === "stdio" ? this.#stdio(actor) : await this.#http(actor));
    this.#cleanUps.push(() => client.close());
    return client;
  }

  #stdio(actor?: string): Transport {
    const args = ["serve", "--no-sync", "--project", this.root, ...(actor ? ["--actor", actor] : [])];
    return new StdioClientTransport({ command: this.#binary, args, env: this.#variables, stderr: "ignore" });
  }

  async #http(actor?: string): Promise<Transport> {
    const url = await this.url();
    if (actor) {
      url.searchParams.set("actor", actor);
    }
    return new StreamableHTTPClientTransport(url);
  }

  async #listen(): Promise<string> {
    const args = ["serve", "--no-sync", "--project", this.root, "--http", "127.0.0.1:0"];
    const server = spawn(this.#binary, args, { env: this.#variables, stdio: ["ignore", "ignore", "pipe"] });
    const closed = once(server, "close");
    this.#cleanUps.push(() => {
      server.kill();
      return closed;
    });
    const said = [];
    for await (const line of createInterface(server.stderr)) {
      const url = /^Serving MCP at (\S+)/.exec(line)?.[1];
      if (url) {
        setImmediate(() => server.stderr.resume());
        return url;
      }
      said.push(line);
    }
    throw new Error(`The server did not start:\n${said.join("\n")}`);
  }
}

/** Calls a tool, and gives its text and whether it is an error. */
export async function attempt(client: Client, name: string, args: Record<string, unknown>) {
  const result = CallToolResultSchema.parse(await client.callTool({ name, arguments: args }));
  const [content] = result.content;
  assert(content?.type === "text");
  return { isError: result.isError === true, text: content.text };
}

/** Calls a tool that must succeed, and gives its JSON. */
export async function call(client: Client, name: string, args: Record<string, unknown> = {}): Promise<unknown> {
  const { isError, text } = await attempt(client, name, args);
  assert(!isError, text);
  return JSON.parse(text);
}

export async function startRun(client: Client): Promise<string> {
  return z.object({ sessionId: z.string() }).parse(await call(client, "start-workflow")).sessionId;
}

const Run = z.object({ status: z.string(), open: z.array(z.string()), facts: z.record(z.string(), z.unknown()) });

/** Waits as an agent does until the run's automation has come to rest, and gives the run. */
export async function settled(client: Client, sessionId: string): Promise<z.infer<typeof Run>> {
  for (;;) {
    const run = Run.parse(await call(client, "get-run", { sessionId }));
    if (run.status !== "running") {
      return run;
    }
    await call(client, "get-next-event", { sessionId, timeout: 1 });
  }
}

/** The types of a run's events, oldest first. */
export async function eventsOf(client: Client, sessionId: string): Promise<string[]> {
  const Events = z.object({ events: z.array(z.object({ type: z.string() })) });
  return Events.parse(await call(client, "get-session-events", { sessionId })).events.map((event) => event.type);
}
