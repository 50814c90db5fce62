// Draws a view of the trees in bokeh's plot, which tells of its size and of taps.

const MARGIN = 1.08; // of a view's extent, when all of it is shown
const ZOOM_STEP = 2;
const PAN_STEP = 0.2; // of what is in sight
const REACH_PIXELS = 22; // from a tap to the mark that it picks: a fingertip
const NEIGHBOURS_ACROSS = 25; // in sight after zooming to a tree
const USUAL_MARK_PIXELS = { least: 3, most: 12 };
const MARK_RATIOS = { least: 0.5, most: 2.2 }; // to the usual mark
const FADED = 0.08;
const symbols = new Map(inventory.symbols);
const GROUPS = {
  field: (row) => trees.named_by[row] === "field",
  model: (row) => trees.named_by[row] === "model",
  unnamed: (row) => !trees.final_species[row],
  visit: (row) => trees.visit[row] !== null && trees.visit[row] <= inventory.listed,
  doubted: (row) => trees.doubt[row] !== null,
};

const clamp = (value, { least, most }) => Math.min(Math.max(value, least), most);
const middleOf = (range) => (range.start + range.end) / 2;
const spanOf = (range) => range.end - range.start;

function extentOf(values) {
  const start = values.reduce((one, other) => Math.min(one, other));
  return { start, end: values.reduce((one, other) => Math.max(one, other)) };
}

// A mark's area follows its tree's DBH.
function markRatios() {
  const known = trees.dbh.filter((dbh) => dbh > 0).sort((one, other) => one - other);
  const median = known[known.length >> 1];
  return trees.dbh.map((dbh) => (dbh > 0 ? clamp(Math.sqrt(dbh / median), MARK_RATIOS) : 1));
}

class TreePlot {
  ratios = markRatios();
  standsOut = null; // a test of rows, while an entry of the legend is pressed

  listen() {
    byId("view").addEventListener("change", (event) => this.show(event.target.selectedIndex));
    byId("zoom-in").addEventListener("click", () => this.move(0, 0, 1 / ZOOM_STEP));
    byId("zoom-out").addEventListener("click", () => this.move(0, 0, ZOOM_STEP));
    byId("zoom-all").addEventListener("click", () => this.lookAtAll());
    byId("zoom-tree").addEventListener("click", () => this.lookAtPicked());
    byId("save").addEventListener("click", () => savePlot(this));
    byId("plot").addEventListener("keydown", (event) => this.keyPressed(event));
    for (const entry of document.querySelectorAll(".legend button")) {
      entry.ariaPressed = "false";
      entry.addEventListener("click", () => this.bringOut(entry));
    }
    window.addEventListener("beforeprint", () => this.makeStill());
  }

  resized(plot, marks, ring) {
    if (!plot.inner_width || !plot.inner_height) return;
    if (this.plot && plot !== this.plot) return; // a copy that is being saved
    if (!this.plot) {
      Object.assign(this, { plot, marks, ring });
      plot.x_range.change.connect(() => this.zoomed());
      this.show(byId("view").selectedIndex);
      this.showPicked();
    } else if (spanOf(plot.x_range) === this.spanOfAll) this.lookAtAll();
    else this.move(0, 0, 1);
  }

  show(number) {
    const view = (this.view = inventory.views[number]);
    byId("view").selectedIndex = number;
    this.extents = [view.x, view.y].map(extentOf);
    // The size that `view.spacing` is a share of, along x
    this.breadth = Math.max(...this.extents.slice(0, view.map_unit ? 2 : 1).map(spanOf)) || 1;
    [this.plot.below[0].axis_label, this.plot.left[0].axis_label] = view.axes;
    const missing = trees.tree_id.length - view.rows.length;
    byId("shown").textContent =
      view.title + (view.map_unit ? ", at one scale on both axes." : ".") +
      (missing ? ` It cannot show ${missing.toLocaleString("en")} of the trees.` : "");
    this.usualMark = null;
    this.lookAtAll();
    this.zoomed();
  }

  lookAtAll() {
    const [width, height] = this.extents.map((extent) => MARGIN * (spanOf(extent) || 1));
    const shape = this.plot.inner_width / this.plot.inner_height;
    const across = this.view.map_unit ? Math.max(width, height * shape) : width;
    this.look(...this.extents.map(middleOf), across, height);
    this.spanOfAll = spanOf(this.plot.x_range);
  }

  lookAtPicked() {
    const place = this.view.rows.indexOf(picked);
    const { x_range, y_range } = this.plot;
    const near = NEIGHBOURS_ACROSS * this.view.spacing * this.breadth;
    const factor = Math.min(near / spanOf(x_range), 1);
    const spans = [x_range, y_range].map((range) => factor * spanOf(range));
    this.look(this.view.x[place], this.view.y[place], ...spans);
  }

