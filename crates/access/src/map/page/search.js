// Finding nodes by name.

/** Lower is better; -1 is no match. @type {(node: number, wanted: string) => number} */
function rankOf(node, wanted) {
  const { name, members } = nodes[node];
  const own = name.toLowerCase();
  const tests = [
    () => name === address.q.trim(),
    () => own === wanted,
    () => members.some((member) => member.toLowerCase() === wanted),
    () => own.split("/").at(-1) === wanted,
    () => own.startsWith(wanted),
    () => own.includes(wanted),
    () => members.some((member) => member.toLowerCase().includes(wanted)),
    () => nodes[node].groups.some((group) => group.toLowerCase().includes(wanted)),
  ];
  return tests.findIndex((test) => test());
}

/** @type {() => string} */
const searchText = () => (address.q ?? "").trim().toLowerCase();

/** Best first. Without a search, all of them. @type {() => number[]} */
function searchResults() {
  const wanted = searchText();
  if (!wanted) return parties;
  const ranked = parties.map((node) => ({ node, rank: rankOf(node, wanted) })).filter(({ rank }) => rank >= 0);
  return ranked.sort((first, second) => first.rank - second.rank).map(({ node }) => node);
}

/** @type {() => void} */
function drawNames() {
  const [found, open] = [searchResults(), openNode()];
  const row = (node) => html("a", { class: "row", href: hrefOfNode(node), "data-key": node, "aria-current": node === open }, isolated(nameOf(node)));
  part("names").replaceChildren(found.length > 0 ? listOf(found, row) : aside("Nothing matches."));
}
