// Zoom, drag and fit.

/** @typedef {{fit: () => void, zoom: (factor: number) => void, locate: (event: MouseEvent) => Point, scale: () => number, hasDragged: () => boolean}} Camera */

const ZOOM_STEP = 1.3;
const FIT_MARGIN = 18;
const LARGEST_FIT = 1.2;
/** A pointer that moves less than this many pixels has clicked. */
const DRAG_THRESHOLD = 4;

/** @type {(canvas: SVGSVGElement, world: SVGGElement, bounds: Frame) => Camera} */
function cameraOver(canvas, world, bounds) {
  let [x, y, scale, isFitted, travelled] = [0, 0, 1, true, 0];
  /** @type {Map<number, Point>} */
  const pointers = new Map();
  const show = () => world.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  const onCanvas = ({ clientX, clientY }) => {
    const { left, top } = canvas.getBoundingClientRect();
    return [clientX - left, clientY - top];
  };
  const pan = (right, down) => {
    [x, y, isFitted] = [x + right, y + down, false];
    show();
  };
  const zoom = (factor, [fixedX, fixedY] = [canvas.clientWidth / 2, canvas.clientHeight / 2]) => {
    const change = Math.min(6, Math.max(0.05, scale * factor)) / scale;
    scale *= change;
    pan((fixedX - x) * (1 - change), (fixedY - y) * (1 - change));
  };
  const fit = () => {
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    const room = [(width - 2 * FIT_MARGIN) / bounds.width, (height - 2 * FIT_MARGIN) / bounds.height];
    scale = Math.max(0.05, Math.min(LARGEST_FIT, ...room));
    [x, y] = [width / 2 - (bounds.x + bounds.width / 2) * scale, height / 2 - (bounds.y + bounds.height / 2) * scale];
    isFitted = true;
    show();
  };

  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoom(Math.exp(-Math.max(-100, Math.min(100, event.deltaY)) / 400), onCanvas(event));
  }, { passive: false });
  canvas.addEventListener("dragstart", (event) => event.preventDefault());
  canvas.addEventListener("pointerdown", (event) => {
    if (pointers.size === 0) travelled = 0;
    pointers.set(event.pointerId, onCanvas(event));
  });
  canvas.addEventListener("pointermove", (event) => {
    const [before, now] = [pointers.get(event.pointerId), onCanvas(event)];
    if (!before) return;
    pointers.set(event.pointerId, now);
    travelled += distance(before, now);
    if (travelled < DRAG_THRESHOLD) return;
    canvas.setPointerCapture(event.pointerId);
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (other) zoom(distance(now, other) / (distance(before, other) || 1), other);
    else pan(now[0] - before[0], now[1] - before[1]);
  });
  for (const type of ["pointerup", "pointercancel", "pointerleave"]) {
    canvas.addEventListener(type, ({ pointerId }) => pointers.delete(pointerId));
  }
  canvas.addEventListener("keydown", (event) => {
    const actions = { "+": () => zoom(ZOOM_STEP), "=": () => zoom(ZOOM_STEP), "-": () => zoom(1 / ZOOM_STEP), 0: fit };
    if (!event.ctrlKey && !event.metaKey) actions[event.key]?.();
  });
  canvas.addEventListener("focusin", ({ target }) => {
    if (pointers.size > 0) return;
    const [inner, outer] = [target, canvas].map((element) => element.getBoundingClientRect());
    const shortfall = (low, high) => Math.max(0, outer[low] - inner[low]) || Math.min(0, outer[high] - inner[high]);
    if (shortfall("left", "right") || shortfall("top", "bottom")) pan(shortfall("left", "right"), shortfall("top", "bottom"));
  });
  new ResizeObserver(() => isFitted && fit()).observe(canvas);
  fit();
  const locate = (event) => [(onCanvas(event)[0] - x) / scale, (onCanvas(event)[1] - y) / scale];
  return { fit, zoom, locate, scale: () => scale, hasDragged: () => travelled >= DRAG_THRESHOLD };
}
