"use strict";
// One pair of axes, on Chart.js.

const MOST_POINTS = 4000; // in a dataset, beyond which those that another would hide are left out
const THINNEST_ZOOM = 8; // pixels

Chart.defaults.font.family = "system-ui, sans-serif";
Chart.defaults.color = "#59636e";

// Keeps one point in each square of a few pixels, so a survey draws quickly and no lone point is lost.
function uncrowded(points, across, up, width, height) {
  if (points.length <= MOST_POINTS) return points;
  const taken = new Set();
  return points.filter(({ x, y }) => {
    const cell = Math.round((across(x) * width) / 2) * 4096 + Math.round((up(y) * height) / 2);
    return !taken.has(cell) && taken.add(cell);
  });
}

class Panel {
  zoomed = null; // the reader's limits on y

  constructor(spec, x, onZoom) {
    Object.assign(this, { spec, onZoom, axes: { x, y: spec.y }, canvas: make("canvas") });
    this.canvas.setAttribute("role", "img");
    this.canvas.setAttribute("aria-label", `${axisTitle(spec.y)} against ${axisTitle(x)}`);
    this.box = make("div", { className: "canvas", style: `height: ${spec.height}rem` }, this.canvas);
    this.elements = [make("div", { className: "axis" }, axisTitle(spec.y)), this.box];
    this.still = new Map();
  }

  // Only curves depend on the view. Given none, they are left out.
  datasets(view) {
    return this.spec.layers.flatMap((layer) => {
      if (layer.kind === "Curves") return view ? LAYERS.Curves(layer, view, this.box.clientWidth) : [];
      if (!this.still.has(layer)) this.still.set(layer, LAYERS[layer.kind](layer));
      return this.still.get(layer);
    });
  }

  // The limits on y that hold what is within `view`: the faint points too, if `everything` is wanted.
  limitsFor(datasets, [start, end], everything) {
    if (this.zoomed ?? this.spec.y.limits) return this.zoomed ?? this.spec.y.limits;
    const extent = new Extent(this.spec.y);
    for (const { data, bounds, points, guides } of datasets) {
      if (guides?.level) guides.places.forEach((place) => extent.add(place));
      if (!bounds?.includes("y") && !(everything && points)) continue;
      const bars = points?.scatter ?? points?.error;
      for (const { x, y, row } of data) {
        if (x < start || x > end) continue;
        extent.add(y - (bars?.[row] ?? 0));
        extent.add(y + (bars?.[row] ?? 0));
      }
    }
    return extent.limits(0.07);
  }

  // Returns how many points lie above or below the limits.
  draw(datasets, limits, margin) {
    const [width, height] = [this.box.clientWidth, this.box.clientHeight];
    this.margin = margin;
    this.chart ??= new Chart(this.canvas, { type: "scatter", options: this.options(), plugins: [PAINTING] });
    this.chart.resize(width, height);
    if (this.spec.equal) limits = this.equalised(limits);
    const [across, up] = ["x", "y"].map((name) => shareOf(this.axes[name], limits[name]));
    const within = (share) => share >= 0 && share <= 1;
    const crowd = datasets.reduce(
      (total, { points, data }) => total + (points ? data.filter(({ x }) => within(across(x))).length : 0),
      0,
    );
    const shown = datasets.map((dataset, n) => {
      const order = datasets.length - n; // later layers lie on top
      if (!dataset.points) return { ...dataset, order, clip: 0 };
      const inView = dataset.data.filter(({ x }) => within(across(x)));
      const beyond =
        this.zoomed || this.spec.equal ? [] : inView.filter(({ y }) => !within(up(y)) && Number.isFinite(up(y)));
      const data = uncrowded(
        inView.filter(({ y }) => within(up(y))),
        across,
        up,
        width,
        height,
      );
      const radius = dataset.points.size ?? Math.min(Math.max(2.2 * Math.sqrt(width / crowd), 1), 3.2);
      return { ...dataset, order, data, beyond, pointRadius: radius * (dataset.pointStyle === "circle" ? 1 : 1.2) };
    });
    this.update(shown, limits);
    this.limits = limits;
    return shown.reduce((total, { beyond }) => total + (beyond?.length ?? 0), 0);
  }

  // The limits of an axis after a zoom. A drag along the other axis chooses none, and not a sliver.
  chosen(name) {
    const { min, max } = this.chart.scales[name];
    const share = shareOf(this.axes[name], this.limits[name]);
    const pixels = this.chart.chartArea[name === "x" ? "width" : "height"] * (share(max) - share(min));
    return pixels > THINNEST_ZOOM ? [min, max] : null;
  }

  update(datasets, limits) {
    for (const name of ["x", "y"])
      Object.assign(this.chart.options.scales[name], { min: limits[name][0], max: limits[name][1] });
    this.chart.data.datasets = datasets;
    this.chart.update("none");
  }

  // The same limits, with one pair widened so that a pixel is as long in both directions.
  equalised(limits) {
    this.update([], limits);
    const { width, height } = this.chart.chartArea;
    const scale = Math.max((limits.x[1] - limits.x[0]) / width, (limits.y[1] - limits.y[0]) / height);
    const widened = ([low, high], pixels) => [-1, 1].map((side) => (low + high + side * scale * pixels) / 2);
    return { x: widened(limits.x, width), y: widened(limits.y, height) };
  }

  ticks(name, limits) {
    if (name === "y") return ticksOf(this.axes.y, limits, Math.max(this.box.clientHeight / 48, 3));
    const room = this.box.clientWidth - this.margin;
    const longest = Math.max(...ticksOf(this.axes.x, limits, 8).map(({ text }) => text.length));
    return ticksOf(this.axes.x, limits, Math.max(room / Math.max(8 * longest + 30, 70, room / 12), 2));
  }

  scale(name) {
    const axis = this.axes[name];
    return {
      type: axis.log ? "logarithmic" : "linear",
      reverse: axis.reverse,
      grid: { color: "#eef1f4", tickLength: 4, tickColor: "#aab3bd" },
      border: { color: "#aab3bd" },
      ticks: { autoSkip: false, maxRotation: 0, callback: (_, n, ticks) => ticks[n].text },
      afterBuildTicks: (scale) => (scale.ticks = this.ticks(name, [scale.min, scale.max])),
      // Fixed margins keep the panels of a figure in line.
      afterFit: (scale) => {
        // Equal axes are worked out before their ticks are known.
        const paddingRight = this.spec.equal ? 20 : Math.max(12, 4 * (scale.ticks.at(-1)?.text.length ?? 0));
        const across = { height: 24, paddingLeft: 0, paddingRight };
        Object.assign(scale, name === "x" ? across : { width: this.margin, paddingTop: 6 });
      },
    };
  }

  options() {
    const done = () => this.onZoom(this);
    const drag = { enabled: true, threshold: 8, backgroundColor: "#0072B222" };
    const zoom = {
      mode: "xy",
      drag,
      wheel: { enabled: true, modifierKey: "ctrl" },
      pinch: { enabled: true },
      onZoomComplete: done,
    };
    // A finger that drags must scroll the page.
    const onPanStart = ({ event }) => event.pointerType !== "touch";
    const pan = { enabled: true, mode: "xy", modifierKey: "shift", onPanStart, onPanComplete: done };
    const plugins = { legend: false, tooltip: false, zoom: { zoom, pan } };
    return {
      animation: false,
      responsive: false,
      maintainAspectRatio: false,
      events: [],
      plugins,
      scales: { x: this.scale("x"), y: this.scale("y") },
    };
  }
}