  // Pan by shares of what is in sight, and widen it by a factor.
  move(right, up, factor) {
    const { x_range, y_range } = this.plot;
    const [width, height] = [x_range, y_range].map(spanOf);
    const [x, y] = [middleOf(x_range) + right * width, middleOf(y_range) + up * height];
    this.look(x, y, factor * width, factor * height);
  }

  // On a map the height follows from the width. bokeh's own pan and zoom keep that ratio.
  look(x, y, width, height) {
    if (this.view.map_unit) height = (width * this.plot.inner_height) / this.plot.inner_width;
    this.plot.y_range.setv({ start: y - height / 2, end: y + height / 2 });
    this.plot.x_range.setv({ start: x - width / 2, end: x + width / 2 });
  }

  // Marks grow with the room between trees, by whole pixels so that most moves draw nothing anew.
  zoomed() {
    const room = (this.view.spacing * this.breadth * this.plot.inner_width) / spanOf(this.plot.x_range);
    const usualMark = Math.round(clamp(room, USUAL_MARK_PIXELS));
    if (usualMark === this.usualMark) return;
    this.usualMark = usualMark;
    this.draw();
  }

  draw() {
    const { rows, x, y } = this.view;
    const symbol = rows.map((row) => symbols.get(trees.final_species[row]));
    const isFaded = (row) => this.standsOut && !this.standsOut(row);
    const least = this.standsOut ? 2 * USUAL_MARK_PIXELS.least : 0;
    this.marks.data = {
      x,
      y,
      size: rows.map((row) => Math.max(this.usualMark * this.ratios[row], isFaded(row) ? 0 : least)),
      marker: symbol.map((each) => each.marker),
      colour: symbol.map((each) => each.colour),
      fill: rows.map((row, place) => (GROUPS.field(row) ? symbol[place].colour : null)),
      line: rows.map(() => clamp(this.usualMark / 6, { least: 0.8, most: 1.6 })),
      alpha: rows.map((row) => (isFaded(row) ? FADED : 1)),
      tree: rows.map((row) => trees.tree_id[row]),
      name: rows.map(nameOf),
    };
    this.drawRing();
  }

  drawRing() {
    const place = this.view.rows.indexOf(picked);
    const places = place < 0 ? [] : [place];
    byId("zoom-tree").disabled = place < 0;
    this.ring.data = {
      x: places.map((each) => this.view.x[each]),
      y: places.map((each) => this.view.y[each]),
      size: places.map(() => 1.4 * this.usualMark * this.ratios[picked] + 10),
    };
  }

  // Ring the picked tree, and go to its map or pan to it if it is out of sight.
  showPicked() {
    if (!this.plot) return;
    const ownMap = inventory.views.findIndex((view) => view.map_unit && view.rows.includes(picked));
    if (this.view.map_unit && ownMap >= 0 && inventory.views[ownMap] !== this.view) this.show(ownMap);
    this.drawRing();
    const place = this.view.rows.indexOf(picked);
    if (place < 0) return;
    const [x, y, { x_range, y_range }] = [this.view.x[place], this.view.y[place], this.plot];
    if (x < x_range.start || x > x_range.end || y < y_range.start || y > y_range.end) {
      this.look(x, y, spanOf(x_range), spanOf(y_range));
    }
  }

  tapped(x, y) {
    const { view, plot } = this;
    const across = plot.inner_width / spanOf(plot.x_range);
    const up = plot.inner_height / spanOf(plot.y_range);
    let [nearest, shortest] = [null, REACH_PIXELS];
    view.rows.forEach((row, place) => {
      const pixels = Math.hypot((view.x[place] - x) * across, (view.y[place] - y) * up);
      if (pixels < shortest && (this.standsOut?.(row) ?? true)) [nearest, shortest] = [row, pixels];
    });
    if (nearest === null) return;
    pick(nearest);
    // On a phone the tree is shown below the plot, where it may be out of sight.
    byId("portrait").scrollIntoView({ block: "nearest" });
  }

  bringOut(entry) {
    const pressed = entry.ariaPressed !== "true";
    for (const each of document.querySelectorAll(".legend button")) {
      each.ariaPressed = String(pressed && each === entry);
    }
    const { group, species } = entry.dataset;
    const test = GROUPS[group] ?? ((row) => trees.final_species[row] === species);
    this.standsOut = pressed ? test : null;
    this.draw();
  }

  keyPressed(event) {
    const move = {
      ArrowLeft: [-PAN_STEP, 0, 1],
      ArrowRight: [PAN_STEP, 0, 1],
      ArrowUp: [0, PAN_STEP, 1],
      ArrowDown: [0, -PAN_STEP, 1],
      "+": [0, 0, 1 / ZOOM_STEP],
      "-": [0, 0, ZOOM_STEP],
    }[event.key];
    if (!move || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    this.move(...move);
  }

  makeStill() {
    if (!this.plot) return;
    const { canvas } = Bokeh.index.get_one(this.plot).export("png", true);
    canvas.removeAttribute("style");
    byId("still")?.remove();
    byId("plot").after(Object.assign(canvas, { id: "still" }));
  }
}

const treePlot = new TreePlot();
