// Saves what the plot has in sight, with a title and its legend.

const SAVED = { frame: 700, title: 30, line: 20, letter: 8 }; // pixels

async function savePlot({ plot, view, ring }) {
  const ringed = ring.data;
  ring.data = { x: [], y: [], size: [] }; // which tree is picked means nothing in a file
  const doc = plot.document.to_json();
  ring.data = ringed;
  Object.assign(doc.roots[0].attributes, {
    sizing_mode: null,
    frame_width: SAVED.frame,
    frame_height: Math.round((SAVED.frame * plot.inner_height) / plot.inner_width),
  });
  const { svg, width, height } = await redrawnAsSvg({ doc, root_id: plot.id });

  const write = (text, x, y) => {
    addShape(svg, "text", { x, y, "font-family": "Helvetica, Arial, sans-serif", "font-size": 13 })
      .textContent = text;
  };
  const title = `${document.title}. ${view.title}`;
  write(title, SAVED.line, -SAVED.title / 3);
  const entries = [...document.querySelectorAll(".legend button:has(path)")];
  const names = entries.map((entry) => entry.textContent.trim());
  entries.forEach((entry, place) => {
    const [x, y] = [width + SAVED.line, (place + 1) * SAVED.line];
    const mark = svg.appendChild(entry.querySelector("path").cloneNode());
    mark.setAttribute("transform", `translate(${x} ${y})`);
    write(names[place], x + 12, y + 4);
  });
  const legendWidth = 2 * SAVED.line + SAVED.letter * Math.max(...names.map((name) => name.length));
  const whole = [width + legendWidth, SAVED.title + Math.max(height, (names.length + 1) * SAVED.line)];
  svg.setAttribute("viewBox", `0 ${-SAVED.title} ${whole.join(" ")}`);
  svg.setAttribute("width", whole[0]);
  svg.setAttribute("height", whole[1]);
  download(svgBlob(svg), `${title.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 100)}.svg`);
}
