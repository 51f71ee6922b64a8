"use strict";
// Reading what packing.py and site.py wrote. A page that opens from a folder cannot fetch, so data come as scripts.

function deliver(entries) {
  document.currentScript.entries = new Map(entries);
}

// Resolves to a file's packed entries by their keys, or to none if it is missing.
function loadEntries(path) {
  return new Promise((resolve) => {
    const script = make("script", { src: `${path}.js` });
    script.onload = script.onerror = () => {
      resolve(script.entries ?? new Map());
      script.remove();
    };
    document.head.append(script);
  });
}

function decodeNumbers({ origin, step, log, summed, counts, missing }) {
  let total = 0;
  const values = Float64Array.from(counts, (count) => origin + step * (total = summed ? total + count : count));
  for (const place of missing) values[place] = NaN;
  return log ? values.map(Math.exp) : Object.assign(values, { step });
}

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  const content = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
  const arrays = [];
  const decode = (item) => {
    if (item === null || typeof item !== "object") return item;
    if (item.kind === "Numbers") return (arrays[item.place] ??= decodeNumbers(item));
    if (Array.isArray(item)) return item.map(decode);
    return Object.fromEntries(Object.entries(item).map(([key, value]) => [key, decode(value)]));
  };
  return decode(content);
}

const unpackPage = () => unpack(byId("packed").textContent);
