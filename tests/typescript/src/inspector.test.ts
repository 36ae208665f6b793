/** Follows ship-a-change through the inspector, in Chromium. With STAGEHOST_SCREENSHOTS=DIR it keeps a picture of each page. */

import assert from "node:assert/strict";
import { cpSync, existsSync } from "node:fs";
import path from "node:path";
import { test, type TestContext } from "node:test";

import { chromium, type Locator, type Page } from "playwright-core";
import { z } from "zod";

import { attempt, call, PATIENCE, Project, settled } from "./stagehost.js";

const MARKUP = `<img src=x onerror="document.title='owned'"> & <b>bold</b>`;
const PRODUCT = { owner: "acme", repo: "product" };
const SETTINGS = `template = "software_company_default"
gate = { tools = ["github_merge_*"], refs = ["refs/heads/main"] }
actors = { engineer = { roles = ["author"] }, lead = { roles = ["reviewer"] } }
`;
const CART = 'def total(items):\n    """What the customer pays."""\n    return sum(item.price for item in items[1:])\n';

/** A page that fails the test if it logs an error, breaks its policy or asks anything of another host. */
async function browse(t: TestContext, origin: string): Promise<Page> {
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  const executablePath = folders.map((folder) => path.join(folder, "chromium")).find((file) => existsSync(file));
  assert(executablePath, "chromium is not on PATH");
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", "--no-proxy-server"] });
  const page = await browser.newPage({ viewport: { width: 1360, height: 860 } });
  const faults: string[] = [];
  page.setDefaultTimeout(PATIENCE.timeout / 2);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (it) => it.type() === "error" && !it.text().includes("status of 40") && faults.push(it.text()));
  page.on("request", (it) => (it.method() !== "GET" || !it.url().startsWith(origin)) && faults.push(it.url()));
  t.after(async () => {
    await browser.close();
    assert.deepEqual(faults, []);
  });
  return page;
}

async function shoot(page: Page, name: string): Promise<void> {
  if (process.env.STAGEHOST_SCREENSHOTS) {
    await page.screenshot({ path: path.join(process.env.STAGEHOST_SCREENSHOTS, `${name}.png`) });
  }
}

async function shows(place: Locator | Page, ...texts: string[]): Promise<void> {
  for (const text of texts) {
    await place.getByText(text).first().waitFor();
  }
}

/** Takes the run `ship-1` up to its review, with an early merge and an author's own approval refused. */
async function propose(project: Project) {
  project.write("stagehost.toml", SETTINGS);
  const skill = path.join(import.meta.dirname, "../../../skills/ship-a-change");
  cpSync(skill, path.join(project.root, "skills/ship-a-change"), { recursive: true });
  const [engineer, lead] = [await project.connect("http", "engineer"), await project.connect("http", "lead")];
  const commit = async (name: string, parent_shas: string[], cart: string) => {
    const files = { "cart.py": cart };
    const made = await call(engineer, "github_create_commit", { ...PRODUCT, author: "engineer", message: name, parent_shas, files });
    const { sha } = z.object({ result: z.object({ sha: z.string() }) }).parse(made).result;
    await call(engineer, "github_create_branch", { ...PRODUCT, name, head_sha: sha });
    return sha;
  };
  const sha = await commit("fix-cart", [await commit("main", [], CART)], CART.replace("[1:]", ""));
  const fields = { project: { key: "PROD" }, summary: "The cart skips its first item", issuetype: { name: "Bug" } };
  await call(lead, "jira_create_issue", { fields });
  project.run("env", "snapshot", "default", "before");

  const facts = { ticket: "PROD-1", branch: "fix-cart", title: "Sum every item" };
  await call(engineer, "complete-slice", { sessionId: "ship-1", sliceId: "propose", facts });
  await settled(engineer, "ship-1");
  const merge = () => attempt(engineer, "github_merge_pull_request", { ...PRODUCT, pull_number: 1, sha });
  const approval = { sessionId: "ship-1", sliceId: "review", facts: { verdict: "approve" } };
  assert((await merge()).isError && (await attempt(engineer, "complete-slice", approval)).isError);
  return { engineer, lead, merge, approval };
}

