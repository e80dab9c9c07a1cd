// Names that fit their boxes, in any script.

const LABEL_FONT = "13px system-ui, sans-serif";
const ruler = document.createElement("canvas").getContext("2d");
const graphemes = new Intl.Segmenter();

/** @type {(text: string) => number} */
function widthOf(text) {
  ruler.font = LABEL_FONT;
  return ruler.measureText(text).width;
}

/** Cuts the middle out, since long names tend to differ at the end. @type {(text: string, width: number) => string} */
function shortened(text, width) {
  const full = widthOf(text);
  if (full <= width) return text;
  const letters = Array.from(graphemes.segment(text), ({ segment }) => segment);
  for (let kept = Math.ceil((letters.length * width) / full); kept > 1; kept--) {
    const head = Math.floor(kept * 0.4);
    const cut = `${letters.slice(0, head).join("")}\u2026${letters.slice(head - kept).join("")}`;
    if (widthOf(cut) <= width) return cut;
  }
  return "\u2026";
}

/** Two names that would be cut to the same text are left whole. @type {(names: string[], width: number) => Map<string, string>} */
function labelsFor(names, width) {
  const byLabel = Map.groupBy(new Set(names), (name) => shortened(name, width));
  return new Map([...byLabel].flatMap(([label, alike]) => alike.map((name) => [name, alike.length > 1 ? name : label])));
}
