// Lines of straight stretches, and which of several a point is on.

const CORNER = 5;
const BADGE = 6;
/** How far from an arrow, in pixels on the screen, a click still counts. */
const REACH = 7;

/** @type {(first: Point, second: Point) => number} */
const distance = (first, second) => Math.hypot(first[0] - second[0], first[1] - second[1]);
/** @type {(from: Point, to: Point, length: number) => Point} */
const towards = (from, to, length) => from.map((value, axis) => value + ((to[axis] - value) * length) / (distance(from, to) || 1));
/** @type {(route: Point[]) => [Point, Point][]} */
const stretchesOf = (route) => route.slice(1).map((end, place) => [route[place], end]);
/** @type {(route: Point[]) => number} */
const lengthOf = (route) => stretchesOf(route).reduce((sum, stretch) => sum + distance(...stretch), 0);

/** The point that lies `offset` beyond the middle of the route. @type {(route: Point[], offset?: number) => Point} */
function middleOf(route, offset = 0) {
  let left = lengthOf(route) / 2 + offset;
  for (const [from, to] of stretchesOf(route)) {
    if (left <= distance(from, to)) return towards(from, to, left);
    left -= distance(from, to);
  }
  return route[0];
}

/** @type {(point: Point, route: Point[]) => number} */
function distanceToRoute(point, route) {
  return Math.min(...stretchesOf(route).map(([from, to]) => {
    const length = distance(from, to) || 1;
    const along = ((point[0] - from[0]) * (to[0] - from[0]) + (point[1] - from[1]) * (to[1] - from[1])) / length;
    return distance(point, towards(from, to, Math.max(0, Math.min(length, along))));
  }));
}

/** The `d` of an SVG path, with rounded corners. @type {(route: Point[]) => string} */
function outlineOf(route) {
  const corners = route.slice(1, -1).map((corner, place) => {
    const near = (other) => towards(corner, other, Math.min(CORNER, distance(corner, other) / 2));
    return `L${near(route[place])}Q${corner} ${near(route[place + 2])}`;
  });
  return `M${route[0]}${corners.join("")}L${route.at(-1)}`;
}

/** Each near its arrow's middle, and off other arrows, where it would look like a junction. @type {(routes: Map<Arrow, Point[]>) => Map<Arrow, Point>} */
function placeBadges(routes) {
  const badges = new Map();
  for (const [arrow, route] of routes) {
    const isClear = (point) => [...badges.values()].every((other) => distance(point, other) > 2 * BADGE + 1)
      && [...routes.values()].every((other) => other === route || distanceToRoute(point, other) > BADGE + 1);
    let spot;
    for (let offset = 0; !spot && offset < lengthOf(route) / 2 - 3 * BADGE; offset += 4) {
      spot = [middleOf(route, offset), middleOf(route, -offset)].find(isClear);
    }
    if (spot) badges.set(arrow, spot);
  }
  return badges;
}

/**
 * The arrow that is nearest, whichever is painted on top. Where two cross, the one whose middle is nearer.
 * @type {(point: Point, routes: Map<Arrow, Point[]>, scale: number) => Arrow | undefined}
 */
function arrowAt(point, routes, scale) {
  const near = Array.from(routes, ([arrow, route]) => ({ arrow, route, gap: distanceToRoute(point, route) }))
    .filter(({ gap }) => gap <= Math.max(BADGE, REACH / scale));
  const least = Math.min(...near.map(({ gap }) => gap));
  const toMiddle = ({ route }) => distance(point, middleOf(route));
  return near.filter(({ gap }) => gap <= least + 1 / scale).sort((first, second) => toMiddle(first) - toMiddle(second))[0]?.arrow;
}
