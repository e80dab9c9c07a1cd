// The tabs, the trail of open groups, and the controls over a view.

/** @type {(label: Child | Child[], changes: object, isCurrent: boolean, key: string) => Element} */
const choice = (label, changes, isCurrent, key) => html("a", { href: hrefWith(changes), "aria-current": isCurrent, "data-key": key }, label);
/** @type {(label: string, controls: Child[]) => Element} */
const cluster = (label, controls) => html("span", { class: "cluster", role: "group", "aria-label": label }, controls);

/** @type {() => void} */
function drawTabs() {
  const layers = layerNames.map((layer) => [layer, `${LAYER_LOOKS[layer].tab} (${(marksOfLayer.get(layer)?.length ?? 0).toLocaleString("en")})`]);
  const tab = ([view, label]) => choice(label, { view, bundle: null, ...(address.bundle ? NO_SELECTION : {}) }, view === address.view, label);
  part("tabs").replaceChildren(...[[undefined, "Graph"], ["matrix", "Matrix"], ...layers].map(tab));
}

/** @type {(key: string, label: Child[]) => Element} */
function filterButton(key, label) {
  const isShown = !address.hide.includes(key);
  const toggled = isShown ? [...address.hide, key] : address.hide.filter((it) => it !== key);
  const control = button("", () => go(hrefWith({ hide: toggled })), { "aria-pressed": isShown, "data-key": key });
  return fill(control, {}, label);
}

/** @type {() => Element} */
function filters() {
  const byAccess = ["allowed", "partial", "denied"].map((access) => filterButton(access, [accessSign(access), access]));
  return cluster("Show", [...byAccess, packed.layers.length > 0 && filterButton("unmarked", ["unmarked"])]);
}

/** @type {() => Child[]} */
function graphControls() {
  const [node, { trail }] = [openNode(), openGroup()];
  const upTo = (depth) => ({ ...NO_SELECTION, service: null, hops: null, group: trail.slice(0, depth) });
  const crumbs = ["All", ...trail].map((label, depth) => choice(isolated(label), upTo(depth), node === undefined && depth === trail.length, `trail ${depth}`));
  const hops = [[undefined, "1 hop"], ["2", "2"], ["3", "3"], ["all", "all"]]
    .map(([value, label]) => choice(label, { ...NO_SELECTION, hops: value }, value === address.hops, `hops ${label}`));
  const by = groupings.map((key) => choice(`by ${key}`, { ...NO_SELECTION, by: key, group: [] }, key === openGrouping(), `by ${key}`));
  const isGrouped = node === undefined && parties.length > MOST_BOXES && groupings.length > 1;
  const camera = (label, name, action) => button(label, action, { "aria-label": name, "data-key": name });
  return [
    cluster("Open group", crumbs),
    node !== undefined && !standsForSeveral(node) && cluster("Follow calls", hops),
    isGrouped && cluster("Grouping", by),
    cluster("Zoom", [
      camera("\u2212", "Zoom out", () => drawing.camera.zoom(1 / ZOOM_STEP)),
      camera("+", "Zoom in", () => drawing.camera.zoom(ZOOM_STEP)),
      camera("Fit", "Fit", () => drawing.camera.fit()),
    ]),
  ];
}

/** The kinds of mark that this map has. @type {() => void} */
function drawLegend() {
  const kinds = markKindsAmong(marks.filter(({ layer }) => layer !== "findings")).map((kind) => MARK_LOOKS[kind]);
  const hasUnknown = edges.some(({ access }) => access === "unknown");
  fill(part("legend"), {}, [
    hasUnknown && html("span", {}, accessSign("unknown"), "not known"),
    kinds.map(({ tone, sign, word }) => html("span", {}, html("span", { class: `sign toned ${tone}`, "aria-hidden": true }, sign ?? ACCESS_LOOKS.allowed.sign), word)),
  ]);
}
