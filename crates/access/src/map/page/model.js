// The map's data, and the verdict for any pair of nodes. Nodes and edges are named by their place.

/**
 * @typedef {"allowed" | "partial" | "denied" | "unknown"} Access
 * @typedef {{name: string, detail: string, wildcards: number[], fallback: {access: Access, reason: string}}} MapNode
 * @typedef {{source: number, destination: number, access: Access, label: string, reasons: string[]}} Edge
 * @typedef {{kind: string, text: string, node: number | null}} Finding
 * @typedef {{node: number, x: number, y: number, width: number}} Placed
 * @typedef {{nodes: Placed[], edges: {edge: number, path: string, reversed: boolean}[]}} Layout
 * @typedef {{source: number, destination: number, access: Access, label: string, reasons: string[], edge?: Edge}} Verdict
 */

/** @type {{title: string, noun: string, nodes: MapNode[], edges: Edge[], findings: Finding[], notes: string[], layout: Layout | null}} */
const map = JSON.parse(document.getElementById("data").textContent);
const allNodes = [...map.nodes.keys()];
/** @type {Map<string, Edge>} */
const edgeOfPair = new Map(map.edges.map((edge) => [`${edge.source} ${edge.destination}`, edge]));

/** @type {(source: number, destination: number) => Verdict} */
function verdict(source, destination) {
  for (const to of [destination, ...map.nodes[destination].wildcards]) {
    for (const from of [source, ...map.nodes[source].wildcards]) {
      const edge = edgeOfPair.get(`${from} ${to}`);
      if (edge) return { ...edge, source, destination, edge };
    }
  }
  const ends = [source, destination].map((node) => map.nodes[node].fallback);
  const { access, reason } = ends.find((end) => end.access === "unknown") ?? ends.find((end) => end.access === "denied") ?? ends[0];
  return { source, destination, access, label: "", reasons: [reason] };
}

/**
 * The paths into and out of a node that have an edge of their own or a wildcard's.
 * @type {(node: number) => {inbound: Verdict[], outbound: Verdict[]}}
 */
function neighbours(node) {
  const self = [node, ...map.nodes[node].wildcards];
  const others = (near, far) => {
    const touches = (edge) => edge[near] === node || (self.includes(edge[near]) && edge[far] !== node);
    return [...new Set(map.edges.filter(touches).map((edge) => edge[far]))].sort((a, b) => a - b);
  };
  return {
    inbound: others("destination", "source").map((other) => verdict(other, node)),
    outbound: others("source", "destination").map((other) => verdict(node, other)),
  };
}

/**
 * Strings among the children become text, never markup. `click` is the one attribute that is a function.
 * @type {(element: Element, attributes: object, children: (Element | string)[]) => Element}
 */
function fill(element, { click, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  if (click) element.addEventListener("click", click);
  element.append(...children);
  return element;
}

/** @type {(tag: string, attributes: object, ...children: (Element | string)[]) => Element} */
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
/** @type {typeof html} */
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
/** @type {(path: {source: number, destination: number}) => string} */
const pathName = ({ source, destination }) => `${map.nodes[source].name} \u2192 ${map.nodes[destination].name}`;
