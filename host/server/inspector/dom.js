// The few parts that every view is made of. Text only ever becomes a text node.

/** @type {Record<string, string>} */
const TONES = {
  ...Object.fromEntries(["ok", "done", "completed", "added"].map((state) => [state, "good"])),
  ...Object.fromEntries(["refused", "in-doubt", "unmatched", "frozen"].map((state) => [state, "warn"])),
  ...Object.fromEntries(["error", "failed", "removed"].map((state) => [state, "bad"])),
  ...Object.fromEntries(["open", "waiting", "running", "started", "changed"].map((state) => [state, "busy"])),
};
const LONGEST_VALUE = 20_000;

/**
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, unknown>} attributes A function is the listener for the event of its name.
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name, /** @type {EventListener} */ (value));
    } else if (value !== undefined && value !== false) {
      element.setAttribute(name, String(value));
    }
  }
  element.append(...nodes(children));
  return element;
}

/** @param {Child} child @returns {(Node | string)[]} */
export function nodes(child) {
  if (Array.isArray(child)) {
    return child.flatMap(nodes);
  }
  return child instanceof Node ? [child] : child || child === 0 ? [String(child)] : [];
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, unknown>} [attributes] @param {Child[]} children
 */
export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** @param {string} tag @param {Record<string, unknown>} attributes @param {Child[]} children */
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {Element} element @param {Child[]} children */
export const replace = (element, ...children) => element.replaceChildren(...nodes(children));

/** @param {string} state */
export const tone = (state) => TONES[state] ?? "plain";

/** @param {string} text @param {string} [state] */
export const badge = (text, state = text) => h("span", { class: `badge ${tone(state)}` }, text);

/** @param {Child[]} children */
export const muted = (...children) => h("span", { class: "muted" }, children);

/** @param {string} title @param {Child[]} children */
export const section = (title, ...children) => h("section", { class: "part" }, h("h3", {}, title), children);

/** @param {Child} title @param {Child[]} beside */
export const heading = (title, ...beside) => h("div", { class: "heading" }, h("h1", {}, title), beside);

/** @param {string} title @param {Child} advice @param {string} [command] */
export function empty(title, advice, command) {
  return h("div", { class: "empty" }, h("h2", {}, title), h("p", {}, advice), command && h("pre", {}, command));
}

/** @param {unknown} error */
export function failure(error) {
  return h("p", { class: "notice bad", role: "alert" }, error instanceof Error ? error.message : String(error));
}

/** @param {string[]} titles @param {Child[]} rows */
export function table(titles, ...rows) {
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      titles.map((title) => h("th", { scope: "col" }, title)),
    ),
  );
  return h("table", {}, head, h("tbody", {}, rows));
}

/** @param {Child[]} cells */
export const row = (...cells) =>
  h(
    "tr",
    {},
    cells.map((cell) => h("td", {}, cell)),
  );

/** @param {[string, Child][]} pairs Those without a value are left out. */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => nodes(value).length);
  return h(
    "dl",
    {},
    given.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

/** @param {Json} content */
export function code(content) {
  const text = typeof content === "string" ? content : JSON.stringify(content, null, 2);
  const block = h("pre", { tabindex: 0 }, text.slice(0, LONGEST_VALUE));
  const showAll = () => {
    replace(block, text);
    rest.remove();
  };
  const rest = h("button", { click: showAll }, `Show all ${text.length.toLocaleString()} characters`);
  return [block, text.length > LONGEST_VALUE && rest];
}

/** @param {number | string | undefined} when */
export function time(when) {
  const date = new Date(when ?? NaN);
  if (Number.isNaN(date.getTime())) {
    return null;
  }
  const isToday = date.toDateString() === new Date().toDateString();
  /** @type {Intl.DateTimeFormatOptions} */
  const form = isToday ? { second: "2-digit" } : { month: "short", day: "numeric" };
  const text = date.toLocaleString(undefined, { hour: "2-digit", minute: "2-digit", hour12: false, ...form });
  return h("time", { datetime: date.toISOString(), title: date.toISOString() }, text);
}

/**
 * A button that adds the next page, until `load` says that there is none.
 * @param {string} label @param {() => Promise<unknown>} load
 */
export function more(label, load) {
  const click = async () => {
    button.disabled = true;
    try {
      button.hidden = !(await load());
    } catch (error) {
      button.before(failure(error));
    }
    button.disabled = false;
  };
  const button = h("button", { class: "more", click }, label);
  return button;
}

/** @param {string} label @param {HTMLElement} control */
export const field = (label, control) => h("label", {}, h("span", {}, label), control);

/**
 * @param {string} name @param {string | undefined} chosen @param {(string | [string, string])[]} choices
 */
export function select(name, chosen, choices) {
  const pairs = choices.map((choice) => (typeof choice === "string" ? [choice, choice] : choice));
  return h(
    "select",
    { name },
    pairs.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
}

/**
 * A form whose fields are parameters of the address.
 * @param {(values: Record<string, string>) => string} address @param {Child[]} fields
 */
export function filters(address, ...fields) {
  /** @param {Event} event */
  const go = (event) => {
    event.preventDefault();
    location.hash = address(Object.fromEntries([...new FormData(form)].map(([name, it]) => [name, String(it).trim()])));
  };
  const form = h("form", { class: "filters", submit: go, change: go }, fields, h("button", { hidden: true }, "Apply"));
  return form;
}