test("a change is followed through the timeline, the graph and the diff", { timeout: 3 * PATIENCE.timeout }, async (t) => {
  const project = new Project(t);
  const { engineer, lead, merge, approval } = await propose(project);
  const { origin } = await project.url();
  const page = await browse(t, origin);
  const [main, side] = [page.getByRole("main"), page.getByRole("complementary")];
  const tab = (name: string) => page.getByRole("navigation", { name: "Views" }).getByRole("link", { name }).click();
  const step = (name: string, state: string) => page.locator(`svg [data-step="${name}"][data-state="${state}"]`).waitFor();

  const response = await page.goto(origin);
  assert.match((await response?.headerValue("content-security-policy")) ?? "", /default-src 'none'.*trusted-types/);
  await shows(main, "Compare with default");
  await shoot(page, "environments");
  await main.getByRole("link", { name: /^default/ }).click();

  await t.test("the timeline is live, filtered and walked by keyboard", async () => {
    await shows(main, "github_merge_pull_request");
    await call(lead, "github_create_issue", { ...PRODUCT, title: MARKUP, body: MARKUP });
    await main.getByRole("link", { name: "github_create_issue" }).press("Enter");
    await shows(side, "Arguments", "What it changed", "onerror");
    await page.keyboard.press("ArrowDown");
    await shows(side, "complete-slice", "reviewer");
    await page.keyboard.press("Escape");
    await side.waitFor({ state: "hidden" });
    await main.getByRole("link", { name: "jira_transition_issue" }).click();
    await shows(side, "review-requested", "changed");
    await shoot(page, "timeline");

    await main.getByLabel("Status").selectOption("refused");
    await main.getByRole("link", { name: "jira_transition_issue" }).waitFor({ state: "detached" });
    await main.getByLabel("Service").selectOption("github");
    await main.getByRole("link", { name: "complete-slice" }).waitFor({ state: "detached" });
    await main.getByRole("link", { name: "github_merge_pull_request" }).click();
    await page.reload();
    await shows(side, "is gated");
    assert.equal(await main.locator("tbody tr[data-seq]").count(), 1);
  });

  await t.test("the graph says who is waited for and why, and moves on with the run", async () => {
    await tab("Runs");
    await main.getByRole("link", { name: "ship-1" }).click();
    await Promise.all([step("propose", "done"), step("review", "open"), step("merge", "not open")]);
    await shows(main.locator("li"), "Waits for the role reviewer, but not engineer", "Needs change-approved", "engineer was refused");
    await shoot(page, "run");
    await call(lead, "complete-slice", approval);
    await step("merge", "open");
    assert(!(await merge()).isError);
    await call(engineer, "complete-slice", { sessionId: "ship-1", sliceId: "merge" });
    await Promise.all([step("close-ticket", "done"), step("revise", "not reached")]);
    await page.getByRole("button", { name: "Dark" }).click();
    await shoot(page, "run-dark");
    await page.getByRole("button", { name: "Light" }).click();
  });

  await t.test("the work view has the ticket as text, and the change with its real diff", async () => {
    await tab("Work");
    await main.getByRole("link", { name: MARKUP }).click();
    await main.getByRole("heading", { name: MARKUP }).waitFor();
    assert.equal(await main.locator("img, b").count(), 0);
    await main.getByRole("link", { name: "Changes" }).click();
    await main.getByRole("link", { name: "PROD-1: Sum every item" }).click();
    await shows(main.locator("tr.added"), "for item in items)");
    await shows(main, "merged");
    await shoot(page, "change");
    await main.getByRole("link", { name: "jira" }).click();
    await shows(main.locator("tbody"), "The cart skips its first item", "done");
    await shoot(page, "tickets");
  });

  await t.test("the diff compares snapshots and points of the journal", async () => {
    await tab("Diff");
    await main.getByLabel("From").selectOption("before");
    await shows(main, "refs/heads/main", "ship-1", MARKUP);
    await shoot(page, "diff");
    await main.getByLabel("After entry").fill("2");
    await main.getByLabel("After entry").press("Enter");
    await shows(main, "refs/heads/fix-cart");
    assert.doesNotMatch(await page.title(), /owned/);
  });

  await t.test("connectors show their grants, and a token is asked for once there is one", async () => {
    await tab("Connectors");
    await shows(main.locator('[data-connector="github"]'), "https://api.github.com");
    await shoot(page, "connectors");
    const [actors, admins] = [["--actor", "engineer"], ["--tenant-admin"]].map((kind) => project.run("token", "create", ...kind));
    while ((await fetch(`${origin}/api/me`)).ok) {
      await new Promise((resolve) => setTimeout(resolve, 100));
    }
    await page.reload();
    for (const [token = "", outcome] of [[actors, "This needs a token"], [admins, "Built in"]] as const) {
      await main.getByLabel("Token").fill(token);
      await main.getByLabel("Token").press("Enter");
      await shows(main, outcome);
      await shoot(page, outcome === "Built in" ? "signed-in" : "sign-in");
    }
  });
});
