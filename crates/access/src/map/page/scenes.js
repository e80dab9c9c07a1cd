// What the graph shows for the current address: boxes and arrows, not yet placed.

/**
 * @typedef {{key: string, label: string, caption?: string, href?: string, style: string}} Box
 * @typedef {{from: Box, to: Box, paths: Path[], access: Access | "mixed", isBundle: boolean}} Arrow
 * @typedef {{box: Box, arrow: Arrow, children: Branch[]}} Branch
 * @typedef {{boxes: Box[], arrows: Arrow[], notice?: string, root?: Box, callers?: Branch[], callees?: Branch[]}} Scene
 *   One with a root is a tree to either side of it.
 */

const MOST_ARROWS = 70;
/** Between groups nearly every pair has an arrow, so fewer can be followed. */
const MOST_BUNDLES = 40;
const MOST_ROWS = 22;

/** @type {(node: number, key?: string) => Box} */
function boxOfNode(node, key = nodes[node].name) {
  return { key, label: nameOf(node), href: hrefOfNode(node), style: standsForSeveral(node) ? "several" : "one" };
}

/** @type {(group: Group & {trail: string[]}) => Box} */
function boxOfGroup({ label, members, trail }) {
  if (members.length === 1) return boxOfNode(members[0]);
  const href = hrefWith({ ...NO_SELECTION, service: null, group: trail });
  return { key: trail.join(" > "), label, caption: counted(members.length, packed.noun), href, style: "group" };
}

/** @type {(from: Box, to: Box, paths: Path[], isBundle?: boolean) => Arrow} */
function arrowOf(from, to, paths, isBundle = false) {
  const isAlike = paths.every(({ access }) => access === paths[0].access);
  return { from, to, paths, access: isAlike ? paths[0].access : "mixed", isBundle };
}

/** The open group, or the whole estate, with every arrow that has an end in it. @type {() => Scene} */
function groupScene() {
  const { inside, outside } = openGroup();
  /** @type {Map<number, Box>} */
  const boxOfParty = new Map();
  const place = (group) => {
    const box = boxOfGroup(group);
    for (const node of group.members) boxOfParty.set(node, box);
    return box;
  };
  const own = inside.map(place);
  for (const group of outside) place(group).style += " outer";

  // A wildcard has one box as a caller and another as a callee, or two rules would read as a chain.
  /** @type {Map<string, Box>} */
  const wildcards = new Map();
  const boxAt = (path, end) => {
    const node = path[end];
    if (!standsForSeveral(node)) return boxOfParty.get(node);
    const key = `${nodes[node].name} (${end})`;
    if (!wildcards.has(key)) {
      const homes = new Set(coveredBy[node].map((party) => boxOfParty.get(party)));
      const isInOneGroup = nodes[node].kind === "union" && homes.size === 1;
      const caption = end === "source" ? "as caller" : "as callee";
      wildcards.set(key, isInOneGroup ? [...homes][0] : { ...boxOfNode(node, key), caption, isNear: own.some((box) => homes.has(box)) });
    }
    return wildcards.get(key);
  };

  const isOwn = new Set(own);
  const links = allPaths.filter(passesFilters).map((path) => ({ path, from: boxAt(path, "source"), to: boxAt(path, "destination") }));
  const isWanted = ({ from, to }) => {
    if (from === to && from.style.includes("group")) return false;
    return outside.length === 0 || isOwn.has(from) || isOwn.has(to) || (from.isNear && to.isNear);
  };
  const bundles = Map.groupBy(links.filter(isWanted), ({ from, to }) => `${from.key}\n${to.key}`);
  const arrows = Array.from(bundles.values(), (bundle) => {
    const { from, to } = bundle[0];
    return arrowOf(from, to, bundle.map(({ path }) => path), [from, to].some(({ style }) => style.includes("group")));
  });
  const weight = ({ from, to, paths }) => [
    paths.some((path) => marksOn(path).some(({ kind }) => kind !== "used")),
    paths.some(({ source, destination, access }) => access !== "denied" && [source, destination].some((end) => nodes[end].kind === "wildcard")),
    isOwn.has(from) && isOwn.has(to),
    paths.length,
  ];
  const ranked = arrows.map((arrow) => ({ arrow, weight: weight(arrow) }))
    .sort((first, second) => second.weight.map((value, place) => value - first.weight[place]).find(Boolean) ?? 0);
  const most = own.some(({ style }) => style === "group") ? MOST_BUNDLES : MOST_ARROWS;
  const drawn = ranked.slice(0, most).map(({ arrow }) => arrow);
  const notice = drawn.length < arrows.length
    ? `${drawn.length} of ${counted(arrows.length, "arrows")} are drawn: marks and wide grants first, then the heaviest. Open a box, or the matrix, for all of its paths.`
    : undefined;
  return { boxes: [...new Set([...own, ...drawn.flatMap(({ from, to }) => [from, to])])], arrows: drawn, notice };
}

/** @type {(parent: Box, path: Path, direction: Direction) => Branch} */
function branchOf(parent, path, direction) {
  const node = path[direction.far];
  const key = `${direction.far} ${node} ${path.access}`;
  const box = node === null ? { key, href: hrefOfPath(path), style: "several" } : boxOfNode(node, key);
  box.label = endName(path, direction.far);
  return { box, arrow: arrowOf(...inOrder(direction, parent, box), [path]), children: [] };
}

