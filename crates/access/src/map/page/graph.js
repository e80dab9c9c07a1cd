// The graph: everything as it was laid out, or one node between its callers and its callees.

const NODE_HEIGHT = 34;
const ROW_HEIGHT = 44;
const COLUMN_GAP = 110;
const LONGEST_LABEL = 40;
const MOST_NEIGHBOURS = 200;

/** @type {(node: number) => string} */
function labelOf(node) {
  const letters = [...map.nodes[node].name];
  return letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL - 1).join("")}\u2026` : letters.join("");
}

/** @type {(placed: Placed) => Element} */
function drawNode({ node, x, y, width }) {
  return svg(
    "g",
    { class: node === state.node ? "node current" : "node", click: () => selectNode(node) },
    svg("title", {}, map.nodes[node].name),
    svg("rect", { x: x - width / 2, y: y - NODE_HEIGHT / 2, width, height: NODE_HEIGHT, rx: 7 }),
    svg("text", { x, y }, labelOf(node)),
  );
}

/** @type {(path: Verdict, curve: string, reversed?: boolean) => Element} */
function drawEdge(path, curve, reversed) {
  const click = (event) => {
    document.querySelector(".edge.current")?.classList.remove("current");
    event.currentTarget.classList.add("current");
    showPath(path);
  };
  return svg(
    "g",
    { class: `edge ${path.access}`, click },
    svg("title", {}, `${pathName(path)} ${path.label}`),
    svg("path", { d: curve, [reversed ? "marker-start" : "marker-end"]: "url(#arrow)" }),
    svg("path", { d: curve, class: "target" }),
  );
}

/** @type {(view: Element, shapes: Element[]) => void} */
function frame(view, shapes) {
  const picture = svg("svg", { class: "graph", role: "img", "aria-label": "Who may reach whom" }, ...shapes);
  view.append(picture);
  const { x, y, width, height } = picture.getBBox();
  picture.setAttribute("viewBox", `${x - 10} ${y - 10} ${width + 20} ${height + 20}`);
  picture.style.width = `${width + 20}px`;
  picture.style.minWidth = `${(width + 20) * 0.6}px`;
}

/** @type {(view: Element, node: number) => void} */
function drawNeighbourhood(view, node) {
  const { inbound, outbound } = neighbours(node);
  const widthOf = (nodes) => Math.max(3, ...nodes.map((it) => labelOf(it).length)) * 7.9 + 28;
  const middle = widthOf([node]);
  const column = (all, end, side) => {
    const paths = all.slice(0, MOST_NEIGHBOURS);
    const width = widthOf(paths.map((path) => path[end]));
    const [near, far] = [(side * middle) / 2, side * (middle / 2 + COLUMN_GAP)];
    return paths.flatMap((path, row) => {
      // A long column starts beside the node, so that both are in view.
      const y = (row - Math.min((paths.length - 1) / 2, 6)) * ROW_HEIGHT;
      const bend = (near + far) / 2;
      const curve = `M ${near} 0 C ${bend} 0 ${bend} ${y} ${far} ${y}`;
      return [drawEdge(path, curve, side < 0), drawNode({ node: path[end], x: far + (side * width) / 2, y, width })];
    });
  };
  if (Math.max(inbound.length, outbound.length) > MOST_NEIGHBOURS) {
    view.append(html("p", { class: "faint" }, `The first ${MOST_NEIGHBOURS} on each side are drawn; the list has all.`));
  }
  const centre = drawNode({ node, x: 0, y: 0, width: middle });
  frame(view, [...column(inbound, "source", -1), ...column(outbound, "destination", 1), centre]);
}

/** @type {(view: Element) => void} */
function drawGraph(view) {
  if (state.node !== null) {
    if (map.layout) view.append(html("button", { click: () => selectNode(null) }, "Show all"));
    drawNeighbourhood(view, state.node);
  } else if (map.layout) {
    const edges = map.layout.edges.map(({ edge, path, reversed }) => drawEdge(map.edges[edge], path, reversed));
    frame(view, [...edges, ...map.layout.nodes.map(drawNode)]);
  } else {
    view.append(html("p", { class: "faint" }, "No rule names a path."));
  }
}
