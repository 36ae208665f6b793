// The frame around every page, and the choice of what is in it.

import { Failure, get, token } from "./api.js";
import { connectors } from "./connectors.js";
import { diff } from "./diff.js";
import { empty, failure, field, h, replace } from "./dom.js";
import { environments } from "./environments.js";
import { current, link } from "./route.js";
import { run } from "./run.js";
import { runs } from "./runs.js";
import { timeline } from "./timeline.js";
import { work } from "./work.js";

/** @type {Record<string, [string, (context: Context) => Promise<Child>]>} */
const VIEWS = {
  timeline: ["Timeline", timeline],
  runs: ["Runs", (context) => (context.route.id ? run(context) : runs(context))],
  work: ["Work", work],
  diff: ["Diff", diff],
  connectors: ["Connectors", connectors],
};
const THEME = "stagehost-theme";

const [top, main] = ["top", "main"].map((id) => /** @type {HTMLElement} */ (document.getElementById(id)));
let leaving = new AbortController();
/** @type {Context | undefined} */
let shown;

/** @param {Route} route */
function frame({ env, view }) {
  const tabs = Object.entries(VIEWS).map(([name, [title]]) =>
    h("a", { href: link([env, name]), "aria-current": name === view && "page" }, title),
  );
  const tenant = current().query.tenant;
  replace(
    top,
    h("button", { class: "skip", click: () => main.focus() }, "Skip to the content"),
    h("a", { class: "brand", href: link([]) }, h("img", { src: "inspector/icon.svg", alt: "" }), "Stagehost"),
    env && h("a", { class: "place", href: link([]), title: "All environments" }, tenant ? `${tenant} / ${env}` : env),
    env && h("nav", { "aria-label": "Views" }, tabs),
    h("span", { class: "gap" }),
    h("button", { click: switchTheme }, isDark() ? "Light" : "Dark"),
    token.get() && h("button", { click: () => signInWith("") }, "Sign out"),
  );
}

function isDark() {
  const chosen = document.documentElement.dataset.theme;
  return chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
}

/** @param {Event} event */
function switchTheme({ target }) {
  localStorage.setItem(THEME, (document.documentElement.dataset.theme = isDark() ? "light" : "dark"));
  replace(/** @type {Element} */ (target), isDark() ? "Light" : "Dark");
}

/** @param {string} value */
function signInWith(value) {
  token.set(value.replace(/[^!-~]/g, ""));
  shown = undefined;
  render();
}

/** @param {Failure} refusal */
function signIn(refusal) {
  const input = h("input", { type: "password", name: "token", required: true, autocomplete: "off" });
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    signInWith(input.value);
  };
  const advice = "The inspector needs a tenant-admin's or an operator's token. It is kept until you close this tab.";
  const page = empty("Sign in", advice, "stagehost token create --tenant-admin");
  page.append(
    h("form", { class: "filters", submit }, field("Token", input), h("button", { class: "main" }, "Sign in")),
    token.get() ? failure(refusal) : "",
  );
  return page;
}

/** @param {Route} route @param {AbortSignal} signal */
async function content(route, signal) {
  if (!route.env) {
    return environments(signal);
  }
  if (!Object.hasOwn(VIEWS, route.view)) {
    return empty("There is no such page", h("a", { href: link([route.env]) }, "Go to the timeline"));
  }
  /** @type {Context} */
  const context = { route, signal, environment: await get(["environments", route.env], {}, signal) };
  shown = context;
  return VIEWS[route.view][1](context);
}

/** @param {Route} route */
const withoutSelection = (route) => JSON.stringify({ ...route, query: { ...route.query, seq: undefined } });

async function render() {
  const route = current();
  if (shown?.onSelect && withoutSelection(shown.route) === withoutSelection(route)) {
    return shown.onSelect(route.query.seq ?? "");
  }
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const focused = document.activeElement?.getAttribute("name");
  shown = undefined;
  frame(route);
  document.title = [route.id, route.env && VIEWS[route.view]?.[0], route.env, "Stagehost"].filter(Boolean).join(" · ");
  main.setAttribute("aria-busy", "true");
  const isRefused = (/** @type {unknown} */ error) => error instanceof Failure && [401, 403].includes(error.status);
  const page = await content(route, signal).catch((error) => (isRefused(error) ? signIn(error) : failure(error)));
  if (!signal.aborted) {
    replace(main, page);
    main.removeAttribute("aria-busy");
    // Whoever has changed a filter goes on from there.
    const again = [...main.querySelectorAll("[name]")].find((it) =>
      [focused, "token"].includes(it.getAttribute("name")),
    );
    (again instanceof HTMLElement ? again : main).focus({ preventScroll: true });
  }
}

const theme = localStorage.getItem(THEME);
if (theme) {
  document.documentElement.dataset.theme = theme;
}
addEventListener("hashchange", render);
render();
