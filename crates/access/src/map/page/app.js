// Draws the page for its address, and follows the address as it changes.

/** @type {() => void} */
function draw() {
  address = readAddress();
  if (address.view !== "matrix" && !layerNames.includes(address.view)) delete address.view;
  if (part("search").value !== (address.q ?? "")) part("search").value = address.q ?? "";
  keepingFocus(() => {
    let controls = [];
    if (address.view === "matrix") controls = [filters(), ...drawMatrix()];
    else if (address.view) drawLayer(address.view);
    else controls = [filters(), ...graphControls()];
    part("toolbar").replaceChildren();
    fill(part("toolbar"), {}, controls);
    // After the toolbar, whose height decides how much room it has.
    if (!address.view) drawGraph();
    drawTabs();
    drawNames();
    drawPanel();
  });
  document.title = [address.service, packed.title].filter(Boolean).join(" \u00b7 ");
}

/** @type {(href: string, method?: "pushState" | "replaceState") => void} */
function go(href, method = "pushState") {
  if (href !== location.hash) history[method](null, "", href);
  draw();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.getAttribute("href"));
});
document.addEventListener("keydown", (event) => {
  if (event.target === part("search")) return;
  if (event.key === "Escape") go(hrefWith(NO_SELECTION));
  if (event.key === "/") {
    event.preventDefault();
    part("search").select();
  }
});
// One search is one step back, however many letters it has.
part("search").addEventListener("input", ({ target }) => {
  go(hrefWith({ q: target.value, row: null, column: null }), address.q ? "replaceState" : "pushState");
});
part("search").addEventListener("keydown", ({ key }) => {
  const [best] = searchResults();
  if (key === "Enter" && searchText() && best !== undefined) go(hrefOfNode(best));
  if (key === "ArrowDown") part("names").querySelector("a")?.focus();
});
addEventListener("popstate", draw);

part("title").textContent = packed.title;
fill(part("summary"), {}, [
  `${counted(parties.length, packed.noun)}, ${counted(edges.length, "paths")}. `, html("strong", {}, packed.default),
]);
part("notes").replaceChildren(...packed.notes.map((note) => html("p", { class: "notice" }, note)));
drawLegend();
draw();
