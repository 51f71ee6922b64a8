"use strict";
// The limits and ticks of an axis, and numbers and dates as text.

const minus = (text) => text.replace(/^-/, "−");
const decimalsOf = (step) => Math.min(Math.max(-Math.floor(Math.log10(step) + 1e-9), 0), 20);

function numberText(value, step) {
  if (step) return minus(value.toFixed(decimalsOf(step)));
  return minus(String(Number(value.toPrecision(5))));
}

function axisTitle({ name, unit, origin }) {
  const shift = origin ? ` ${origin > 0 ? "−" : "+"} ${Math.abs(origin)}` : "";
  return `${name}${shift}${unit ? ` (${unit})` : ""}`;
}

// The calendar date is that of the data's own time scale, which is within minutes of UTC.
function timeText(time, { time_zero: zero, time_system: system }) {
  const date = new Date((time + zero - 2440587.5) * 864e5 + 3e4);
  if (Number.isNaN(date.getTime())) return `Time ${time.toFixed(5)} d`;
  return `${date.toISOString().slice(0, -8).replace("T", " ")} (${system} ${time.toFixed(5)})`;
}

// The least and the greatest of the numbers that it is shown, among those that its axis can hold.
class Extent {
  low = Infinity;
  high = -Infinity;

  constructor(axis) {
    this.log = axis.log;
  }

  add(value) {
    if (this.log && value <= 0) return;
    if (value < this.low) this.low = value;
    if (value > this.high) this.high = value;
  }

  limits(margin) {
    if (this.low > this.high) return [0.1, 1];
    const [low, high] = this.log ? [Math.log(this.low), Math.log(this.high)] : [this.low, this.high];
    const room = (high - low) * margin || (this.log ? 1 : Math.abs(low) * 0.01 || 1);
    return this.log ? [Math.exp(low - room), Math.exp(high + room)] : [low - room, high + room];
  }
}

// Where a value lies between the limits, from 0 to 1.
function shareOf(axis, [low, high]) {
  if (!axis.log) return (value) => (value - low) / (high - low);
  return (value) => Math.log(value / low) / Math.log(high / low);
}

// At most about `most` round values, each with its label.
function ticksOf(axis, [low, high], most) {
  if (axis.log && high / low > 8) return logTicks(low, high, most);
  // Even steps crowd together at the top of a logarithmic axis.
  const rough = (high - low) / (axis.log ? Math.max(most / Math.sqrt(high / low), 3) : most);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= 0.8 * rough);
  const origin = axis.origin ?? 0;
  const first = Math.ceil((low - origin) / step);
  return Array.from({ length: Math.min(Math.floor((high - origin) / step) - first + 1, 50) }, (_, n) => {
    const value = (first + n) * step;
    return {
      value: origin + value,
      text: step < 1e-7 && Math.abs(value) < 1e-3 ? numberText(value) : numberText(value, step),
    };
  });
}

function logTicks(low, high, most) {
  const decades = Math.log10(high / low);
  const factors = 3 * decades <= most + 1 ? [1, 2, 5] : 2 * decades <= most + 1 ? [1, 3] : [1];
  const stride = Math.ceil(decades / (most + 1));
  const values = [];
  for (let power = Math.floor(Math.log10(low) / stride) * stride; 10 ** power <= high; power += stride) {
    values.push(...factors.map((factor) => Number(`${factor}e${power}`)));
  }
  const text = (value) => (value < 1e-3 || value >= 1e6 ? value.toExponential().replace("+", "") : String(value));
  return values.filter((value) => value >= low && value <= high).map((value) => ({ value, text: text(value) }));
}
