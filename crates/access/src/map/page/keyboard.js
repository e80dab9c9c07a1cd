// Each region is one tab stop, and the arrow keys move within it.

const CONTROLS = "a[href], button, summary";
const REGIONS = [...document.querySelectorAll("[data-region]")];

/** @type {(region: Element) => Element[]} */
const controlsOf = (region) => [...region.querySelectorAll(CONTROLS)]
  .filter((control) => control.matches("summary") || !control.closest("details:not([open])"));

/** Makes `chosen`, else the current or the first control, the region's tab stop. @type {(region: Element, chosen?: Element) => Element | undefined} */
function setTabStop(region, chosen) {
  const controls = controlsOf(region);
  const stop = chosen ?? controls.find((control) => control.matches("[aria-current=true]")) ?? controls[0];
  for (const control of region.querySelectorAll(CONTROLS)) control.setAttribute("tabindex", control === stop ? 0 : -1);
  return stop;
}

/** @type {(region: Element, event: KeyboardEvent) => void} */
function moveFocus(region, event) {
  const controls = controlsOf(region);
  const here = controls.indexOf(event.target);
  const rowLength = event.target.closest("tr")?.querySelectorAll(CONTROLS).length ?? 1;
  const moves = {
    ArrowRight: here + 1, ArrowLeft: here - 1, ArrowDown: here + rowLength, ArrowUp: here - rowLength,
    Home: 0, End: controls.length - 1,
  };
  if (!(event.key in moves) || event.altKey || event.shiftKey || event.metaKey) return;
  event.preventDefault();
  controls[moves[event.key]]?.focus();
}

/** Runs `redraw`, and gives the focus back to the same control or else to its region. @type {(redraw: () => void) => void} */
function keepingFocus(redraw) {
  const focused = document.activeElement;
  const home = focused?.closest("[data-region]");
  redraw();
  for (const region of REGIONS) {
    const isSame = (control) => control === focused || (control.dataset.key && control.dataset.key === focused.dataset.key);
    const stop = setTabStop(region, region === home ? controlsOf(region).find(isSame) : undefined);
    if (region === home && stop !== focused) (stop ?? part("search")).focus({ preventScroll: true });
  }
}

for (const region of REGIONS) {
  region.addEventListener("keydown", (event) => moveFocus(region, event));
  region.addEventListener("focusin", ({ target }) => {
    if (!target.matches(CONTROLS)) return;
    region.querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
    target.setAttribute("tabindex", 0);
  });
}
