// Places boxes in columns, and routes arrows at right angles so that no two share a stretch.

/**
 * @typedef {{x: number, y: number, width: number, height: number}} Frame
 * @typedef {[number, number]} Point
 * @typedef {{frames: Map<Box, Frame>, routes: Map<Arrow, Point[]>}} Layout
 * @typedef {{box?: Box, column: number, y: number, height: number, left: Leg[], right: Leg[]}} Slot
 *   A box, or the place at which an arrow passes a column.
 * @typedef {{ends: Slot[], ys: number[], track: number}} Leg
 *   An arrow's way through one gap: from the column before it, to the one after or back to the same.
 */

const PITCH = 12;
const ROW = 34;
const MARGIN = 22;
const TREE_GAP = 84;

/** @type {(box: Box) => number} */
const leastHeight = (box) => (box.caption ? 44 : 26);

/** Each box is as tall as its branches, so every arrow is level and none cross. @type {(scene: Scene, boxWidth: (box: Box) => number) => Layout} */
function treeLayout({ root, callers, callees }, boxWidth) {
  const layout = { frames: new Map(), routes: new Map() };
  const rowsOf = (branches) => branches.reduce((sum, { children }) => sum + Math.max(1, rowsOf(children)), 0);
  const rows = Math.max(1, rowsOf(callers), rowsOf(callees));
  const frameAt = (x, row, width, count) => ({ x, y: row * ROW, width, height: count * ROW - 8 });
  layout.frames.set(root, frameAt(0, 0, boxWidth(root), rows));

  for (const [branches, sign] of [[callers, -1], [callees, 1]]) {
    let edge = sign > 0 ? boxWidth(root) : 0;
    let level = [{ children: branches, row: (rows - rowsOf(branches)) / 2 }];
    while (level.some(({ children }) => children.length > 0)) {
      const width = Math.max(...level.flatMap(({ children }) => children.map(({ box }) => boxWidth(box))));
      const near = edge + sign * TREE_GAP;
      level = level.flatMap(({ children, row }) => children.map((branch) => {
        const count = Math.max(1, rowsOf(branch.children));
        const frame = frameAt(sign > 0 ? near : near - width, row, width, count);
        const y = frame.y + frame.height / 2;
        layout.frames.set(branch.box, frame);
        layout.routes.set(branch.arrow, [[Math.min(edge, near), y], [Math.max(edge, near), y]]);
        row += count;
        return { children: branch.children, row: row - count };
      }));
      edge = near + sign * width;
    }
  }
  return layout;
}

/** Callers left of callees, as far as cycles and the number of columns allow. @type {(boxes: Box[], arrows: Arrow[]) => Map<Box, number>} */
function columnsOf(boxes, arrows) {
  const [depths, waiting] = [new Map(), new Set(boxes)];
  const links = arrows.filter(({ from, to }) => from !== to);
  while (waiting.size > 0) {
    const open = links.filter(({ from, to }) => waiting.has(from) && waiting.has(to));
    const cost = (box) => {
      const callers = open.filter(({ to }) => to === box).length;
      return callers === 0 ? -Infinity : callers - open.filter(({ from }) => from === box).length;
    };
    const next = [...waiting].map((box) => ({ box, cost: cost(box) })).reduce((best, it) => (it.cost < best.cost ? it : best)).box;
    waiting.delete(next);
    const earlier = links.filter(({ from, to }) => to === next && depths.has(from));
    depths.set(next, Math.max(-1, ...earlier.map(({ from }) => depths.get(from))) + 1);
  }
  const most = boxes.length <= 16 && arrows.length <= 24 ? 5 : 4;
  if (Math.max(...depths.values()) < most) return depths;
  const inDepthOrder = [...depths.keys()].sort((first, second) => depths.get(first) - depths.get(second));
  return new Map(inDepthOrder.map((box, place) => [box, Math.floor((place * most) / boxes.length)]));
}

