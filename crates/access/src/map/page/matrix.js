// Every pair's verdict, callers down and callees across.

const MATRIX_SIDE = 40;
/** Beyond this many matches, the matrix does not look for their callers and callees. */
const MOST_EXPANDED = 60;
const WIDEST_HEADING = 190;

/** The chosen nodes, then everyone else whose access to or from them is worth a look. @type {(chosen: number[], direction: Direction) => number[]} */
function axisOf(chosen, direction) {
  const isInRole = (node) => direction === INBOUND || nodes[node].kind !== "caller";
  const wildcards = [...nodes.keys()].filter((node) => nodes[node].kind === "wildcard" && edgesAt[direction.far].has(node));
  if (chosen.length > MOST_EXPANDED || chosen.length === parties.length) return [...chosen, ...wildcards].filter(isInRole);
  const matters = (other) => chosen.some((node) => {
    const pair = inOrder(direction, node, other);
    return isPair(...pair) && (pathBetween(...pair).access !== "denied" || edgeOfPair.has(pairKey(...pair)) || marksOfPair.has(pairKey(...pair)));
  });
  return [...new Set([...chosen, ...wildcards.filter(matters), ...parties.filter(matters)])].filter(isInRole);
}

/** @type {(source: number, destination: number, open: Path | undefined) => Element} */
function drawCell(source, destination, open) {
  const path = pathBetween(source, destination);
  const hasSay = isPair(source, destination) || edgeOfPair.has(pairKey(source, destination));
  const mark = MARK_LOOKS[markKindsAmong(marksOn(path))[0]];
  const isShown = hasSay && passesFilters(path);
  const name = `${pathTitle(path)}: ${hasSay ? pathSummary(path) : "no rule applies between these"}`;
  const style = isShown ? `${path.access} ${path.edge ? "ruled" : ""} ${mark?.tone ?? ""}` : "blank";
  const attributes = {
    class: `cell ${style}`, href: hrefOfPath(path), title: name, "aria-label": name, "data-key": pairKey(source, destination),
    "aria-current": open?.source === source && open?.destination === destination,
  };
  return html("td", {}, html("a", attributes, isShown && (mark?.sign ?? ACCESS_LOOKS[path.access].sign)));
}

/** The part of an axis that is in view, and the links to the others. @type {(axis: number[], key: "row" | "column", noun: string) => {shown: number[], pager: Child[]}} */
function pageOf(axis, key, noun) {
  const first = Math.max(0, Math.min(Math.floor(Number(address[key])) || 0, axis.length - 1));
  const shown = axis.slice(first, first + MATRIX_SIDE);
  if (shown.length === axis.length) return { shown, pager: [] };
  const link = (word, to) => html("a", { href: hrefWith({ [key]: to }), "aria-label": `${word} ${noun}`, "data-key": `${word} ${noun}` }, word);
  return { shown, pager: [html("span", { class: "pager" }, `${noun} ${first + 1}\u2013${first + shown.length} of ${axis.length.toLocaleString("en")}`,
    first > 0 && link("previous", Math.max(0, first - MATRIX_SIDE)), first + MATRIX_SIDE < axis.length && link("next", first + MATRIX_SIDE))] };
}

/** @type {() => {chosen: number[], about?: string}} */
function matrixSubject() {
  const node = openNode();
  if (searchText()) return { chosen: searchResults(), about: `what matches \u201c${address.q.trim()}\u201d` };
  if (node !== undefined && !standsForSeveral(node)) return { chosen: [node], about: nameOf(node) };
  const { members, trail } = openGroup();
  return { chosen: members, about: trail.at(-1) };
}

/** Returns its controls, for the toolbar. @type {() => Child[]} */
function drawMatrix() {
  const { chosen, about } = matrixSubject();
  const rows = pageOf(axisOf(chosen, INBOUND), "row", "callers");
  const columns = pageOf(axisOf(chosen, OUTBOUND), "column", "callees");
  const titleOf = (node) => (nodes[node].name === "*" ? "any other service" : nodes[node].name);
  const labels = labelsFor([...rows.shown, ...columns.shown].map(titleOf), WIDEST_HEADING);
  const heading = (node, scope) => html("th", { scope, title: titleOf(node) }, isolated(labels.get(titleOf(node))));
  const open = openPath();
  const table = html("table", { "aria-label": "Callers down, callees across" },
    html("thead", {}, html("tr", {}, html("td", { class: "corner" }, "caller \u2193  callee \u2192"), columns.shown.map((node) => heading(node, "col")))),
    html("tbody", {}, rows.shown.map((source) => html("tr", {}, heading(source, "row"), columns.shown.map((destination) => drawCell(source, destination, open))))));
  const extent = chosen.length > MOST_EXPANDED ? "only. Narrow it to see their other callers and callees" : "with every caller and callee that is not denied";
  const scroller = html("div", { id: "matrix" }, table);
  const { scrollLeft = 0, scrollTop = 0 } = part("matrix") ?? {};
  part("view").replaceChildren();
  fill(part("view"), {}, [about && html("p", { class: "notice" }, `Showing ${about}, ${extent}.`), chosen.length > 0 ? scroller : aside("Nothing matches.")]);
  scroller.scrollTo(scrollLeft, scrollTop);
  const whole = hrefWith({ ...NO_SELECTION, q: null, service: null, group: [], row: null, column: null });
  return [...rows.pager, ...columns.pager, about && html("a", { href: whole }, "Show all")];
}
