// Finding a tree, and showing the one that is picked. Users' text goes in only as text nodes.

const byId = (id) => document.getElementById(id);
const inventory = JSON.parse(byId("inventory").textContent);
const trees = inventory.trees; // columns; a tree is a row number
const rowOfId = new Map(trees.tree_id.map((id, row) => [id, row]));
const MOST_MATCHES = 8;
const PICTURE = { left: 44, right: 320, top: 8, ground: 242, mostTicks: 6 };
let picked = null;

function start() {
  document.addEventListener("click", (event) => {
    const id = event.target.closest("[data-tree]")?.dataset.tree;
    if (id !== undefined) goTo(rowOfId.get(id));
  });
  byId("wanted").addEventListener("input", offerMatches);
  byId("find").addEventListener("submit", (event) => {
    event.preventDefault();
    const [row] = matchingRows();
    if (row !== undefined) pick(row);
  });
  if (inventory.views.length) treePlot.listen();
  else listAllTrees();
  pick(Math.max(trees.visit.indexOf(1), 0));
}

function pick(row) {
  picked = row;
  byId("tree-id").textContent = `Tree ${trees.tree_id[row]}`;
  byId("tree-name").replaceChildren(element("b", nameOf(row)), whoNamed(row));
  drawPicture(trees.picture[row]);
  const facts = factsOf(row).filter(([, text]) => text);
  byId("facts").replaceChildren(
    ...facts.flatMap(([term, text]) => [element("dt", term), element("dd", text)]),
  );
  const reasons = trees.why[row].split(" | ").filter(Boolean);
  byId("reasons").replaceChildren(...reasons.map((reason) => element("li", reason)));
  byId("why").hidden = !reasons.length;
  if (inventory.views.length) treePlot.showPicked();
  else byId("all-trees").selectedIndex = row;
}

function goTo(row) {
  pick(row);
  byId("tree").focus({ preventScroll: true });
  byId("tree").scrollIntoView({ block: "nearest" });
}

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function addShape(svg, tag, attributes) {
  const shape = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  return shape;
}

function nameOf(row) {
  return trees.final_species[row] || "Unnamed";
}

function whoNamed(row) {
  return { field: ", named in the field", model: ", named by the model" }[trees.named_by[row]] ?? "";
}

function percent(share) {
  return share === null ? "" : `${Math.round(100 * share)}%`;
}

function measure(value, unit, factor = 1) {
  if (value === null) return "";
  return `${(factor * value).toLocaleString("en", { maximumSignificantDigits: 3 })} ${unit}`;
}

function factsOf(row) {
  const tree = Object.fromEntries(Object.entries(trees).map(([name, column]) => [name, column[row]]));
  const probability = percent(tree.probability);
  const heldOut = tree.named_by === "field" ? ", by a model that never saw it" : "";
  const reason = tree.check && tree.reason.includes(tree.check) ? "" : `: ${tree.reason}`;
  const typicality = percent(tree.typicality);
  return [
    ["Probability", tree.final_species && probability && probability + heldOut],
    ["Plausible", tree.plausible],
    ["Typicality", typicality && `${typicality} of known trees are at least as strange`],
    ["Check", tree.check],
    ["Doubt", tree.doubt && `The model would say ${tree.doubt[0]} (${percent(tree.doubt[1])}).`],
    ["Visit", tree.visit && `No. ${tree.visit.toLocaleString("en")}${reason}`],
    ["Height", measure(tree.height, "m")],
    ["DBH", measure(tree.dbh, "cm", 100)],
    ["Volume", measure(tree.volume, "m³")],
    ["x, y", tree.position],
  ];
}

// A picture is the metres in a pixel, a space, and a PNG in base64.
function drawPicture(picture) {
  const svg = byId("picture");
  svg.replaceChildren();
  svg.toggleAttribute("hidden", !picture);
  if (!picture) return;
  const add = (tag, attributes) => addShape(svg, tag, attributes);
  const [metresPerPixel, png] = picture.split(" ");
  const [columns, rows] = sizeOfPng(png);
  const { left, right, top, ground, mostTicks } = PICTURE;
  const zoom = Math.min((right - left) / columns, (ground - top) / rows);
  const [width, height] = [zoom * columns, zoom * rows];
  const href = `data:image/png;base64,${png}`;
  add("image", { href, x: (left + right - width) / 2, y: ground - height, width, height });
  add("line", { x1: left, x2: right, y1: ground, y2: ground });
  add("line", { x1: left, x2: left, y1: top, y2: ground });

  const perMetre = zoom / metresPerPixel;
  const tallest = (ground - top) / perMetre;
  const step = [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20].find((m) => m * mostTicks > tallest) ?? 50;
  for (let metres = 0; metres <= tallest; metres += step) {
    const y = ground - metres * perMetre;
    add("line", { x1: left - 4, x2: left, y1: y, y2: y });
    add("text", { x: left - 7, y }).textContent = `${+metres.toFixed(2)} m`;
  }
}

function sizeOfPng(png) {
  const header = Uint8Array.from(atob(png.slice(0, 32)), (letter) => letter.charCodeAt(0));
  return [16, 20].map((offset) => new DataView(header.buffer).getUint32(offset));
}

// The very id first, then those that hold it in any case, the shortest first.
function matchingRows() {
  const typed = byId("wanted").value.trim();
  if (!typed) return [];
  const ids = trees.tree_id.filter((id) => id.toLowerCase().includes(typed.toLowerCase()));
  ids.sort((one, other) => (other === typed) - (one === typed) || one.length - other.length);
  return ids.map((id) => rowOfId.get(id));
}

function offerMatches() {
  const rows = matchingRows();
  const offers = rows.slice(0, MOST_MATCHES).map((row) => {
    const button = element("button", trees.tree_id[row]);
    button.dataset.tree = trees.tree_id[row];
    return Object.assign(button, { type: "button", className: "link" });
  });
  const more = rows.length - offers.length;
  if (more) offers.push(`and ${more.toLocaleString("en")} more`);
  if (!rows.length && byId("wanted").value.trim()) offers.push("No tree has such an id.");
  byId("matches").replaceChildren(...offers);
}

function listAllTrees() {
  const options = document.createDocumentFragment();
  trees.tree_id.forEach((id, row) => options.append(new Option(`${id}: ${nameOf(row)}`)));
  byId("all-trees").append(options);
  byId("all-trees").addEventListener("change", (event) => pick(event.target.selectedIndex));
}
