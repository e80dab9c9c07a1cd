// The panel that says why.

/** @type {Record<Access, string>} */
const VERDICTS = { allowed: "Allowed", partial: "Allowed in part", unknown: "Not known", denied: "Denied" };

/** @type {(path: Path, label: string, note?: string) => Element} */
function pathRow(path, label, note = pathSummary(path)) {
  return html("a", { class: "row", href: hrefOfPath(path) }, accessSign(path.access),
    html("span", {}, isolated(label), " ", html("span", { class: "faint" }, note)));
}

/** @type {(title: string, ...children: Child[]) => Element} */
const folded = (title, ...children) => html("details", {}, html("summary", {}, title), ...children);

/** @type {(mark: Mark) => Element} */
function describeMark(mark) {
  const ends = (title, found) => found.length > 1 && folded(`${title} (${found.length})`, listOf(found, nodeLink));
  return html("section", { class: `mark ${MARK_LOOKS[mark.kind].tone}` },
    html("h3", {}, `${LAYER_LOOKS[mark.layer].tab}: ${MARK_LOOKS[mark.kind].heading.toLowerCase()}`),
    [mark.title, ...mark.lines].map((line) => html("p", {}, line)), ends("Callers", mark.sources), ends("Callees", mark.destinations));
}

/** @type {(path: Path) => Child[]} */
function describePath(path) {
  const { edge, source, destination } = path;
  const end = (key) => (path[key] === null ? endName(path, key) : nodeLink(path[key]));
  const heading = html("h2", {}, end("source"), " \u2192 ", end("destination"));
  const hasEnds = source !== null && destination !== null;
  if (hasEnds && !isPair(source, destination) && !edge) return [heading, aside("The policy has no say between these two.")];
  const ownPath = edge && `${nodes[edge.source].name} => ${nodes[edge.destination].name}`;
  const reasons = edge ? edge.reasons.map((pieces) => pieces.join(ownPath)) : [path.reason];
  const isInherited = edge && (edge.source !== source || edge.destination !== destination);
  const found = new Set([openMark(), ...marksOn(path)].filter(Boolean));
  return [
    heading,
    html("p", { class: `verdict ${path.access}` }, accessSign(path.access), VERDICTS[path.access], path.access === "partial" && edge?.label && `: ${edge.label}`),
    isInherited && html("p", {}, "It follows ", nodeLink(edge.source), " \u2192 ", nodeLink(edge.destination), "."),
    ...reasons.map((reason) => html("p", {}, reason)),
    path.covers?.length > 0 && folded(`Today that is ${counted(path.covers.length, packed.noun)}`, listOf(path.covers, nodeLink)),
    ...Array.from(found, describeMark),
  ];
}

/** @type {(arrow: Arrow) => Child[]} */
function describeBundle(arrow) {
  const end = ({ href, label }) => html("a", { href }, isolated(label));
  return [
    html("h2", {}, end(arrow.from), " \u2192 ", end(arrow.to)),
    aside(`${counted(arrow.paths.length, "paths")} with a rule of their own.`),
    listOf(arrow.paths, (path) => pathRow(path, pathTitle(path))),
  ];
}

