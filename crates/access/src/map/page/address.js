// All that the page shows follows from its address, so Back, reload and a copied link work.

/**
 * @typedef {object} Address
 * @property {string} [view] "matrix" or a layer's name; else the graph
 * @property {string} [q] The search
 * @property {string} [service] The node in the middle
 * @property {string} [hops] How far to follow calls from it: a number, or "all"
 * @property {string} [from] With `to`, the path in the panel, or the two boxes of a bundle
 * @property {string} [to]
 * @property {string} [others] In place of one of them: the access of everyone whom no rule names
 * @property {string} [bundle] Set if `from` and `to` are keys of boxes
 * @property {string} [mark] The finding or other mark that was opened
 * @property {string} [by] The grouping
 * @property {string[]} group The open groups, outermost first
 * @property {string[]} hide The accesses that are filtered out, and "unmarked"
 * @property {string} [row] The first row and column of the matrix
 * @property {string} [column]
 */

const LISTS = ["group", "hide"];
const NO_SELECTION = { from: null, to: null, others: null, bundle: null, mark: null };

/** @type {() => Address} */
function readAddress() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const lists = LISTS.map((key) => [key, parameters.getAll(key)]);
  return { ...Object.fromEntries(parameters), ...Object.fromEntries(lists) };
}

/** @type {Address} */
let address = readAddress();

/** The current address with these changes. Null removes a key. @type {(changes: object) => string} */
function hrefWith(changes) {
  const parameters = new URLSearchParams();
  for (const [key, value] of Object.entries({ ...address, ...changes })) {
    for (const item of [value].flat()) {
      if (item !== null && item !== undefined && item !== "") parameters.append(key, item);
    }
  }
  return `#${parameters}`;
}

/** @type {(node: number) => string} */
const hrefOfNode = (node) => hrefWith({ ...NO_SELECTION, view: null, service: nodes[node].name });

/** @type {(path: Path) => object} */
function selectionOf({ source, destination, access }) {
  const isSummary = source === null || destination === null;
  return { ...NO_SELECTION, from: nodes[source]?.name, to: nodes[destination]?.name, others: isSummary ? access : null };
}

/** @type {(path: Path) => string} */
const hrefOfPath = (path) => hrefWith(selectionOf(path));

/** Opens the mark's path, beside whichever end is someone in particular. @type {(mark: Mark) => string} */
function hrefOfMark({ id, sources: [source], destinations: [destination] }) {
  const ends = [destination, source].filter((end) => end !== undefined);
  if (ends.length === 0) return hrefWith({ ...NO_SELECTION, mark: id });
  const service = ends.find((end) => !standsForSeveral(end)) ?? ends[0];
  const path = ends.length === 2 ? { from: nodes[source].name, to: nodes[destination].name } : {};
  return hrefWith({ ...NO_SELECTION, view: null, hops: null, service: nodes[service].name, mark: id, ...path });
}

/** @type {() => number | undefined} */
const openNode = () => nodeNamed.get(address.service);
/** @type {() => Mark | undefined} */
const openMark = () => marks[Number(address.mark)];
/** @type {() => number} */
const openHops = () => (address.hops === "all" ? Infinity : Math.max(1, Number(address.hops) || 1));

/** @type {() => Path | undefined} */
function openPath() {
  const [source, destination] = [address.from, address.to].map((name) => nodeNamed.get(name));
  if (address.bundle || (source === undefined && destination === undefined)) return undefined;
  if (source !== undefined && destination !== undefined) return pathBetween(source, destination);
  const [node, direction] = source === undefined ? [destination, INBOUND] : [source, OUTBOUND];
  const isWanted = (path) => path[direction.far] === null && path.access === address.others;
  return surroundings(node, direction).summaries.find(isWanted);
}

/** @type {(access: Access) => boolean} */
const isAccessShown = (access) => !address.hide.includes(access === "unknown" ? "partial" : access);
/** @type {(path: Path) => boolean} */
const passesFilters = (path) => isAccessShown(path.access) && (!address.hide.includes("unmarked") || marksOn(path).length > 0);
/** @type {(access: Access) => boolean} */
const carriesCalls = (access) => access !== "denied" && isAccessShown(access);
