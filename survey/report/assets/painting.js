"use strict";
// What Chart.js does not draw itself: guide lines, error bars, rings round outliers, and arrows for points out of range.

const MOST_BARS = 4000;

function stroke(context, colour, width, trace, dash = []) {
  Object.assign(context, { strokeStyle: colour, lineWidth: width });
  context.setLineDash(dash);
  context.beginPath();
  trace();
  context.stroke();
}

function paintGuides({ ctx, chartArea: area, scales }, { places, level, dashed, names, colour }) {
  const wide = names.length > 0;
  places.forEach((place, n) => {
    const at = (level ? scales.y : scales.x).getPixelForValue(place);
    const [from, to] = level
      ? [
          [area.left, at],
          [area.right, at],
        ]
      : [
          [at, area.top],
          [at, area.bottom],
        ];
    const trace = () => (ctx.moveTo(...from), ctx.lineTo(...to));
    stroke(ctx, PALETTE[colour] + (wide ? "55" : "b0"), wide ? 5 : 1, trace, dashed ? [4, 3] : []);
    Object.assign(ctx, { fillStyle: PALETTE[colour], font: "bold 12px system-ui", textAlign: "left" });
    if (wide) ctx.fillText(names[n], at + 5, area.top + 12);
  });
}

function paintBars({ ctx, scales }, dataset, sizes, colour) {
  if (!sizes || dataset.data.length > MOST_BARS) return;
  const longest = (scales.y.max - scales.y.min) / 5; // for a faint point, whose bar would hide the rest
  stroke(ctx, colour, 1, () => {
    for (const { x, y, row, faint } of dataset.data) {
      if (faint && sizes[row] > longest) continue;
      const across = scales.x.getPixelForValue(x);
      ctx.moveTo(across, scales.y.getPixelForValue(y - sizes[row]));
      ctx.lineTo(across, scales.y.getPixelForValue(y + sizes[row]));
    }
  });
}

function paintMarks({ ctx, scales, chartArea: area }, dataset) {
  for (const { x, y } of dataset.data.filter((point) => point.discounted)) {
    stroke(ctx, INK, 1, () => ctx.arc(scales.x.getPixelForValue(x), scales.y.getPixelForValue(y), 7, 0, TURN));
  }
  ctx.fillStyle = dataset.key.colour;
  for (const { x, y } of dataset.beyond) {
    const [across, tip, depth] =
      y > scales.y.max ? [scales.x.getPixelForValue(x), area.top, 7] : [scales.x.getPixelForValue(x), area.bottom, -7];
    ctx.fill(new Path2D(`M${across} ${tip}l4 ${depth}h-8z`));
  }
}

function withinAxes(chart, paint) {
  Chart.helpers.clipArea(chart.ctx, chart.chartArea);
  chart.data.datasets.forEach(paint);
  Chart.helpers.unclipArea(chart.ctx);
}

const PAINTING = {
  id: "painting",
  beforeDatasetsDraw(chart) {
    withinAxes(chart, (dataset) => {
      if (dataset.guides) paintGuides(chart, dataset.guides);
      if (dataset.points)
        paintBars(chart, dataset, dataset.points.scatter, dataset.bounds === "x" ? "#8c8c8c30" : "#8c8c8c68");
    });
    withinAxes(
      chart,
      (dataset) => dataset.points && paintBars(chart, dataset, dataset.points.error, dataset.borderColor),
    );
  },
  afterDatasetsDraw(chart) {
    withinAxes(chart, (dataset) => dataset.points && paintMarks(chart, dataset));
  },
};