/** The count is of those that may call or be called. @type {(node: number, direction: Direction, title: string) => Child[]} */
function describeSide(node, direction, title) {
  const around = standsForSeveral(node) ? { named: pathsAround(node, direction), summaries: [], barred: [] } : surroundings(node, direction);
  const { named, summaries, barred } = around;
  const isOpen = ({ access }) => access !== "denied";
  const [open, denied] = [true, false].map((wanted) => [...named, ...summaries].filter((path) => isOpen(path) === wanted));
  const isFuture = (path) => path.covers && nodes[node].members.length === 0;
  const refusals = [...denied, ...barred].reduce((sum, path) => sum + (path.covers?.length ?? 1), 0);
  const isForEveryone = open.some((path) => isFuture(path) && path.access === "allowed") && open.every(({ access }) => access !== "unknown");
  const total = open.reduce((sum, path) => sum + (path.covers?.length ?? 1), 0).toLocaleString("en");
  const count = isForEveryone ? (refusals > 0 ? `everyone but ${refusals.toLocaleString("en")}` : "everyone") : total;
  const row = (path) => {
    const origin = path.edge ? "" : ", by default";
    const size = path.covers?.length > 0 ? `, ${path.covers.length.toLocaleString("en")} today` : "";
    return pathRow(path, endName(path, direction.far), pathSummary(path) + origin + size);
  };
  const listed = [...open, ...denied];
  const shown = listed.filter(passesFilters);
  return [
    html("h3", {}, `${title} (${count})`),
    listOf(shown, row),
    shown.length < listed.length && aside(`The filters hide ${listed.length - shown.length}.`),
    barred.length > 0 && folded(`Denied by wildcard rules (${barred.length})`, listOf(barred, row)),
  ];
}

/** @type {(node: number, direction: Direction, title: string) => Child[]} */
function describeChains(node, direction, title) {
  const steps = chainsFrom(node, direction, openHops(), carriesCalls);
  const row = ({ node: other, path, parent, hops }) =>
    pathRow(path, nameOf(other), hops === 1 ? pathSummary(path) : `${hops} hops, through ${nameOf(parent)}`);
  return [html("h3", {}, `${title} (${steps.length.toLocaleString("en")})`), listOf(steps, row)];
}

/** @type {(node: number) => Child[]} */
function describeNode(node) {
  const { detail, members, kind } = nodes[node];
  const followsChains = openHops() > 1 && !standsForSeveral(node);
  const [describe, callers, callees] = followsChains ? [describeChains, "Can be reached from", "Can reach"] : [describeSide, "Callers", "Calls"];
  const findings = (marksOfLayer.get("findings") ?? []).filter(({ sources, destinations }) => [...sources, ...destinations].includes(node));
  return [
    html("h2", {}, isolated(nameOf(node))),
    detail && aside(detail),
    openMark() && describeMark(openMark()),
    members.length > 1 && folded(`Members (${members.length.toLocaleString("en")})`, listOf(members, isolated)),
    ...(kind === "caller" ? [] : describe(node, INBOUND, callers)),
    ...describe(node, OUTBOUND, callees),
    findings.length > 0 && folded(`Findings (${findings.length})`, listOf(findings, markRow)),
  ];
}

/** @type {() => Child[]} */
function describeNothing() {
  const missing = [address.service, ...(address.bundle ? [] : [address.from, address.to])].find((name) => name && !nodeNamed.has(name));
  return [
    missing && html("p", { class: "notice" }, "This map has no ", isolated(missing), "."),
    aside("Choose a name for its callers and callees, and an arrow or a cell for the reason."),
    aside("Drag to move, and scroll to zoom. Tab moves between the parts of the page, and the arrow keys within one."),
  ];
}

/** @type {() => void} */
function drawPanel() {
  const [path, node, mark] = [openPath(), openNode(), openMark()];
  const bundle = address.bundle && !address.view && drawing.scene.arrows.find(isArrowOpen);
  const back = node !== undefined && html("p", {}, html("a", { href: hrefWith(NO_SELECTION) }, "\u2190 All paths of ", isolated(nameOf(node))));
  let content;
  if (mark?.via.length > 0) content = [describeMark(mark), listOf(pairsOf(mark).map((pair) => pathBetween(...pair)), (hop) => pathRow(hop, pathTitle(hop)))];
  else if (bundle) content = describeBundle(bundle);
  else if (path) content = [...describePath(path), back];
  else if (node !== undefined) content = describeNode(node);
  else content = mark ? [describeMark(mark)] : describeNothing();
  part("details").replaceChildren();
  fill(part("details"), {}, content).scrollTo(0, 0);
  part("status").textContent = [...part("details").querySelectorAll("h2, .verdict")].map(({ textContent }) => textContent).join(". ");
}
