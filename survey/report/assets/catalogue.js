"use strict";
// One of a survey's tables. Rows are loaded when they are shown, and a column when it is searched, sorted or plotted.

const collator = new Intl.Collator("en", { numeric: true });

// "GJ 876", "gj-876" and "GJ_876" are the same. A line's end stays, and keeps a match within one cell.
const searchable = (text) =>
  text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[^\S\n]|[_\p{Pd}−]/gu, "");

class Catalogue {
  files = new Map();

  constructor(name, { data, rows_a_file: rowsInFile, tables }) {
    Object.assign(this, { name, rowsInFile, folder: `${data}/${name}`, ...tables[name] });
  }

  file(name) {
    const read = async (entries) => {
      if (!entries.size)
        throw new Error(`The report's file ${this.folder}/${name}.js is missing. Run rvemu report again.`);
      return unpack(entries.get(""));
    };
    if (!this.files.has(name)) this.files.set(name, loadEntries(`${this.folder}/${name}`).then(read));
    return this.files.get(name);
  }

  // Its cells as text, and then its flags and its reason.
  async row(place) {
    return (await this.file(`rows-${Math.floor(place / this.rowsInFile)}`))[place % this.rowsInFile];
  }

  // The places of the rows that pass: `ranges` has a low and a high bound, or NaN, by a column's key.
  async matching({ search, show, ranges }) {
    let places = Array.from({ length: this.count }, (_, place) => place);
    const keep = (values, test) => (places = places.filter((place) => test(values[place])));
    const wanted = searchable(search);
    if (wanted)
      keep(await (this.words ??= this.file("words").then((words) => words.map(searchable))), (words) =>
        words.includes(wanted),
      );
    if (show) keep(await this.file("tags"), (tags) => tags.split(" ").includes(show));
    for (const [key, [low, high]] of ranges)
      keep(await this.file(key), (value) => value !== null && !(value < low) && !(value > high));
    return places;
  }

  // A cell with several values sorts by the one that comes first. Empty cells go last in either direction.
  async sorted(places, key, sign) {
    const extreme = sign > 0 ? Math.min : Math.max;
    const values = (await this.file(key)).map((value) => (Array.isArray(value) ? extreme(...value) : value));
    return [...places].sort((first, second) => {
      const [a, b] = [values[first], values[second]];
      if (a === null || b === null) return (a === null) - (b === null);
      return sign * (typeof a === "string" ? collator.compare(a, b) : a - b);
    });
  }
}