/** @type {(node: number, direction: Direction) => Path[]} */
function pathsAround(node, direction) {
  if (standsForSeveral(node)) {
    return (edgesAt[direction.near].get(node) ?? []).map((edge) => pathBetween(edge.source, edge.destination));
  }
  if (direction === INBOUND && nodes[node].kind === "caller") return [];
  const { named, summaries } = surroundings(node, direction);
  const isOpen = ({ access }) => access !== "denied";
  const isAboutIt = (path) => path.edge?.[direction.near] === node || marksOn(path).length > 0;
  const denied = [...named, ...summaries.filter(isAboutIt)].filter((path) => !isOpen(path));
  return [...named.filter(isOpen), ...summaries.filter(isOpen), ...denied];
}

/** The open path is drawn even if a filter or a wildcard would hide it. @type {(root: Box, node: number, direction: Direction) => {branches: Branch[], total: number, drawn: number}} */
function neighbourBranches(root, node, direction) {
  const all = pathsAround(node, direction).filter(passesFilters);
  // Everyone else matters more than the last of a long list.
  const [summaries, named] = [true, false].map((wanted) => all.filter((path) => Boolean(path.covers) === wanted));
  const kept = new Set([...summaries.slice(0, 4), ...named].slice(0, MOST_ROWS));
  const shown = all.filter((path) => kept.has(path));
  const open = openPath();
  const isOpenPath = (path) => path.source === open.source && path.destination === open.destination;
  if (open?.[direction.near] === node && !shown.some(isOpenPath)) shown.push(open);
  return { branches: shown.map((path) => branchOf(root, path, direction)), total: Math.max(all.length, shown.length), drawn: shown.length };
}

/** As many of the shortest chains as fit, taking some of each length. @type {(root: Box, node: number, direction: Direction) => {branches: Branch[], total: number, drawn: number}} */
function chainBranches(root, node, direction) {
  const steps = chainsFrom(node, direction, openHops(), carriesCalls);
  const stepTo = new Map(steps.map((step) => [step.node, step]));
  const top = { box: root, children: [] };
  const branchAt = new Map([[node, top]]);
  let rows = 1;
  const grow = (step) => {
    if (branchAt.has(step.node)) return;
    if (!branchAt.has(step.parent)) grow(stepTo.get(step.parent));
    const parent = branchAt.get(step.parent);
    if (parent.children.length > 0) rows++;
    branchAt.set(step.node, branchOf(parent.box, step.path, direction));
    parent.children.push(branchAt.get(step.node));
  };
  const byLength = [...Map.groupBy(steps, ({ hops }) => hops).values()].slice(0, 5);
  for (let turn = 0; byLength.some((alike) => turn < alike.length); turn++) {
    for (const alike of byLength) {
      if (turn < alike.length && rows < MOST_ROWS) grow(alike[turn]);
    }
  }
  return { branches: top.children, total: steps.length, drawn: branchAt.size - 1 };
}

/** @type {(root: Box, callers: Branch[], callees: Branch[], notice?: string) => Scene} */
function treeScene(root, callers, callees, notice) {
  const flattened = (branches) => branches.flatMap((branch) => [branch, ...flattened(branch.children)]);
  const all = flattened([...callers, ...callees]);
  return { boxes: [root, ...all.map(({ box }) => box)], arrows: all.map(({ arrow }) => arrow), root, callers, callees, notice };
}

/** A node that both calls and is called stands on both sides. @type {(node: number) => Scene} */
function nodeScene(node) {
  const root = { ...boxOfNode(node), style: "focus" };
  const branchesOf = openHops() > 1 && !standsForSeveral(node) ? chainBranches : neighbourBranches;
  const [callers, callees] = [INBOUND, OUTBOUND].map((direction) => branchesOf(root, node, direction));
  const [drawn, total] = [callers.drawn + callees.drawn, callers.total + callees.total];
  const notice = drawn < total ? `${drawn} of ${counted(total, "paths")} are drawn. The panel lists them all.` : undefined;
  return treeScene(root, callers.branches, callees.branches, notice);
}

/** @type {(mark: Mark) => Scene} */
function chainScene(mark) {
  const top = { box: boxOfNode(mark.sources[0]), children: [] };
  let last = top;
  for (const [source, destination] of pairsOf(mark)) {
    last.children.push(branchOf(last.box, pathBetween(source, destination), OUTBOUND));
    last = last.children[0];
  }
  return treeScene(top.box, [], top.children);
}

/** @type {() => Scene} */
function openScene() {
  const [mark, node] = [openMark(), openNode()];
  if (mark?.via.length > 0 && mark.sources.length > 0) return chainScene(mark);
  return node === undefined ? groupScene() : nodeScene(node);
}

/** @type {(arrow: Arrow) => object} */
function selectionOfArrow({ from, to, paths, isBundle }) {
  return isBundle ? { ...NO_SELECTION, from: from.key, to: to.key, bundle: "yes" } : selectionOf(paths[0]);
}

/** @type {(arrow: Arrow) => boolean} */
function isArrowOpen(arrow) {
  const selection = selectionOfArrow(arrow);
  return ["from", "to", "others", "bundle"].every((key) => (selection[key] ?? null) === (address[key] ?? null));
}

/** @type {(arrow: Arrow) => string} */
const arrowTitle = ({ from, to, paths, isBundle }) => (isBundle ? `${from.label} \u2192 ${to.label}` : pathTitle(paths[0]));
