"use strict";
// A star's draws: any two quantities against each other, and the second along the chains.

class DrawsFigure {
  figures = [];

  constructor(element, spec) {
    Object.assign(this, { element, spec, places: [0, 1].map(() => make("div", { className: "chart" })) });
    this.choosers = ["Across", "Up"].map((ariaLabel, n) => {
      const options = spec.quantities.map(({ axis }) => make("option", {}, axis.name));
      return Object.assign(make("select", { ariaLabel }, ...options), {
        selectedIndex: n,
        onchange: () => this.draw(),
      });
    });
    const controls = make("div", { className: "controls" }, "Plot", this.choosers[1], "against", this.choosers[0]);
    element.replaceChildren(controls, make("div", { className: "columns" }, ...this.places));
  }

  draw() {
    const { quantities, kinds, chains } = this.spec;
    const [x, y] = this.choosers.map((chooser) => quantities[chooser.selectedIndex]);
    const order = { axis: { name: "Draw, chain after chain", unit: "" }, values: y.values.map((_, n) => n + 1) };
    for (const figure of this.figures) figure.destroy();
    this.figures = [
      [x, kinds],
      [order, chains],
    ].map(([across, rows], n) => {
      const points = { kind: "Points", rows, x: across.values, y: y.values, size: 2 };
      return new Figure(this.places[n], { x: across.axis, panels: [{ y: y.axis, layers: [points], height: 15 }] });
    });
    for (const figure of this.figures) figure.draw();
    this.element.dataset.drawn = "";
  }
}
