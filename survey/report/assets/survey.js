"use strict";
// A survey's page. The filters, the order and the page are kept in its address, so they survive Back and can be sent.

const PAGE_ROWS = 50;

class SurveyPage {
  requests = 0;

  constructor(page) {
    this.catalogues = new Map(Object.keys(page.tables).map((name) => [name, new Catalogue(name, page)]));
    this.plots = [...document.querySelectorAll("[data-chart]")].map((figure) => {
      const spec = page.plots[figure.dataset.chart];
      return new Scatter(figure, spec, this.catalogues.get(spec.table));
    });
    byId("search").oninput = () => this.change({ search: byId("search").value });
    byId("show").onchange = () => this.change({ show: byId("show").value });
    byId("clear").onclick = () => this.restart({ table: this.table.name });
    document.addEventListener("click", (event) => this.click(event));
    addEventListener("hashchange", () => this.restart(location.hash.slice(1)));
  }

  get table() {
    return this.catalogues.get(this.state.get("table")) ?? this.catalogues.get("stars");
  }

  get sort() {
    const text = this.state.get(`${this.table.name}.sort`) ?? "";
    const key = this.table.columns.find(({ key }) => key === text.replace(/^-/, ""))?.key;
    return { key, sign: text.startsWith("-") ? -1 : 1 };
  }

  click(event) {
    const { table, turn, show } = event.target.closest("[data-table], [data-turn], [data-show]")?.dataset ?? {};
    const anchor = event.target.closest("a[href^='#']");
    if (table) this.restart({ ...Object.fromEntries(this.state), table, page: "" });
    if (show) this.restart({ show });
    if (turn)
      this.change({ page: this.page + Number(turn) }).then(() => byId("count").scrollIntoView({ block: "nearest" }));
    if (anchor) {
      event.preventDefault(); // it would take the filters out of the address
      const target = Object.assign(byId(anchor.hash.slice(1)), { tabIndex: -1 });
      target.focus({ preventScroll: true }); // so that the Tab key goes on from there
      target.scrollIntoView();
    }
  }

  // Sets the controls too, which `change` leaves as the reader is typing them.
  restart(state) {
    this.state = new URLSearchParams(state);
    for (const id of ["search", "show"]) byId(id).value = this.state.get(id) ?? "";
    byId("ranges").replaceChildren(...rangesOf(this.table, this.state, (changes) => this.change(changes)));
    return this.change({ page: this.state.get("page") });
  }

  change(changes) {
    const entries = Object.entries({ ...Object.fromEntries(this.state), page: "", ...changes });
    this.state = new URLSearchParams(entries.filter(([, value]) => value));
    const address = `#${this.state}`;
    if (String(this.state) || location.hash.includes("=")) history.replaceState(history.state, "", address);
    withSession((session) => session.setItem(new URL("index.html", location).pathname, address));
    return this.show().catch((error) => showFault(error, byId("catalogue")));
  }

  filtersOf({ name, columns }) {
    const bounds = ({ key }) => [key, ["min", "max"].map((end) => boundOf(this.state.get(`${name}.${key}.${end}`)))];
    const ranges = columns
      .filter(({ ranged }) => ranged)
      .map(bounds)
      .filter(([, ends]) => !ends.every(Number.isNaN));
    return { search: this.state.get("search") ?? "", show: this.state.get("show"), ranges };
  }

  // The first click puts the largest numbers first, and text in the order of the alphabet.
  sortBy({ key, spec }) {
    const falling = this.sort.key === key ? this.sort.sign > 0 : Boolean(spec);
    this.change({ [`${this.table.name}.sort`]: (falling ? "-" : "") + key });
  }

  async show() {
    const [request, { table, sort }] = [++this.requests, this];
    byId("rows").ariaBusy = true;
    const matches = new Map();
    for (const catalogue of this.catalogues.values())
      matches.set(catalogue, await catalogue.matching(this.filtersOf(catalogue)));
    const places = sort.key ? await table.sorted(matches.get(table), sort.key, sort.sign) : matches.get(table);
    const pages = Math.ceil(places.length / PAGE_ROWS);
    const page = Math.max(Math.min(parseInt(this.state.get("page")) || 1, pages), 1);
    const first = (page - 1) * PAGE_ROWS;
    const rows = await Promise.all(places.slice(first, first + PAGE_ROWS).map((place) => table.row(place)));
    if (request !== this.requests) return; // a later one has overtaken it

    this.page = page;
    const focused = [...byId("rows").querySelectorAll("th button")].indexOf(document.activeElement);
    const head = headOf(table.columns, sort, (column) => this.sortBy(column));
    byId("rows").replaceChildren(head, ...rows.map((cells) => bodyOf(table.columns, cells)));
    head.querySelectorAll("button")[focused]?.focus({ preventScroll: true });
    const [from, to, total] = [first + 1, first + rows.length, places.length].map(counted);
    byId("count").textContent = rows.length
      ? `${from}–${to} of ${total}`
      : table.count
        ? "Nothing matches"
        : "There are none";
    this.showButtons(matches, pages);
    byId("rows").ariaBusy = false;
    await Promise.all(this.plots.map((plot) => plot.show(matches.get(plot.catalogue))));
  }

  showButtons(matches, pages) {
    for (const button of document.querySelectorAll("[data-turn]")) {
      button.disabled = button.dataset.turn < 0 ? this.page <= 1 : this.page >= pages;
    }
    for (const button of document.querySelectorAll("[data-table]")) {
      const catalogue = this.catalogues.get(button.dataset.table);
      const passing = matches.get(catalogue).length;
      button.ariaPressed = catalogue === this.table;
      button.lastChild.textContent =
        (passing < catalogue.count ? `${counted(passing)} of ` : "") + counted(catalogue.count);
    }
    byId("clear").disabled = [...this.state.keys()].every((key) => key === "table" || key === "page");
  }
}

unpackPage()
  .then((page) => new SurveyPage(page).restart(location.hash.slice(1)))
  .then(() => (watchTables(), restoreScroll()))
  .finally(() => (document.body.dataset.ready = ""));
