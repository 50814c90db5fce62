// Draws the report's figures to fit the window, and saves them.

const drawings = JSON.parse(document.getElementById("drawings").textContent);
const main = document.querySelector("main");
const slots = [...document.querySelectorAll("[data-figure]")];
const shown = new Map(); // for each slot, its layout and what `draw` gave
const pageWidth = () => document.documentElement.clientWidth;
const NARROW_PIXELS = 760;
const SETTLING_MILLISECONDS = 250;
const PNG_SCALE = 6;

// A figure that is wider than the page is shown whole, as a smaller still.
async function fit(slot, layout, room) {
  if (shown.get(slot)?.layout !== layout) {
    const drawn = await draw(drawings[slot.dataset.figure][layout]);
    shown.get(slot)?.discard();
    shown.set(slot, { layout, ...drawn });
    slot.querySelector(".still").replaceChildren();
  }
  const drawn = shown.get(slot);
  const still = slot.querySelector(".still");
  const live = slot.querySelector(".live");
  const tooWide = drawn.width > room && drawn.view.model.output_backend === "svg";
  if (tooWide && !still.firstChild) still.append(await asSvg(drawn));
  if (!live.contains(drawn.element)) live.append(drawn.element);
  slot.classList.toggle("shrunk", tooWide);
}

async function fitAll() {
  const room = main.querySelector("h1").clientWidth;
  const narrow = pageWidth() <= NARROW_PIXELS;
  if (!room) return; // a hidden frame, say
  for (const slot of slots) {
    await fit(slot, narrow && "narrow" in drawings[slot.dataset.figure] ? "narrow" : "wide", room);
  }
}

async function asPng({ svg, width, height }) {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(svg))}`;
  await image.decode();
  const canvas = new OffscreenCanvas(PNG_SCALE * width, PNG_SCALE * height);
  const context = Object.assign(canvas.getContext("2d"), { fillStyle: "white" });
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}

// Always the wide layout, drawn anew as vectors so that a PNG can be sharper than the screen.
async function save(slot, file) {
  const drawn = await redrawnAsSvg(drawings[slot.dataset.figure].wide);
  download(file.endsWith(".png") ? await asPng(drawn) : svgBlob(drawn.svg), file);
}

function wireButtons(slot) {
  const saving = slot.querySelector(".save");
  saving.onclick = () => save(slot, saving.dataset.file);
  const enlarging = slot.querySelector(".enlarge");
  enlarging.onclick = () => enlarging.setAttribute("aria-pressed", slot.classList.toggle("enlarged"));
}

// Until the window has kept one width for a moment. A screenshot, too, changes it in passing.
async function keepFitted() {
  if (main.getAttribute("aria-busy") === "true") return;
  main.setAttribute("aria-busy", true);
  for (let fitted; fitted !== pageWidth(); ) {
    const width = pageWidth();
    if (shown.size) await new Promise((done) => setTimeout(done, SETTLING_MILLISECONDS));
    if (width === pageWidth()) await fitAll().then(() => (fitted = width));
  }
  main.setAttribute("aria-busy", false);
}

slots.forEach(wireButtons);
addEventListener("resize", keepFitted);
keepFitted();
