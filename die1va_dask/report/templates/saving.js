// What both offline pages need to save a figure, and to be printed.

const PAINTING_MILLISECONDS = 1000;

// On a busy machine bokeh can replace a paint that is overdue, and then never says that it is ready.
function painted(view) {
  return Promise.race([view.ready, new Promise((done) => setTimeout(done, PAINTING_MILLISECONDS))]);
}

// Off the screen, since a figure inside a folded section could not measure itself.
async function draw(item) {
  const element = document.getElementById("studio").appendChild(document.createElement("div"));
  const views = await Bokeh.embed.embed_item(item, element);
  const [view] = views.roots;
  const owner = view.model.document;
  if (!owner.is_idle) await new Promise((done) => owner.idle.connect(done));
  await painted(view);
  function discard() {
    views.clear();
    element.remove();
    Bokeh.documents.splice(Bokeh.documents.indexOf(owner), 1);
  }
  return { element, view, discard, width: view.bbox.width, height: view.bbox.height };
}

async function asSvg({ view, width, height }) {
  const text = await (await view.export("svg").to_blob()).text();
  const svg = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  return svg;
}

// Of a figure in any backend, which is drawn anew as vectors.
async function redrawnAsSvg(item) {
  item = structuredClone(item);
  item.doc.roots[0].attributes.output_backend = "svg";
  const drawn = await draw(item);
  const svg = await asSvg(drawn);
  drawn.discard();
  return { svg, width: drawn.width, height: drawn.height };
}

function svgBlob(svg) {
  return new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
}

function download(blob, file) {
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: file }).click();
}

function unfoldForPrint() {
  const folded = document.querySelectorAll("details:not([open])");
  const setOpen = (open) => folded.forEach((section) => (section.open = open));
  setOpen(true);
  addEventListener("afterprint", () => setOpen(false), { once: true });
}

addEventListener("beforeprint", unfoldForPrint);
