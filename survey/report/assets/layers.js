"use strict";
// Each kind of layer in charts/spec.py as datasets of Chart.js, for the range of x that is in view.
// Beside Chart.js's own properties, a dataset has a `key` for the legend and says what it `bounds`.

// Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
const PALETTE = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222", "#8C8C8C"];
const MARKERS = ["circle", "rect", "rectRot", "triangle"];
const [SKY, INK, GREY] = PALETTE.slice(5);
const PIXELS_A_CYCLE = 7;

const pairs = (x, y) => Array.from(y, (value, n) => ({ x: x[n], y: value }));
const lineKey = (colour, dashed) => ({ colour, sign: dashed ? "╍" : "━" });

function line(x, y, colour, properties) {
  const dash = properties.dashed ? [5, 4] : [];
  const style = {
    showLine: true,
    pointRadius: 0,
    borderColor: colour,
    borderWidth: 1.3,
    borderDash: dash,
    borderJoinStyle: "round",
  };
  return { data: pairs(x, y), ...style, ...properties };
}

function band(x, low, high, colour, properties = {}) {
  return [
    line(x, low, colour, { borderWidth: 0, fill: "+1", backgroundColor: colour, ...properties }),
    line(x, high, colour, { borderWidth: 0, ...properties }),
  ];
}

function placesOf({ x, rows }) {
  if (x?.kind !== "Fold") return x ?? rows.time;
  return rows.time.map((time) => {
    const turns = (time - x.epoch) / x.period - x.start;
    return x.start + turns - Math.floor(turns);
  });
}

function pointDatasets(layer) {
  const { rows, y } = layer;
  const [x, faint, discounted] = [placesOf(layer), new Set(layer.faint), new Set(rows.discounted)];
  const groups = rows.groups.map(() => []);
  y.forEach((value, row) => {
    if (Number.isNaN(value + x[row])) return;
    groups[rows.group?.[row] ?? 0].push({
      x: x[row],
      y: value,
      row,
      faint: faint.has(row),
      discounted: discounted.has(row),
    });
  });
  return rows.groups.flatMap(({ label, colour, marker, hollow, hidden }, n) => {
    const [tint, opacity] = [PALETTE[colour], y.length > 2000 ? "99" : "e0"];
    const style = { pointStyle: MARKERS[marker], borderWidth: hollow ? 1.2 : 0 };
    const key = { colour: tint, sign: (hollow ? "○□◇△" : "●■◆▲")[marker], hidden };
    const look = (alpha) => ({
      ...style,
      borderColor: tint + alpha,
      backgroundColor: hollow ? "#ffffffb0" : tint + alpha,
    });
    const [pale, plain] = [true, false].map((wanted) => groups[n].filter((point) => point.faint === wanted));
    return [
      { data: pale, label, key, points: layer, bounds: "x", ...look("60") },
      { data: plain, label, key, points: layer, bounds: "xy", ...look(opacity) },
    ].filter(({ data }) => data.length);
  });
}

function lineDatasets(layer) {
  const { x, y, label, dashed, thin, readable } = layer;
  const colour = PALETTE[layer.colour];
  const shade = layer.shaded_above ? { fill: "end", backgroundColor: `${colour}18` } : {};
  const properties = { label, dashed, readable, key: lineKey(colour, dashed), bounds: readable ? "xy" : "y", ...shade };
  return [line(x, y, thin && !readable ? `${colour}90` : colour, { ...properties, borderWidth: thin ? 0.9 : 1.5 })];
}

function curveDatasets({ reference, orbits, polynomial, fold, label, dashed, apart }, [start, end], width) {
  const [origin, unit] = fold ? [fold.epoch - reference, fold.period] : [-reference, 1];
  const [first, last] = [origin + start * unit, origin + end * unit]; // days from the reference time
  const cyclesOf = (orbit) => (last - first) * median(orbit.frequency);
  const fast = apart ? [] : orbits.filter((orbit) => cyclesOf(orbit) > width / PIXELS_A_CYCLE);
  const slow = orbits.filter((orbit) => !fast.includes(orbit));
  const count = slow.length ? Math.round(Math.min(Math.max(24 * Math.max(...slow.map(cyclesOf)), 600), 2400)) : 60;
  const even = Array.from({ length: count }, (_, n) => first + ((last - first) * n) / (count - 1));
  const days = Float64Array.from(even.concat(...slow.map((orbit) => periastronDays(orbit, first, last)))).sort();
  const x = days.map((day) => (day - origin) / unit);
  const curves = drawnVelocities(days, slow, polynomial, (polynomial[0] ?? orbits[0].k).length);
  if (apart) return curves.map((curve) => line(x, curve, `${SKY}b0`, { label, key: lineKey(SKY), borderWidth: 0.8 }));

  const [lowest, low, middle, high, highest] = quantileCurves(curves, [0.025, 0.16, 0.5, 0.84, 0.975]);
  const datasets = [];
  if (fast.length) {
    const reach = (side) => fast.reduce((total, orbit) => total + reachOf(orbit, side), 0);
    const [bottom, top] = [reach(-1), reach(1)].map((shift) => middle.map((value) => value + shift));
    const label = `range of ${fast.map(({ name }) => name).join(", ")}: zoom in for the curve`;
    datasets.push(...band(x, bottom, top, "#E69F0024", { label, key: { colour: "#F0D9A8", sign: "█" }, bounds: "y" }));
  }
  if (slow.length || !fast.length) {
    datasets.push(...band(x, lowest, highest, `${GREY}30`, { label }), ...band(x, low, high, `${GREY}50`, { label }));
    datasets.push(
      line(x, middle, INK, { label, dashed, key: lineKey(INK), bounds: "y", borderWidth: count > 600 ? 0.7 : 1.3 }),
    );
  }
  return datasets;
}

const LAYERS = {
  Points: pointDatasets,
  Line: lineDatasets,
  Band: ({ x, low, high, colour }) => band(x, low, high, `${PALETTE[colour]}40`),
  Curves: curveDatasets,
  Guides: (guides) => [{ data: [], guides, label: guides.label, key: lineKey(PALETTE[guides.colour], guides.dashed) }],
};
