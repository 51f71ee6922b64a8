"use strict";
// What the point under the pointer is. One of a survey's plots names its star, and a click leads there.

const REACH = 18; // pixels

function nearestPoint(chart, across, down) {
  const { x, y } = chart.scales;
  let [nearest, least] = [null, REACH];
  for (const dataset of chart.data.datasets.filter(({ points, readable }) => points || readable)) {
    for (const point of [...dataset.data, ...(dataset.beyond ?? [])]) {
      const [left, top] = [x.getPixelForValue(point.x), y.getPixelForValue(Math.min(Math.max(point.y, y.min), y.max))];
      const distance = Math.hypot(left - across, top - down);
      if (distance <= least) [nearest, least] = [{ dataset, point, left, top }, distance];
    }
  }
  return nearest;
}

async function pointText({ dataset, point }, axes) {
  const { points: layer = {}, label } = dataset;
  if (layer.describe) return layer.describe(point.row);
  const reading = ({ name, unit }, text) => `${name}: ${text} ${unit}`.trim();
  const error = layer.error ? ` ± ${numberText(layer.error[point.row], layer.error.step)}` : "";
  return [
    label + (point.discounted ? ", discounted as an outlier" : ""),
    layer.rows?.time && timeText(layer.rows.time[point.row], layer.rows),
    axes.x.origin === undefined && reading(axes.x, numberText(point.x, layer.x?.step)),
    reading(axes.y, numberText(point.y, layer.y?.step) + error),
  ]
    .filter(Boolean)
    .join("\n");
}

function watchPointer(panel, tooltip) {
  const { canvas } = panel;
  const under = (event) => panel.chart && nearestPoint(panel.chart, event.offsetX, event.offsetY);
  let [latest, pressed, tapped] = [null, null, null];

  async function show(found) {
    latest = found;
    canvas.style.cursor = found?.dataset.points?.open ? "pointer" : "crosshair";
    const text = found && (await pointText(found, panel.axes));
    if (found !== latest) return;
    tooltip.hidden = !found;
    if (!found) return;
    tooltip.textContent = text;
    const { offsetLeft, offsetTop, offsetWidth } = canvas.parentElement;
    const left = Math.min(Math.max(found.left - tooltip.offsetWidth / 2, 0), offsetWidth - tooltip.offsetWidth);
    tooltip.style.left = `${offsetLeft + left}px`;
    tooltip.style.top = `${offsetTop + found.top - tooltip.offsetHeight - 10}px`;
  }

  canvas.addEventListener(
    "pointermove",
    (event) => event.pointerType !== "touch" && show(event.buttons ? null : under(event)),
  );
  canvas.addEventListener("pointerleave", (event) => event.pointerType !== "touch" && show(null));
  canvas.addEventListener("pointerdown", (event) => (pressed = event));
  canvas.addEventListener("click", (event) => {
    if (Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) > 5) return; // the end of a zoom
    const found = under(event);
    // A finger cannot hover, so its first tap names the point.
    if (pressed.pointerType !== "touch" || found?.point === tapped) found?.dataset.points?.open?.(found.point.row);
    tapped = found?.point;
    show(found);
  });
}
