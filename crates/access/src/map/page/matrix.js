// The matrix: sources down, destinations across, a page at a time.

const PAGE = 30;
const MARKS = { allowed: "\u2713", partial: "~", denied: "\u00d7", unknown: "?" };

/** @type {(label: string, axis: "row" | "column", total: number) => (Element | string)[]} */
function pager(label, axis, total) {
  const first = state[axis];
  const turn = (text, to) =>
    html("button", { "aria-label": `${text} ${label}`, click: () => to >= 0 && to < total && update({ [axis]: to }) }, text);
  const range = `${label} ${first + 1}\u2013${Math.min(first + PAGE, total)} of ${total}`;
  return total > PAGE ? [range, turn("Previous", first - PAGE), turn("Next", first + PAGE)] : [];
}

/** @type {(source: number, destination: number) => Element} */
function drawCell(source, destination) {
  const path = verdict(source, destination);
  const isOwn = path.edge?.source === source && path.edge.destination === destination;
  const origin = isOwn ? "own" : path.edge ? "wildcard" : "fallback";
  const title = `${pathName(path)}: ${path.access}`;
  return html("td", {}, html("button", { class: `${path.access} ${origin}`, title, click: () => showPath(path) }, MARKS[path.access]));
}

/**
 * A search narrows both axes to what it finds and their neighbours.
 * @type {(view: Element) => void}
 */
function drawMatrix(view) {
  const found = new Set(matchingNodes());
  const axis = (near, far) => [...new Set([...found, ...map.edges.filter((edge) => found.has(edge[far])).map((edge) => edge[near])])];
  const [sources, destinations] = [axis("source", "destination"), axis("destination", "source")];
  const rows = sources.slice(state.row, state.row + PAGE);
  const columns = destinations.slice(state.column, state.column + PAGE);
  const heading = (scope, node, content) => html("th", { scope, title: map.nodes[node].name }, content);
  const head = columns.map((node) => heading("col", node, html("span", {}, map.nodes[node].name)));
  const line = (source) => html("tr", {}, heading("row", source, map.nodes[source].name), ...columns.map((it) => drawCell(source, it)));
  view.append(
    html("p", { class: "faint" }, "Each row calls each column. A solid cell has a rule of its own."),
    html("div", { class: "pager" }, ...pager("Sources", "row", sources.length), ...pager("Destinations", "column", destinations.length)),
    html("table", {}, html("tr", {}, html("td", {}), ...head), ...rows.map(line)),
  );
}
