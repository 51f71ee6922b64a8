"use strict";
// A star's page. In a survey, the address names the star, and only the file that holds its page is loaded.

// As zlib's, which site.py uses to share the stars among the files.
function crc32(text) {
  let crc = -1;
  for (const byte of new TextEncoder().encode(text)) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (0xedb88320 & -(crc & 1));
  }
  return ~crc >>> 0;
}

async function loadStar({ data, bundles, galleries }) {
  const name = new URLSearchParams(location.search).get("star") ?? "";
  byId("survey").href += withSession((session) => session.getItem(new URL("index.html", location).pathname)) ?? "";
  const packed = (await loadEntries(`${data}/pages/${crc32(name) % bundles}`)).get(name);
  if (!packed) throw new Error(`This report has no star called “${name}”, or its folder "data" is incomplete.`);
  const { html, charts } = await unpack(packed);
  document.title = name;
  byId("star").innerHTML = html; // from our templates, which escape every name
  return { charts, gallery: new Map(galleries).get(name) };
}

async function showStar() {
  const page = await unpackPage();
  const { charts, gallery } = page.charts ? page : await loadStar(page);
  if (gallery && byId("gallery")) Object.assign(byId("gallery"), { hidden: false }).firstChild.href = gallery;
  const figures = [...document.querySelectorAll("[data-chart]")].map((figure) => {
    const spec = charts[figure.dataset.chart];
    return new (spec.kind === "DrawsChart" ? DrawsFigure : Figure)(figure.querySelector(".chart"), spec);
  });
  watchTables();
  restoreScroll();
  for (const figure of figures) {
    await new Promise((resolve) => setTimeout(resolve)); // the text can be read meanwhile
    figure.draw();
  }
}

showStar()
  .catch((error) => showFault(error, byId("star")))
  .finally(() => (document.body.dataset.ready = ""));
