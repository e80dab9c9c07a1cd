// Who may call whom: for one pair, around one node, and over several hops.

/**
 * @typedef {{source: number | null, destination: number | null, access: Access, edge?: Edge, reason?: string,
 *   covers?: number[]}} Path
 *   An end that is null is everyone whom no rule names. `covers` are the parties behind such an end,
 *   or behind a wildcard.
 * @typedef {{node: number, path: Path, parent: number, hops: number}} Step
 */

/** @type {(node: number) => number[]} */
const withWildcards = (node) => [node, ...nodes[node].wildcards];

/** Whether the policy has any say on this pair. @type {(source: number, destination: number) => boolean} */
function isPair(source, destination) {
  const [from, to] = [nodes[source], nodes[destination]];
  const isOneHost = source === destination && from.members.length === 1;
  return !isOneHost && to.kind !== "caller" && !(from.kind === "outside" && to.kind === "outside");
}

/** Each list is most exact first. @type {(sources: number[], destinations: number[]) => Edge | undefined} */
function decidingEdge(sources, destinations) {
  for (const destination of destinations) {
    for (const source of sources) {
      const edge = edgeOfPair.get(pairKey(source, destination));
      if (edge) return edge;
    }
  }
  return undefined;
}

/** @type {(source: number, destination: number) => Fallback} */
function fallbackOf(source, destination) {
  const ends = [nodes[source].fallback, nodes[destination].fallback];
  return ends.find((end) => end.access === "unknown") ?? ends.find((end) => end.access === "denied") ?? ends[0];
}

/** @type {(source: number, destination: number) => Path} */
function pathBetween(source, destination) {
  const edge = decidingEdge(withWildcards(source), withWildcards(destination));
  return edge ? { source, destination, access: edge.access, edge } : { source, destination, ...fallbackOf(source, destination) };
}

/** @type {<T>(direction: Direction, near: T, far: T) => [T, T]} */
const inOrder = (direction, near, far) => (direction === OUTBOUND ? [near, far] : [far, near]);

/** Its own marks, else those of the edge that decides it. @type {(path: Path) => Mark[]} */
function marksOn({ source, destination, edge }) {
  if (source === null || destination === null) return [];
  const own = marksOfPair.get(pairKey(source, destination));
  const ofEdge = edge && marksOfPair.get(pairKey(edge.source, edge.destination));
  return own ?? ofEdge?.filter(({ layer }) => layer === "plan") ?? [];
}

/**
 * The callers or the callees of a node.
 * `named` have a rule or a mark that names them, and `summaries` stand for all the others.
 * `barred` are denied by a rule that is not about this node, and matter only where the others are not.
 * @type {(node: number, direction: Direction) => {named: Path[], summaries: Path[], barred: Path[]}}
 */
function surroundings(node, direction) {
  const { near, far } = direction;
  const [named, barred] = [[], []];
  /** @type {Map<Edge | Access, Path>} */
  const summaries = new Map();
  for (const edge of withWildcards(node).flatMap((end) => edgesAt[near].get(end) ?? [])) {
    const path = standsForSeveral(edge[far]) && pathBetween(...inOrder(direction, node, edge[far]));
    if (path && path.edge === edge) summaries.set(edge, { ...path, covers: [] });
  }
  const hasWildcardRule = summaries.size > 0;
  for (const other of parties) {
    const pair = inOrder(direction, node, other);
    const path = pathBetween(...pair);
    const isOwn = edgeOfPair.has(pairKey(...pair)) || marksOfPair.has(pairKey(...pair));
    if (isOwn) named.push(path);
    else if (other === node || !isPair(...pair)) continue;
    else if (path.edge?.[far] === other) (path.access === "denied" ? barred : named).push(path);
    else {
      const key = path.edge ?? path.access;
      if (!summaries.has(key)) summaries.set(key, { ...path, [far]: path.edge?.[far] ?? null, covers: [] });
      summaries.get(key).covers.push(other);
    }
  }
  // Services that do not exist yet get the default too.
  const { fallback, members } = nodes[node];
  const needsDefault = members.length === 0 && !hasWildcardRule && !summaries.has(fallback.access);
  if (needsDefault) summaries.set(fallback.access, { [near]: node, [far]: null, ...fallback, covers: [] });

  const byOpenness = (first, second) => ACCESSES.indexOf(first.access) - ACCESSES.indexOf(second.access);
  const rest = [...summaries.values()].sort(byOpenness);
  const isRestDenied = rest.every(({ access }) => access === "denied");
  return { named: named.sort(byOpenness), summaries: rest, barred: isRestDenied ? [] : barred };
}

/**
 * Every party that a chain of calls connects with `start`, each by a shortest one, nearest first.
 * @type {(start: number, direction: Direction, mostHops: number, isPassable: (access: Access) => boolean) => Step[]}
 */
function chainsFrom(start, direction, mostHops, isPassable) {
  const [steps, seen] = [[], new Set([start])];
  /** The parties not yet reached that a node's wildcards or the default connect it with. @type {Map<string, number[]>} */
  const pools = new Map();
  const candidatesOf = (node) => {
    const { wildcards, fallback } = nodes[node];
    const key = `${wildcards} ${fallback.access}`;
    const isOpen = (other) => {
      const edge = decidingEdge(...inOrder(direction, wildcards, withWildcards(other)));
      return isPassable((edge ?? fallbackOf(...inOrder(direction, node, other))).access);
    };
    const pool = (pools.get(key) ?? parties.filter(isOpen)).filter((other) => !seen.has(other));
    pools.set(key, pool);
    const ends = (edgesAt[direction.near].get(node) ?? []).filter(({ access }) => isPassable(access)).map((edge) => edge[direction.far]);
    return [...ends.flatMap((end) => (standsForSeveral(end) ? coveredBy[end] : [end])), ...pool];
  };
  let frontier = [start];
  for (let hops = 1; hops <= mostHops && frontier.length > 0; hops++) {
    const reached = [];
    for (const parent of frontier) {
      for (const node of candidatesOf(parent)) {
        const pair = inOrder(direction, parent, node);
        if (seen.has(node) || !isPair(...pair)) continue;
        const path = pathBetween(...pair);
        if (!isPassable(path.access)) continue;
        seen.add(node);
        steps.push({ node, path, parent, hops });
        // Outside addresses are many machines, so a call to one does not go on from another.
        if (nodes[node].kind === "party") reached.push(node);
      }
    }
    frontier = reached;
  }
  return steps;
}

/** Every edge, and every marked pair that has none. @type {Path[]} */
const allPaths = [
  ...edges.map((edge) => ({ source: edge.source, destination: edge.destination, access: edge.access, edge })),
  ...[...marksOfPair.keys()].filter((key) => !edgeOfPair.has(key))
    .map((key) => pathBetween(Math.floor(key / nodes.length), key % nodes.length)),
];