/** Moves each slot towards those that it is joined to, and then apart. @type {(column: Slot[], offset: number) => void} */
function settleColumn(column, offset) {
  const middle = (slot) => slot.y + slot.height / 2;
  const wanted = new Map(column.map((slot) => {
    const others = [...slot.left, ...slot.right].flatMap(({ ends }) => ends.filter((end) => end !== slot));
    return [slot, others.length > 0 ? others.reduce((sum, other) => sum + middle(other), 0) / others.length : middle(slot)];
  }));
  column.sort((first, second) => wanted.get(first) - wanted.get(second));
  let [bottom, excess] = [-Infinity, 0];
  for (const slot of column) {
    const top = wanted.get(slot) - slot.height / 2;
    const clearance = slot.box ? PITCH / 2 : 0;
    slot.y = Math.max(Math.round(top / PITCH) * PITCH, Math.ceil((bottom + clearance) / PITCH) * PITCH);
    [bottom, excess] = [slot.y + slot.height + clearance, excess + slot.y - top];
  }
  const shift = Math.round(excess / column.length / PITCH) * PITCH;
  for (const slot of column) slot.y += offset - shift;
}

/** Gives each leg its own port, in the order of the other ends. @type {(slot: Slot, legs: Leg[]) => void} */
function assignPorts(slot, legs) {
  const otherY = ({ ends }) => (ends[0] === slot ? ends[1] : ends[0]).y;
  const first = slot.y + Math.floor((slot.height / PITCH - legs.length) / 2) * PITCH + PITCH / 2;
  legs.toSorted((one, other) => otherY(one) - otherY(other)).forEach((leg, place) => {
    const end = leg.ends.findIndex((it, index) => it === slot && leg.ys[index] === undefined);
    leg.ys[end] = first + place * PITCH;
  });
}

/** A box with one port on a side can move it, so that a leg which is nearly level becomes so. @type {(leg: Leg) => void} */
function levelOut({ ends, ys }) {
  const end = [ends[0].right, ends[1].left].findIndex((legs, place) => ends[place].box && legs.length === 1);
  if (end >= 0 && Math.abs(ys[0] - ys[1]) < PITCH) ys[end] = ys[1 - end];
}

/** Returns how many tracks the gap needs. A leg that is nearly level needs none. @type {(legs: Leg[]) => number} */
function assignTracks(legs) {
  const span = ({ ys }) => [Math.min(...ys), Math.max(...ys)];
  const order = ({ ends, ys }) => {
    if (ends[0].column === ends[1].column) return [0, Math.abs(ys[0] - ys[1])];
    return ys[0] < ys[1] ? [1, -ys[0]] : [2, ys[0]];
  };
  const bent = legs.filter(({ ys }) => Math.abs(ys[0] - ys[1]) >= PITCH);
  bent.sort((first, second) => order(first)[0] - order(second)[0] || order(first)[1] - order(second)[1]);
  bent.forEach((leg, place) => {
    const [top, bottom] = span(leg);
    const beside = bent.slice(0, place).filter((other) => span(other)[0] < bottom + PITCH && span(other)[1] > top - PITCH);
    leg.track = Math.max(0, ...beside.map(({ track }) => track)) + 1;
  });
  return Math.max(0, ...bent.map(({ track }) => track));
}

/** @type {(boxes: Box[], arrows: Arrow[]) => {columns: Slot[][], legsOf: Map<Arrow, Leg[]>, slotOf: Map<Box, Slot>}} */
function slotsAndLegs(boxes, arrows) {
  const columns = [];
  const addSlot = (column, box) => {
    const slot = { box, column, y: (columns[column]?.length ?? 0) * ROW, height: PITCH, left: [], right: [] };
    (columns[column] ??= []).push(slot);
    return slot;
  };
  const slotOf = new Map(Array.from(columnsOf(boxes, arrows), ([box, column]) => [box, addSlot(column, box)]));
  const legsOf = new Map();
  for (const arrow of arrows) {
    const [first, last] = [slotOf.get(arrow.from), slotOf.get(arrow.to)].sort((one, other) => one.column - other.column);
    const stops = [first];
    for (let column = first.column + 1; column < last.column; column++) stops.push(addSlot(column));
    legsOf.set(arrow, [...stops.slice(1), last].map((end, place) => {
      const leg = { ends: [stops[place], end], ys: [undefined, undefined], track: 0 };
      stops[place].right.push(leg);
      (end.column === stops[place].column ? end.right : end.left).push(leg);
      return leg;
    }));
  }
  for (const [box, slot] of slotOf) {
    slot.height = PITCH * Math.max(Math.ceil(leastHeight(box) / PITCH), slot.left.length, slot.right.length);
  }
  return { columns, legsOf, slotOf };
}

