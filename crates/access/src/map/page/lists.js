// The findings, and what a plan, traffic or guardrails add, as lists.

/** @type {Record<LayerName, {tab: string, none: string}>} */
const LAYER_LOOKS = {
  findings: { tab: "Findings", none: "No findings." },
  plan: { tab: "Plan", none: "The plan changes no path." },
  traffic: { tab: "Traffic", none: "No call was seen." },
  guardrails: { tab: "Breaches", none: "No guardrail is broken." },
};

/** @type {LayerName[]} */
const layerNames = ["findings", ...packed.layers.map(({ kind }) => kind)];
/** @type {Map<LayerName, Mark[]>} */
const marksOfLayer = Map.groupBy(marks, ({ layer }) => layer);

/** @type {(mark: Mark) => Element} */
function markRow(mark) {
  return html("a", { class: `row mark ${MARK_LOOKS[mark.kind].tone}`, href: hrefOfMark(mark), "data-key": mark.id, "aria-current": mark === openMark() },
    html("span", {}, mark.title, mark.lines[0] && html("span", { class: "faint below" }, mark.lines[0])));
}

/** @type {(layer: LayerName) => void} */
function drawLayer(layer) {
  const [all, wanted, found] = [marksOfLayer.get(layer) ?? [], searchText(), new Set(searchResults())];
  const matches = ({ title, sources, destinations }) => title.toLowerCase().includes(wanted) || [...sources, ...destinations].some((node) => found.has(node));
  const shown = wanted ? all.filter(matches) : all;
  const sections = markKindsAmong(shown).map((kind) => {
    const alike = shown.filter((mark) => mark.kind === kind);
    return html("section", {}, html("h3", {}, `${MARK_LOOKS[kind].heading} (${alike.length})`), listOf(alike, markRow));
  });
  const hidden = shown.length < all.length && html("p", { class: "notice" },
    `The search for \u201c${address.q.trim()}\u201d hides ${all.length - shown.length} of ${all.length}. `, html("a", { href: hrefWith({ q: null }) }, "Show all"));
  const summary = packed.layers.find(({ kind }) => kind === layer)?.summary ?? [];
  part("view").replaceChildren(html("div", { class: "listing" }, hidden, summary.map((line) => aside(line)), sections, all.length === 0 && aside(LAYER_LOOKS[layer].none)));
}
