"use strict";
// The velocities of a star's draws at any times, so that a curve is as fine as the reader's zoom.

const TURN = 2 * Math.PI;
const BRIEF_PERIASTRON = 0.4; // the least eccentricity
const ANGLES = 24; // in a cycle

// Newton's method, from Danby's starting point.
function eccentricAnomaly(mean, e) {
  let anomaly = mean + 0.85 * e * Math.sign(mean);
  for (let step = 1, n = 0; Math.abs(step) > 1e-6 && n < 50; n++) {
    step = (anomaly - e * Math.sin(anomaly) - mean) / (1 - e * Math.cos(anomaly));
    anomaly -= step;
  }
  return anomaly;
}

// The mean anomaly, in turns, at this true anomaly.
function meanTurns(angle, e) {
  const anomaly = 2 * Math.atan2(Math.sqrt(1 - e) * Math.sin(angle / 2), Math.sqrt(1 + e) * Math.cos(angle / 2));
  return (anomaly - e * Math.sin(anomaly)) / TURN;
}

// The turns from periastron at the reference time.
const turnsAtReference = ({ turns, e, omega }, draw) => turns[draw] + meanTurns(Math.PI / 2 - omega[draw], e[draw]);

// Days between `first` and `last` at even steps of true anomaly, since even steps of time miss a brief periastron.
function periastronDays(orbit, first, last) {
  const e = median(orbit.e);
  if (e < BRIEF_PERIASTRON) return [];
  const usual = median(orbit.frequency);
  const offsets = orbit.frequency.map((frequency) => Math.abs(frequency - usual));
  const draw = offsets.indexOf(Math.min(...offsets));
  const [start, frequency] = [turnsAtReference(orbit, draw), orbit.frequency[draw]];
  const steps = Array.from({ length: ANGLES }, (_, n) => meanTurns(TURN * (n / ANGLES - 0.5), e));
  const days = [];
  for (let cycle = Math.round(start + frequency * first); cycle <= Math.round(start + frequency * last); cycle++) {
    days.push(...steps.map((turns) => (cycle + turns - start) / frequency));
  }
  return days.filter((day) => first < day && day < last);
}

// Adds one draw of an orbit to `velocities`, at `days` from the reference time.
function addOrbit(velocities, days, orbit, draw) {
  const [frequency, e, omega, k] = [orbit.frequency[draw], orbit.e[draw], orbit.omega[draw], orbit.k[draw]];
  const start = turnsAtReference(orbit, draw);
  const [along, across] = [k * Math.cos(omega), k * Math.sin(omega) * Math.sqrt(1 - e * e)];
  days.forEach((day, n) => {
    const turns = start + frequency * day;
    const anomaly = eccentricAnomaly(TURN * (turns - Math.round(turns)), e);
    const cos = Math.cos(anomaly);
    velocities[n] += (along * (cos - e) - across * Math.sin(anomaly)) / (1 - e * cos) + along * e;
  });
}

// For each draw, the sum of these `orbits` and of the polynomial.
function drawnVelocities(days, orbits, polynomial, draws) {
  return Array.from({ length: draws }, (_, draw) => {
    const velocities = days.map((day) => polynomial.reduceRight((total, term) => total * day + term[draw], 0));
    for (const orbit of orbits) addOrbit(velocities, days, orbit, draw);
    return velocities;
  });
}

function quantileOfSorted(values, share) {
  const place = share * (values.length - 1);
  const below = Math.floor(place);
  return values[below] + (place - below) * (values[Math.ceil(place)] - values[below]);
}

const median = (values) => quantileOfSorted(Float64Array.from(values).sort(), 0.5);

// A curve for each of the `shares`.
function quantileCurves(curves, shares) {
  const result = shares.map(() => new Float64Array(curves[0].length));
  const column = new Float64Array(curves.length);
  for (let n = 0; n < curves[0].length; n++) {
    curves.forEach((curve, draw) => (column[draw] = curve[n]));
    column.sort();
    shares.forEach((share, row) => (result[row][n] = quantileOfSorted(column, share)));
  }
  return result;
}

// How far an orbit takes the velocity down (side −1) or up (side 1).
const reachOf = ({ k, e, omega }, side) =>
  median(k.map((size, n) => size * e[n] * Math.cos(omega[n]) + side * Math.abs(size)));
