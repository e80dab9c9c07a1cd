// The map's data, unpacked. Nodes are named by their place in `nodes`.

/**
 * @typedef {"allowed" | "partial" | "unknown" | "denied"} Access
 * @typedef {"party" | "caller" | "outside" | "wildcard" | "union"} NodeKind
 * @typedef {{access: Access, reason: string}} Fallback
 * @typedef {{name: string, kind: NodeKind, detail: string, wildcards: number[], fallback: Fallback,
 *   groups: string[], members: string[]}} MapNode
 * @typedef {{source: number, destination: number, access: Access, label: string, reasons: string[][]}} Edge
 *   Each reason is cut where it names its own path.
 * @typedef {"findings" | "plan" | "traffic" | "guardrails"} LayerName
 * @typedef {{id: number, layer: LayerName, kind: string, title: string, lines: string[],
 *   sources: number[], destinations: number[], via: number[]}} Mark
 * @typedef {{near: "source" | "destination", far: "source" | "destination"}} Direction
 */

/** Most open first. @type {Access[]} */
const ACCESSES = ["allowed", "partial", "unknown", "denied"];
/** @type {Direction} */
const INBOUND = { near: "destination", far: "source" };
/** @type {Direction} */
const OUTBOUND = { near: "source", far: "destination" };

/**
 * @type {{title: string, noun: string, default: string, notes: string[], groupings: string[],
 *   layers: {kind: LayerName, summary: string[]}[], shared: any[], nodes: any[][], edges: any[][], marks: any[][]}}
 */
const packed = JSON.parse(document.getElementById("data").textContent);

/** @type {MapNode[]} */
const nodes = packed.nodes.map(([name, members, traits]) => ({ name, members, ...packed.shared[traits] }));
/** @type {Edge[]} */
const edges = packed.edges.map(([source, destination, traits]) => ({ source, destination, ...packed.shared[traits] }));
/** @type {Mark[]} */
const marks = packed.marks.map(([title, sources, destinations, traits], id) =>
  ({ id, title, sources, destinations, ...packed.shared[traits] }));

/** Numbers in names sort by their value. @type {(first: string, second: string) => number} */
const byName = new Intl.Collator("en", { numeric: true }).compare;
/** @type {(node: number) => boolean} */
const standsForSeveral = (node) => ["wildcard", "union"].includes(nodes[node].kind);
/** The nodes that are someone in particular. @type {number[]} */
const parties = [...nodes.keys()].filter((node) => !standsForSeveral(node))
  .sort((first, second) => byName(nodes[first].name, nodes[second].name));
/** @type {Map<string, number>} */
const nodeNamed = new Map(nodes.map(({ name }, node) => [name, node]));

/** The parties that each wildcard or union stands for. @type {number[][]} */
const coveredBy = nodes.map(() => []);
for (const party of parties) {
  for (const wildcard of nodes[party].wildcards) coveredBy[wildcard].push(party);
}

/** @type {{source: Map<number, Edge[]>, destination: Map<number, Edge[]>}} */
const edgesAt = {
  source: Map.groupBy(edges, (edge) => edge.source),
  destination: Map.groupBy(edges, (edge) => edge.destination),
};

/** @type {(source: number, destination: number) => number} */
const pairKey = (source, destination) => source * nodes.length + destination;
/** @type {Map<number, Edge>} */
const edgeOfPair = new Map(edges.map((edge) => [pairKey(edge.source, edge.destination), edge]));

/** A mark on more pairs than this is listed, and not drawn. */
const MOST_MARKED_PAIRS = 2000;
/** Findings are drawn only when they are opened. @type {Map<number, Mark[]>} */
const marksOfPair = new Map();
for (const mark of marks.filter(({ layer }) => layer !== "findings")) {
  if (mark.sources.length * mark.destinations.length > MOST_MARKED_PAIRS) continue;
  for (const [source, destination] of pairsOf(mark)) {
    const key = pairKey(source, destination);
    if (!marksOfPair.has(key)) marksOfPair.set(key, []);
    marksOfPair.get(key).push(mark);
  }
}

/** The calls that a mark is about: those of a chain, or all between its ends. @type {(mark: Mark) => number[][]} */
function pairsOf({ sources, destinations, via }) {
  if (via.length === 0) return sources.flatMap((source) => destinations.map((destination) => [source, destination]));
  const chain = [...sources, ...via, ...destinations];
  return chain.slice(1).map((destination, step) => [chain[step], destination]);
}

/** @type {(node: number) => string} */
const nameOf = (node) => (nodes[node].name === "*" ? "any service" : nodes[node].name);
/** @type {(count: number, plural: string) => string} */
const counted = (count, plural) => `${count.toLocaleString("en")} ${count === 1 ? plural.slice(0, -1) : plural}`;
