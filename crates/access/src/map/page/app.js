// The page's state, its lists, and the panel that gives reasons.

const MOST_NAMES = 300;
const VERDICTS = { allowed: "Allowed", partial: "Allowed in part", denied: "Denied", unknown: "Not known" };
const FINDINGS = { bypass: "Denies that can be got around", allow_all: "Wide grants", shadowed: "Shadowed", void: "Without effect", missing_service: "Missing services" };
const VIEWS = { graph: drawGraph, matrix: drawMatrix, findings: drawFindings };

/** @type {{view: keyof VIEWS, node: number | null, search: string, row: number, column: number}} */
const state = { view: "graph", node: null, search: "", row: 0, column: 0 };
/** @type {(id: string) => HTMLElement} */
const part = (id) => document.getElementById(id);

/** @type {() => number[]} */
function matchingNodes() {
  const wanted = state.search.trim().toLowerCase();
  return allNodes.filter((node) => `${map.nodes[node].name} ${map.nodes[node].detail}`.toLowerCase().includes(wanted));
}

/** @type {(view: Element) => void} */
function drawFindings(view) {
  const wanted = state.search.trim().toLowerCase();
  const findings = map.findings.filter(({ text }) => text.toLowerCase().includes(wanted));
  const row = ({ text, node }) => html("button", { class: "row", click: () => node !== null && selectNode(node) }, text);
  for (const [kind, group] of Map.groupBy(findings, (finding) => finding.kind)) {
    const section = html("section", {}, html("h3", {}, `${FINDINGS[kind]} (${group.length})`));
    group.forEach((finding) => section.append(row(finding)));
    view.append(section);
  }
  if (findings.length === 0) view.append(html("p", { class: "faint" }, "No findings."));
}

/** @type {(path: Verdict) => void} */
function showPath(path) {
  part("details").replaceChildren(
    html("h2", {}, pathName(path)),
    html("p", { class: `verdict ${path.access}` }, VERDICTS[path.access]),
    ...path.reasons.map((reason) => html("p", {}, reason)),
  );
}

/** @type {(node: number) => Element[]} */
function describeNode(node) {
  const { inbound, outbound } = neighbours(node);
  const list = (title, paths, end) => [
    html("h3", {}, `${title} (${paths.length})`),
    ...paths.map((path) =>
      html("button", { class: `row dot ${path.access}`, click: () => showPath(path) }, `${map.nodes[path[end]].name} `,
        html("span", { class: "faint" }, path.label || path.access))),
  ];
  const { name, detail } = map.nodes[node];
  return [html("h2", {}, name), html("p", { class: "faint" }, detail), ...list("Callers", inbound, "source"), ...list("Calls", outbound, "destination")];
}

/** @type {(node: number | null) => void} */
function selectNode(node) {
  update({ node, view: "graph" });
  const hint = html("p", { class: "faint" }, "Click a name for its paths, and an arrow or a cell for the reason.");
  part("details").replaceChildren(...(node === null ? [hint] : describeNode(node)));
}

function listNames() {
  const found = matchingNodes();
  const row = (node) => html("button", { class: "row", click: () => selectNode(node) }, map.nodes[node].name);
  const more = found.length > MOST_NAMES ? `${found.length - MOST_NAMES} more; search to find them.` : "";
  part("names").replaceChildren(...found.slice(0, MOST_NAMES).map(row), html("p", { class: "faint" }, found.length ? more : "Nothing matches."));
}

/** @type {(changes: Partial<typeof state>) => void} */
function update(changes) {
  Object.assign(state, changes);
  for (const name of Object.keys(VIEWS)) part(`show-${name}`).setAttribute("aria-pressed", name === state.view);
  part("view").replaceChildren();
  VIEWS[state.view](part("view"));
}

document.title = part("title").textContent = map.title;
part("summary").textContent = [`${map.nodes.length} ${map.noun}, ${map.edges.length} paths.`, ...map.notes].join(" ");
part("show-findings").append(` (${map.findings.length})`);
for (const view of Object.keys(VIEWS)) part(`show-${view}`).addEventListener("click", () => update({ view }));
part("search").addEventListener("input", ({ target }) => {
  update({ search: target.value, row: 0, column: 0 });
  listNames();
});
part("search").addEventListener("keydown", ({ key }) => key === "Enter" && part("names").querySelector("button")?.click());
listNames();
selectNode(map.layout ? null : (map.edges.at(-1)?.destination ?? null));
