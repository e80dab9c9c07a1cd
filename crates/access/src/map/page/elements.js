// Building elements, and the words and signs that several parts of the page share.

/** @typedef {Element | string | false | undefined} Child */

/** @type {Record<Access | "mixed", {word: string, sign: string}>} */
const ACCESS_LOOKS = {
  allowed: { word: "allowed", sign: "\u2713" },
  partial: { word: "allowed in part", sign: "\u00bd" },
  unknown: { word: "not known", sign: "?" },
  denied: { word: "denied", sign: "\u00d7" },
  mixed: { word: "mixed", sign: "\u2261" },
};

/** Gravest first. @type {Record<string, {heading: string, word: string, tone: string, sign?: string}>} */
const MARK_LOOKS = {
  breach: { heading: "Broken", word: "breach", tone: "alarm", sign: "!" },
  unproved: { heading: "Not proved", word: "may be a breach", tone: "doubt", sign: "?" },
  refused: { heading: "Seen calls that are refused", word: "seen, and refused", tone: "alarm", sign: "!" },
  opens: { heading: "Opens", word: "the plan opens it", tone: "gain", sign: "+" },
  widens: { heading: "Widens", word: "the plan widens it", tone: "gain", sign: "+" },
  unknown: { heading: "Not known", word: "the plan may open it", tone: "doubt", sign: "?" },
  narrows: { heading: "Narrows", word: "the plan narrows it", tone: "loss", sign: "\u2212" },
  closes: { heading: "Closes", word: "the plan closes it", tone: "loss", sign: "\u2212" },
  unused: { heading: "Grants that no seen call used", word: "unused", tone: "idle", sign: "0" },
  used: { heading: "Seen calls that pass", word: "used", tone: "busy" },
  bypass: { heading: "Denies that can be got around", word: "finding", tone: "alarm" },
  allow_all: { heading: "Wide grants", word: "finding", tone: "doubt" },
  shadowed: { heading: "Shadowed", word: "finding", tone: "doubt" },
  void: { heading: "Without effect", word: "finding", tone: "idle" },
  missing_service: { heading: "Missing services", word: "finding", tone: "idle" },
};

/** @type {(found: Mark[]) => string[]} */
const markKindsAmong = (found) => Object.keys(MARK_LOOKS).filter((kind) => found.some((mark) => mark.kind === kind));

/** Strings among the children become text, never markup. @type {(element: Element, attributes: object, children: (Child | Child[])[]) => Element} */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) element.setAttribute(name, value);
  }
  for (const child of children.flat()) {
    if (child) element.append(child);
  }
  return element;
}

/** @type {(tag: string, attributes: object, ...children: (Child | Child[])[]) => Element} */
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
/** @type {typeof html} */
const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
/** @type {(id: string) => HTMLElement} */
const part = (id) => document.getElementById(id);
/** @type {(...children: Child[]) => Element} */
const aside = (...children) => html("p", { class: "faint" }, ...children);
/** A right-to-left name must not reorder the text around it. @type {(name: string) => Element} */
const isolated = (name) => html("bdi", {}, name);
/** @type {(node: number) => Element} */
const nodeLink = (node) => html("a", { href: hrefOfNode(node) }, isolated(nameOf(node)));
/** @type {(label: string, action: () => void, attributes?: object) => Element} */
function button(label, action, attributes = {}) {
  const element = html("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", action);
  return element;
}

/** @type {(path: Path, end: "source" | "destination") => string} */
function endName(path, end) {
  const node = path[end];
  if (node === null) return `any other ${packed.noun.slice(0, -1)}`;
  return nodes[node].name === "*" && path.covers ? "any other service" : nameOf(node);
}

/** @type {(path: Path) => string} */
const pathTitle = (path) => `${endName(path, "source")} \u2192 ${endName(path, "destination")}`;

/** @type {(path: Path) => string} */
function pathSummary(path) {
  const label = path.access === "partial" && path.edge?.label;
  const words = markKindsAmong(marksOn(path)).map((kind) => MARK_LOOKS[kind].word);
  return [ACCESS_LOOKS[path.access].word + (label ? ` (${label})` : ""), ...words].join(", ");
}

/** @type {(access: Access) => Element} */
const accessSign = (access) => html("span", { class: `sign ${access}`, "aria-hidden": true }, ACCESS_LOOKS[access].sign);

const ROWS_AT_ONCE = 100;

/** A list that shows its rows a hundred at a time. @type {<T>(items: T[], row: (item: T) => Element) => Element} */
function listOf(items, row) {
  const list = html("ul", {});
  const extend = (from) => {
    const rows = items.slice(from, from + ROWS_AT_ONCE).map((item) => html("li", {}, row(item)));
    list.append(...rows);
    const left = items.length - from - rows.length;
    if (left > 0) {
      const more = html("li", {}, button(`Show more (${left.toLocaleString("en")} left)`, () => {
        more.remove();
        extend(from + ROWS_AT_ONCE)[0].querySelector(CONTROLS)?.focus();
      }, { tabindex: -1 }));
      list.append(more);
    }
    for (const control of rows.flatMap((item) => [...item.querySelectorAll(CONTROLS)])) control.tabIndex = -1;
    return rows;
  };
  extend(0);
  return list;
}
