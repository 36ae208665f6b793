// The tickets, changes and builds of the replicas. Each says what it has, so this knows no vendor.

import { read } from "./api.js";
import { empty, failure, h, heading, more, muted, row, table, time } from "./dom.js";
import { branches, item, labels, status } from "./item.js";
import { link } from "./route.js";

/** @type {Record<string, string>} */
const TITLES = { tickets: "Tickets", changes: "Changes", builds: "Builds" };

/** @param {Context} context */
export async function work(context) {
  const { route, environment } = context;
  const replicas = environment.services.filter((id) => !(id in environment.live));
  if (!replicas.length) {
    const command = "stagehost env create trial --template software_company_default";
    return [
      heading("Work"),
      empty("This environment has no replicas", "Tickets, changes and builds show here for one that has.", command),
    ];
  }
  const service = route.id || replicas[0];
  const tabs = replicas.map((id) =>
    h("a", { href: link([route.env, "work", id]), "aria-current": id === service && "page" }, id),
  );
  const menu = h("nav", { class: "menu", "aria-label": "Services" }, tabs);
  return [heading("Work", menu), await ofService(context, service).catch(failure)];
}

/** @param {Context} context @param {string} service */
async function ofService(context, service) {
  const { env, query } = context.route;
  /** @param {Record<string, string | undefined | null>} asked @returns {Promise<View>} */
  const view = (asked) => read(context, ["services", service, "view"], asked);
  const { items: projects, sections, next } = await view({ page: query.projects });
  const [project, section] = [query.project ?? projects[0]?.id, query.section ?? sections[0]];
  if (!project) {
    return empty("No projects yet", "A template's seed makes them, and so can an administrator.");
  }
  const address = (/** @type {Record<string, string | undefined>} */ changes) =>
    link([env, "work", service], { projects: query.projects, project, section, ...changes });
  const tab = (/** @type {string} */ text, /** @type {string} */ href, /** @type {boolean} */ isHere) =>
    h("a", { href, "aria-current": isHere && "page" }, text);
  const side = h(
    "nav",
    { class: "side", "aria-label": "Projects" },
    projects.map(({ id = "" }) => [
      h("h3", {}, id),
      sections.map((name) =>
        tab(TITLES[name] ?? name, address({ project: id, section: name }), id === project && name === section),
      ),
    ]),
    next && tab("More projects…", address({ projects: next, project: undefined }), false),
  );
  const content = query.id
    ? item(await view({ section, project, id: query.id }))
    : await list(
        (page) => view({ section, project, page }),
        section,
        (id) => address({ id }),
      );
  return h("div", { class: "beside" }, side, h("div", {}, content));
}

/**
 * @param {(page: string | null) => Promise<View>} view @param {string} section
 * @param {(id: string | undefined) => string} address
 */
async function list(view, section, address) {
  const shown = table(["Id", "Title", "Status", "By", section === "tickets" ? "Assigned to" : "Branch", "Updated"]);
  /** @type {string | null} */
  let next = null;
  const load = async () => {
    const page = await view(next);
    for (const it of page.items) {
      const title = section === "builds" ? it.title : h("a", { class: "whole", href: address(it.id) }, it.title);
      const where = section === "tickets" ? it.assignees?.join(", ") : branches(it);
      shown.tBodies[0].append(row(muted(it.id), [title, " ", labels(it)], status(it), it.author, where, time(it.time)));
    }
    return (next = page.next);
  };
  const hasMore = await load();
  const none = empty(`No ${section} yet`, "What agents and processes make in this project shows here.");
  return h(
    "div",
    { class: "sheet" },
    shown.tBodies[0].rows.length || hasMore ? shown : none,
    hasMore && more("Show more", load),
  );
}