/** @type {(scene: Scene, boxWidth: (box: Box) => number) => Layout} */
function columnLayout({ boxes, arrows }, boxWidth) {
  const joined = new Set(arrows.flatMap(({ from, to }) => [from, to]));
  const { columns, legsOf, slotOf } = slotsAndLegs(boxes.filter((box) => joined.has(box)), arrows);
  for (let round = 0; round < 12; round++) {
    // Neighbouring columns are half a pitch apart, so that level stretches from both sides never meet.
    columns.forEach((column, place) => settleColumn(column, (place % 2) * (PITCH / 2)));
  }
  let x = 0;
  const spans = columns.map((column) => {
    for (const slot of column) [slot.left, slot.right].forEach((legs) => assignPorts(slot, legs));
    return { width: Math.max(0, ...column.filter(({ box }) => box).map(({ box }) => boxWidth(box))) };
  });
  columns.forEach((column, place) => {
    const legs = [...new Set(column.flatMap(({ right }) => right))];
    legs.forEach(levelOut);
    const tracks = assignTracks(legs);
    Object.assign(spans[place], { left: x, right: x + spans[place].width });
    x = spans[place].right + 2 * MARGIN + Math.max(3, tracks) * (PITCH - 2);
  });

  const layout = { frames: new Map(), routes: new Map() };
  for (const [box, { column, y, height }] of slotOf) layout.frames.set(box, { x: spans[column].left, y, width: spans[column].width, height });
  for (const [arrow, legs] of legsOf) {
    const points = legs.flatMap(({ ends, ys, track }) => {
      const start = spans[ends[0].column].right;
      const end = ends[0].column === ends[1].column ? start : spans[ends[1].column].left;
      const trackX = start + MARGIN + (track - 0.5) * (PITCH - 2);
      return [[start, ys[0]], ...(track > 0 ? [[trackX, ys[0]], [trackX, ys[1]]] : []), [end, ys[1]]];
    });
    layout.routes.set(arrow, legs[0].ends[0].box === arrow.from ? points : points.reverse());
  }
  placeInRows(boxes.filter((box) => !joined.has(box)), layout, Math.max(x, 640), boxWidth);
  return layout;
}

/** Boxes without arrows go under the others. @type {(boxes: Box[], layout: Layout, width: number, boxWidth: (box: Box) => number) => void} */
function placeInRows(boxes, layout, width, boxWidth) {
  const cell = { width: Math.max(0, ...boxes.map(boxWidth)), height: Math.max(0, ...boxes.map(leastHeight)) };
  const perRow = Math.max(1, Math.floor(width / (cell.width + PITCH)));
  const top = boundsOf(layout).y + boundsOf(layout).height + ROW;
  boxes.forEach((box, place) => {
    const [x, y] = [(place % perRow) * (cell.width + PITCH), top + Math.floor(place / perRow) * (cell.height + PITCH)];
    layout.frames.set(box, { x, y, ...cell });
  });
}

/** @type {(layout: Layout) => Frame} */
function boundsOf({ frames, routes }) {
  const corners = [...frames.values()].flatMap(({ x, y, width, height }) => [[x, y], [x + width, y + height]]);
  const points = [...corners, ...[...routes.values()].flat()];
  if (points.length === 0) return { x: 0, y: 0, width: 0, height: 0 };
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return { x, y, width: Math.max(...xs) - x, height: Math.max(...ys) - y };
}
