"use strict";
// A chart of charts/spec.py: panels that zoom together, with a legend and tools. Its text is HTML, so it wraps.

class Figure {
  zoomed = null; // the reader's limits on x
  everything = false; // whether the axes hold the faint points too
  toggled = new Set(); // the labels that the reader has switched on or off

  constructor(element, spec) {
    Object.assign(this, { element, spec, home: spec.views?.[0]?.limits ?? spec.x.limits });
    this.panels = spec.panels.map((panel) => new Panel(panel, spec.x, (zoomed) => this.follow(zoomed)));
    this.legend = make("div", { className: "legend" });
    this.hint = make("span", {}, matchMedia("(pointer: coarse)").matches ? "Pinch to zoom" : "Drag to zoom");
    this.reset = make("button", { hidden: true, onclick: () => this.unzoom() }, "Reset the zoom");
    this.widen = make("button", { hidden: true, onclick: () => ((this.everything = !this.everything), this.draw()) });
    const tools = make("div", { className: "tools" }, this.hint, this.reset, this.widen, ...this.viewChooser());
    tools.append(make("div", { className: "axis" }, axisTitle(spec.x)));
    const tooltip = make("div", { className: "tooltip", hidden: true });
    element.replaceChildren(this.legend, ...this.panels.flatMap((panel) => panel.elements), tools, tooltip);
    for (const panel of this.panels) {
      watchPointer(panel, tooltip);
      panel.canvas.addEventListener("dblclick", () => this.unzoom());
    }
    this.observer = new ResizeObserver(
      () => this.width !== undefined && this.width !== element.clientWidth && this.draw(),
    );
    this.observer.observe(element);
  }

  viewChooser() {
    const { views = [] } = this.spec;
    const chooser = make("select", { ariaLabel: "Range" }, ...views.map(({ label }) => make("option", {}, label)));
    chooser.onchange = () => {
      this.home = views[chooser.selectedIndex].limits;
      this.unzoom();
    };
    return views.length ? [chooser] : [];
  }

  follow(panel) {
    this.zoomed = panel.chosen("x") ?? panel.limits.x;
    panel.zoomed = panel.chosen("y") ?? panel.zoomed;
    this.draw();
  }

  unzoom() {
    for (const each of [this, ...this.panels]) each.zoomed = null;
    this.draw();
  }

  isShown({ label, key }) {
    return Boolean(key?.hidden) === this.toggled.has(label);
  }

  limitsOfX() {
    const extent = new Extent(this.spec.x);
    for (const dataset of this.panels.flatMap((panel) => panel.datasets())) {
      if (dataset.bounds?.includes("x") && this.isShown(dataset)) dataset.data.forEach(({ x }) => extent.add(x));
    }
    return extent.limits(0.03);
  }

  draw() {
    this.width = this.element.clientWidth;
    if (this.width < 100) return; // not laid out
    const x = this.zoomed ?? this.home ?? this.limitsOfX();
    const all = this.panels.map((panel) => panel.datasets(x));
    const shown = all.map((datasets) => datasets.filter((dataset) => this.isShown(dataset)));
    const ys = this.panels.map((panel, n) => panel.limitsFor(shown[n], x, this.everything));
    const letters = this.panels.flatMap((panel, n) => panel.ticks("y", ys[n]).map(({ text }) => text.length));
    const margin = 7.5 * Math.max(4, ...letters) + 14;
    const beyond = Math.max(...this.panels.map((panel, n) => panel.draw(shown[n], { x, y: ys[n] }, margin)));
    this.showLegend(all.flat());
    [this.hint.hidden, this.reset.hidden] = [Boolean(this.zoomed), !this.zoomed];
    this.widen.hidden = !beyond && !this.everything;
    this.widen.textContent = this.everything
      ? "Scale to the precise points"
      : `Show ${counted(beyond)} more beyond the range`;
    this.element.dataset.drawn = "";
  }

  showLegend(datasets) {
    const keyed = new Map(datasets.filter(({ label, key }) => label && key).map((dataset) => [dataset.label, dataset]));
    const buttons = [...keyed].map(([label, dataset]) => {
      const sign = make("span", { style: `color: ${dataset.key.colour}` }, dataset.key.sign);
      const button = make(
        "button",
        { ariaPressed: this.isShown(dataset), title: "Show or hide" },
        sign,
        " ",
        make("bdi", {}, label),
      );
      button.onclick = () => {
        if (!this.toggled.delete(label)) this.toggled.add(label);
        this.draw();
      };
      return button;
    });
    const remarks = [
      datasets.some(({ points }) => points?.rows.discounted?.length) && "◯ discounted as an outlier",
      datasets.some(({ points }) => points?.faint?.length) && "pale points do not set the scale",
    ];
    const focused = [...this.legend.children].indexOf(document.activeElement);
    this.legend.replaceChildren(...buttons, ...remarks.filter(Boolean).map((words) => make("span", {}, words)));
    buttons[focused]?.focus({ preventScroll: true });
  }

  destroy() {
    this.observer.disconnect();
    for (const panel of this.panels) panel.chart?.destroy();
  }
}
