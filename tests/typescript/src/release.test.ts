/** What packaging/release.py makes. The bundle is started as a desktop client would, by the format's own library. */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { after, before, test } from "node:test";

import { getMcpConfigForManifest, v0_2 } from "@anthropic-ai/mcpb";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

import { PATIENCE, pathFrom } from "./stagehost.js";

type Settings = Record<string, string>;

const scratch = mkdtempSync(path.join(tmpdir(), "stagehost release "));
const [dist, extension] = [path.join(scratch, "dist"), path.join(scratch, "Claude Extensions")];
const cache = process.env.STAGEHOST_CACHE ?? path.join(scratch, "cache");

function run(command: string, args: string[], cwd = "."): string {
  return execFileSync(command, args, { cwd, env: { ...process.env, STAGEHOST_CACHE: cache }, stdio: "pipe" }).toString();
}

function made(ending: string): string {
  return path.join(dist, readdirSync(dist).find((name) => name.endsWith(ending)) ?? ending);
}

function manifest() {
  return v0_2.McpbManifestSchema.parse(JSON.parse(readFileSync(path.join(extension, "manifest.json"), "utf8")));
}

function configured(userConfig: Settings) {
  const where = { extensionPath: extension, systemDirs: {}, pathSeparator: path.sep };
  return getMcpConfigForManifest({ manifest: manifest(), userConfig, ...where });
}

/** Starts the server in a folder that has nothing to do with it. */
async function toolsWith(settings: Settings): Promise<string[]> {
  const config = await configured(settings);
  assert(config);
  const { command, args = [], env } = config;
  const client = new Client({ name: "desktop", version: "1" });
  await client.connect(new StdioClientTransport({ command, args, env: { ...env, STAGEHOST_CACHE: cache }, cwd: dist }));
  try {
    return (await client.listTools()).tools.map((tool) => tool.name);
  } finally {
    await client.close();
  }
}

before(() => {
  run("../../packaging/release.py", ["--binary", pathFrom("STAGEHOST"), "--output", dist, "--compression", "0"]);
  run("mcpb", ["unpack", made(".mcpb"), extension]);
});

after(() => {
  rmSync(scratch, { recursive: true });
});

void test("the archive matches its checksum, and has a binary that runs, the manual and the notices", PATIENCE, () => {
  run("sha256sum", ["--check", made(".tar.gz.sha256"), made(".mcpb.sha256")], dist);
  run("tar", ["--extract", "--file", made(".tar.gz")], scratch);
  const inside = (name: string) => path.join(scratch, path.basename(made(".tar.gz"), ".tar.gz"), name);
  assert.equal(run(inside("stagehost"), ["--version"]), `stagehost ${manifest().version}\n`);
  for (const name of ["LICENSE", "README.md", "docs/install.md", "completions/_stagehost", "THIRD-PARTY-RUST.html"]) {
    assert(existsSync(inside(name)), name);
  }
  const notices = readFileSync(inside("THIRD-PARTY.txt"), "utf8");
  // Of the host, of the guests alone, and one that ships no text.
  for (const crate of ["wasmtime", "wit-bindgen", "cel"]) {
    assert.match(notices, new RegExp(`^${crate} \\d`, "m"));
  }
  assert.doesNotMatch(notices, /^criterion /m);
});

void test("the bundle is valid, needs a project, and keeps secrets hidden and out of the arguments", async () => {
  assert.match(run("mcpb", ["validate", extension]), /validation passes/);
  assert.equal(await configured({ actor: "assistant" }), undefined);
  const secrets = Object.entries(manifest().user_config ?? {}).filter(([, setting]) => setting.sensitive);
  const config = await configured({ project: dist, ...Object.fromEntries(secrets.map(([key]) => [key, "sesame"])) });
  assert.deepEqual(config?.args, ["serve", "--project", dist]);
  assert.deepEqual(
    Object.keys(config.env ?? {}).filter((name) => config.env?.[name] === "sesame"),
    ["STAGEHOST_DATABASE", "OPENROUTER_API_KEY", "GITHUB_PERSONAL_ACCESS_TOKEN", "AZURE_STORAGE_CONNECTION_STRING"],
  );
});

void test("the bundle serves an empty folder, with the other settings unfilled or blank", PATIENCE, async () => {
  const project = path.join(scratch, "Empty folder");
  mkdirSync(project);
  const blank = Object.fromEntries(Object.keys(manifest().user_config ?? {}).map((key) => [key, ""]));
  const unfilled = await toolsWith({ project });
  assert(unfilled.includes("complete-slice"));
  assert.deepEqual(await toolsWith({ ...blank, project }), unfilled);
  assert(existsSync(path.join(project, ".stagehost/environments/default.db")));
  assert(!existsSync(path.join(dist, ".stagehost")));
});

void test("the bundle serves a project as the chosen actor, in the chosen environment", PATIENCE, async () => {
  const [project, binary] = [path.join(scratch, "Zoë's refunds"), pathFrom("STAGEHOST")];
  run(binary, ["init", project]);
  run(binary, ["env", "create", "rehearsal", "--project", project]);
  const mayApprove = async (settings: Settings) =>
    (await toolsWith({ project, ...settings })).some((name) => name.endsWith("approve"));
  assert.equal(await mayApprove({}), true);
  assert.equal(await mayApprove({ actor: "assistant", environment: "rehearsal" }), false);
  await assert.rejects(toolsWith({ project, environment: "none-such" }));
});
