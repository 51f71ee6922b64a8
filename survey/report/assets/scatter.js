"use strict";
// A survey's plot of two columns. It shows the rows that pass the table's filters, and each point leads to its star.

const LOADED_AT_ONCE = 5000; // rows: the plots of a larger survey wait until they are in view
const GROUPS = [
  { label: "star is ok", colour: 0, marker: 0 },
  { label: "star is flagged", colour: 1, marker: 3 },
  { label: "upper limit", colour: 7, marker: 2, hollow: true },
];

class Scatter {
  constructor(figure, spec, catalogue) {
    Object.assign(this, {
      spec,
      catalogue,
      element: figure.querySelector(".chart"),
      note: make("p", { className: "aside" }),
    });
    this.element.style.minHeight = "22.5rem";
    this.element.after(this.note);
    this.seen = catalogue.count <= LOADED_AT_ONCE;
    this.observer = new IntersectionObserver((entries) => {
      this.seen = catalogue.count <= LOADED_AT_ONCE || entries.at(-1).isIntersecting;
      this.refresh().catch((error) => showFault(error, figure));
    });
  }

  show(places) {
    this.observer.observe(this.element); // not before, or it would be in view where the table is about to be
    if (places.length !== this.places?.length || places.some((place, n) => place !== this.places[n]))
      this.places = places;
    return this.refresh();
  }

  async refresh() {
    if (!this.seen || !this.places || this.drawn === this.places) return;
    const { spec, catalogue } = this;
    const [x, y, statuses, units, limits] = await Promise.all(
      [...spec.keys, "status", "unit", "limits"].map((key) => catalogue.file(key)),
    );
    if (this.drawn === this.places) return;
    this.drawn = this.places;
    const drawable = (place) => x[place] !== null && y[place] !== null && (y[place] > 0 || !spec.y.log);
    const places = this.places.filter((place) => drawable(place) && (!spec.unit || units[place] === spec.unit));
    const isLimit = (place) => limits[place]?.split(" ").includes(spec.keys[1]);
    const groupOf = (place) => (isLimit(place) ? 2 : Number(statuses[place] !== "ok"));
    const points = {
      kind: "Points",
      rows: { groups: GROUPS, group: places.map(groupOf) },
      x: places.map((place) => x[place]),
      y: places.map((place) => y[place]),
      size: Math.min(Math.max(70 / Math.sqrt(places.length), 1.3), 4),
      describe: (n) => this.describe(places[n], [x[places[n]], y[places[n]]], isLimit(places[n])),
      open: async (n) => location.assign(starLink((await catalogue.row(places[n]))[0])),
    };
    this.figure?.destroy();
    this.figure = new Figure(this.element, {
      x: spec.x,
      panels: [{ y: spec.y, layers: [...spec.layers, points], height: 16.5 }],
    });
    this.figure.hint.append(", or pick a point for its star");
    this.figure.draw();
    const filtered = this.places.length < catalogue.count;
    this.note.textContent = filtered
      ? `Only the ${counted(places.length)} that pass the table's filters are shown.`
      : "";
  }

  async describe(place, values, isLimit) {
    const cells = await this.catalogue.row(place);
    const name = this.catalogue.name === "planets" ? `${cells[0]}: ${cells[1].toLowerCase()}` : cells[0];
    const readings = [this.spec.x, this.spec.y].map((axis, n) =>
      `${axis.name}: ${n && isLimit ? "< " : ""}${numberText(values[n])} ${axis.unit}`.trim(),
    );
    return [name, ...readings, cells.at(-2)].filter(Boolean).join("\n");
  }
}
