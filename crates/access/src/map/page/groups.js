// Divides a large estate into groups that are few enough to draw, and those into smaller ones.

/** @typedef {{label: string, members: number[]}} Group A group of one is drawn as that node. */

const MOST_BOXES = 30;
const RANGES = 16;
const BY_NAME = "name";

/** @type {string[]} */
const groupings = [...packed.groupings, BY_NAME];
/** @type {() => string} */
const openGrouping = () => (groupings.includes(address.by) ? address.by : groupings[0]);

/** @type {(members: number[], labelOf: (node: number) => string) => Group[]} */
function groupedBy(members, labelOf) {
  const groups = Array.from(Map.groupBy(members, labelOf), ([label, alike]) => ({ label, members: alike }));
  return groups.sort((first, second) => byName(first.label, second.label));
}

/** By the shortest run of words that tells any of them apart. @type {(members: number[]) => Group[]} */
function groupedByPrefix(members) {
  const words = new Map(members.map((node) => [node, nodes[node].name.split(/(?<=[-_./: ])/)]));
  for (let count = 1; ; count++) {
    const prefixOf = (node) => words.get(node).slice(0, count).join("") + (words.get(node).length > count ? "*" : "");
    const groups = groupedBy(members, prefixOf);
    if (groups.length > 1) return groups;
    if (members.every((node) => words.get(node).length <= count)) return groupedBy(members, String);
  }
}

/** Joins neighbours in the alphabet. @type {(groups: Group[]) => Group[]} */
function inRanges(groups) {
  if (groups.length <= MOST_BOXES) return groups;
  const size = Math.ceil(groups.length / Math.min(RANGES, Math.ceil(groups.length / RANGES)));
  const runs = Map.groupBy(groups, (_, place) => Math.floor(place / size)).values();
  return Array.from(runs, (run) => ({ label: `${run[0].label} \u2026 ${run.at(-1).label}`, members: run.flatMap(({ members }) => members) }));
}

/** The chosen grouping comes first, then the others, then names. @type {(members: number[]) => Group[]} */
function divided(members) {
  if (members.length <= MOST_BOXES) return members.map((node) => ({ label: nodes[node].name, members: [node] }));
  const chosen = openGrouping();
  for (const key of chosen === BY_NAME ? [] : new Set([chosen, ...packed.groupings])) {
    const place = packed.groupings.indexOf(key);
    const groups = groupedBy(members, (node) => nodes[node].groups[place] || `no ${key}`);
    if (groups.length > 1) return inRanges(groups);
  }
  return inRanges(groupedByPrefix(members));
}

/**
 * The groups inside the open one, and those around it, each with the address that opens it.
 * @type {() => {trail: string[], members: number[], inside: (Group & {trail: string[]})[], outside: (Group & {trail: string[]})[]}}
 */
function openGroup() {
  let [members, trail] = [parties, []];
  const outside = [];
  const parts = () => divided(members).map((group) => ({ ...group, trail: [...trail, group.label] }));
  for (const label of address.group) {
    const siblings = parts();
    const open = siblings.find((group) => group.label === label);
    if (!open) break;
    outside.push(...siblings.filter((group) => group !== open));
    ({ members, trail } = open);
  }
  return { trail, members, inside: parts(), outside };
}
