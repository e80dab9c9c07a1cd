// Draws a scene, and answers the pointer.

const WIDEST_LABEL = 210;
const LABEL_PADDING = 10;

/** What is on the canvas. @type {{key: string, scene: Scene, links: Map<Arrow, Element>, camera: Camera} | undefined} */
let drawing;

/** @type {(box: Box, frame: Frame, label: string) => Element} */
function drawBox(box, { x, y, width, height }, label) {
  const line = (text, style, offset) => svg("text", { class: style, x: x + width / 2, y: y + height / 2 + offset }, text);
  const name = [box.label, box.caption].filter(Boolean).join(", ");
  return svg("a", { class: `node ${box.style}`, href: box.href, "aria-label": name, "data-key": box.key },
    svg("title", {}, box.label),
    svg("rect", { x, y, width, height, rx: 6 }),
    box.caption ? [line(label, "label", -8), line(box.caption, "caption", 9)] : line(label, "label", 0));
}

/** @type {(arrow: Arrow, route: Point[], badge?: Point) => Element} */
function drawArrow(arrow, route, badge) {
  const { paths, access, isBundle } = arrow;
  const mark = MARK_LOOKS[markKindsAmong(paths.flatMap(marksOn))[0]];
  const summary = isBundle ? `${counted(paths.length, "paths")}, ${ACCESS_LOOKS[access].word}` : pathSummary(paths[0]);
  const name = `${arrowTitle(arrow)}: ${summary}`;
  const [[x, y], tip, d] = [badge ?? [], route.at(-1), outlineOf(route)];
  const back = tip[0] > route.at(-2)[0] ? -9 : 9;
  const width = isBundle ? Math.min(4, 1.5 + Math.log10(paths.length)) : 1.5;
  return svg("a", { class: `edge ${access} ${mark?.tone ?? ""}`, href: hrefWith(selectionOfArrow(arrow)), "aria-label": name, "data-key": name },
    svg("title", {}, name),
    svg("path", { class: "halo", d }),
    svg("path", { class: "line", d, "stroke-width": width }),
    svg("polygon", { points: `${tip} ${tip[0] + back},${tip[1] - 4} ${tip[0] + back},${tip[1] + 4}` }),
    badge && [svg("circle", { cx: x, cy: y, r: BADGE }), svg("text", { x, y }, mark?.sign ?? ACCESS_LOOKS[access].sign)]);
}

/** @type {(scene: Scene, key: string) => void} */
function drawScene(scene, key) {
  const labels = labelsFor(scene.boxes.map(({ label }) => label), WIDEST_LABEL);
  const boxWidth = ({ label, caption }) => Math.max(40, widthOf(labels.get(label)), widthOf(caption ?? "")) + 2 * LABEL_PADDING;
  const layout = (scene.root ? treeLayout : columnLayout)(scene, boxWidth);
  const badges = placeBadges(layout.routes);
  const links = new Map(scene.arrows.map((arrow) => [arrow, drawArrow(arrow, layout.routes.get(arrow), badges.get(arrow))]));
  const boxes = new Map(scene.boxes.map((box) => [box, drawBox(box, layout.frames.get(box), labels.get(box.label))]));
  const world = svg("g", {}, [...boxes.values()], [...links.values()]);
  const canvas = svg("svg", { id: "canvas", role: "group", "aria-label": "Graph. Arrow keys move, plus and minus zoom, and 0 fits." }, world);
  const isEmpty = scene.boxes.length === 0;
  fill(part("view"), {}, [scene.notice && html("p", { class: "notice" }, scene.notice), isEmpty ? aside(`There are no ${packed.noun}.`) : canvas]);
  const camera = cameraOver(canvas, world, boundsOf(layout));
  drawing = { key, scene, links, camera };

  const pointedAt = (event) => (event.target.closest(".node") ? undefined : arrowAt(camera.locate(event), layout.routes, camera.scale()));
  canvas.addEventListener("pointermove", (event) => {
    const [pointed, node] = [pointedAt(event), event.target.closest(".node")];
    for (const [arrow, link] of links) {
      link.classList.toggle("pointed", arrow === pointed || [arrow.from, arrow.to].some((box) => boxes.get(box) === node));
    }
    canvas.classList.toggle("pointing", pointed !== undefined);
  });
  canvas.addEventListener("click", (event) => {
    const isByPointer = event.detail > 0 || event.clientX > 0;
    if (!isByPointer || (!camera.hasDragged() && event.target.closest(".node"))) return;
    event.preventDefault();
    const arrow = camera.hasDragged() ? undefined : pointedAt(event);
    if (arrow) go(hrefWith(selectionOfArrow(arrow)));
  });
}

/** Choosing an arrow keeps the drawing and its zoom. @type {() => void} */
function drawGraph() {
  const key = hrefWith({ ...NO_SELECTION, mark: openMark()?.via.length > 0 ? address.mark : null });
  const lacksOpenPath = () => openNode() !== undefined && openPath() && !drawing.scene.arrows.some(isArrowOpen);
  if (drawing?.key !== key || !part("canvas") || lacksOpenPath()) {
    part("view").replaceChildren();
    drawScene(openScene(), key);
  }
  const isChain = openMark()?.via.length > 0;
  for (const [arrow, link] of drawing.links) link.setAttribute("aria-current", isChain || isArrowOpen(arrow));
}
