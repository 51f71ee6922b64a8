"use strict";
// The elements of a survey's table, and of the ranges that filter it.

function headOf(columns, sort, onSort) {
  const cells = columns.map((column) => {
    const cell = make("th", { scope: "col" }, make("button", { onclick: () => onSort(column) }, column.heading));
    if (sort.key === column.key) cell.ariaSort = sort.sign > 0 ? "ascending" : "descending";
    return cell;
  });
  return make("thead", {}, make("tr", {}, ...cells));
}

function cellOf({ key }, text) {
  if (key === "star") return make("a", { href: starLink(text), dir: "auto" }, text);
  return key === "status" ? make("span", { className: `status ${text}` }, text) : text;
}

// A row, and under it any flags with their reason.
function bodyOf(columns, cells) {
  const body = make(
    "tbody",
    {},
    make("tr", {}, ...columns.map((column, n) => make("td", {}, cellOf(column, cells[n])))),
  );
  const [flags, note] = cells.slice(columns.length);
  if (flags || note) {
    const codes = flags
      .split(" ")
      .filter(Boolean)
      .flatMap((code) => [make("code", {}, code), " "]);
    body.append(
      make("tr", {}, make("td", { colSpan: columns.length }, make("div", { className: "reason" }, ...codes, note))),
    );
  }
  return body;
}

const boundOf = (text) => (text?.trim() ? Number(text.replace("−", "-")) : NaN);

// `state` holds each bound as it was typed, under the name of its box.
function rangesOf({ name, columns }, state, onChange) {
  return columns
    .filter(({ ranged }) => ranged)
    .map(({ key, heading }) => {
      const boxes = ["min", "max"].map((end) => {
        const box = make("input", {
          name: `${name}.${key}.${end}`,
          placeholder: end,
          ariaLabel: `${heading}, ${end}`,
          inputMode: "decimal",
        });
        const check = () => (box.ariaInvalid = Boolean(box.value.trim()) && Number.isNaN(boundOf(box.value)));
        box.value = state.get(box.name) ?? "";
        box.oninput = () => (check(), onChange({ [box.name]: box.value }));
        check();
        return box;
      });
      return make("div", {}, make("span", {}, heading), ...boxes);
    });
}
