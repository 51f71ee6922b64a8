"""Starting values for a joint fit: the inclinations and nodes that suit orbits of the velocities."""

import numpy as np

from fit.astrometry.geometry import in_plane, projected_axis
from fit.astrometry.joint.family import JointFamily, cos_incl_prior
from fit.astrometry.joint.terms import SHARE, Reflex
from fit.astrometry.positions import JITTER
from fit.model.parameters import TURN, Orbits, Parameters, join
from fit.sample.routes import Inference
from fit.spec.priors import Prior

_TILTS = np.linspace(-7, 7, 280)  # ln tan(i/2), which is even in the size of an orbit that is nearly face on
_NODES = TURN * np.arange(90) / 90
_MOST = 6


def found_by_velocities(inference: Inference) -> Parameters:
    """The likeliest orbits of `inference`, as many as it reports."""
    planets, search, parts = inference.key.planets, inference.search, []
    if search.has_modes(planets):
        parts.append(search.best(planets).parameters.take(slice(_MOST)))
    if planets and inference.sampler == "smc":
        parts.append(inference.draws.parameters.take(slice(_MOST)))
    return join(parts)


def with_orbit_in(parameters: Parameters, orbit: Orbits, slot: int, in_place: bool) -> Parameters:
    """One lane of `parameters`, with each lane of one `orbit` in this `slot`: `in_place` of its own, or before it."""
    many = parameters.take(np.zeros(orbit.e.shape[1], int))
    rest = many.orbits.select(np.arange(many.planets) != slot) if in_place else many.orbits
    return many.set(
        orbits=Orbits(*(np.insert(old, slot, new[0], axis=0) for old, new in zip(rest, orbit, strict=True)))
    )


def oriented(family: JointFamily, starts: Parameters) -> Parameters:
    """Each of `starts`, with what the positions of `family` add: at its best, and with each sense reversed."""
    return join([each for lane in range(starts.lanes) for each in _oriented(family, starts.take([lane]))])


def _oriented(family: JointFamily, start: Parameters) -> list[Parameters]:
    data, term = family.term.positions, family.term
    start = _with_room(family, Parameters(start.blocks | family.sky_layout(start.planets).start().blocks))
    root = np.sqrt(data.weights)
    mimics, left = (root * data.basis).T, np.asarray(root * data.position)
    columns, best, reflex = {}, {}, isinstance(term, Reflex)
    for slot in range(start.planets if reflex else 1):
        orbit = start.orbits.select([slot])
        scale = term.parallax * projected_axis(orbit) if isinstance(term, Reflex) else -1 / orbit.k
        curves = [by * x for x in in_plane(term.keplerians, orbit, data.time) for by in (data.north, data.east)]
        white = (root * scale * np.vstack(curves)).T
        columns[slot] = white - mimics @ (mimics.T @ white)
    signals, planets = dict.fromkeys(columns, 0 * left), family.priors.planets(start.planets)
    for slot in sorted(columns, key=lambda slot: -np.linalg.norm(columns[slot])) * min(len(columns), 2):
        most = np.inf if not reflex else 0.99 if slot == family.luminous else None
        own = left + signals[slot] - sum(signals.values())
        best[slot], signals[slot] = _senses(columns[slot], own, cos_incl_prior(planets[slot]), reflex, most)

    variance = (
        (data.typical + data.guide_jitter**2) * np.sum((left - sum(signals.values())) ** 2) / len(family.star.rows.time)
    )
    start = start.set(**{JITTER: np.sqrt(np.maximum(variance - data.typical, data.typical / 9)).reshape(1, 1)})
    results = []
    for reversed_slot in (None, *best):
        blocks = {name: np.array(start[name]) for name in ("cos_incl", "node", SHARE) if name in start.blocks}
        for slot, senses in best.items():
            for values, value in zip(blocks.values(), senses[int(slot == reversed_slot)], strict=False):
                values[slot] = value
        results.append(start.set(**blocks))
    return results


def _senses(
    columns: np.ndarray, left: np.ndarray, prior: Prior, reflex: bool, most: float | None
) -> tuple[list[tuple[float, float, float]], np.ndarray]:
    """cos i, the node and the amplitude that best fit `left` in each sense, the better first; and its signal.

    `columns` are those of the four constants, and cos i has this `prior`. A `reflex` orbit has a known a sin i. The
    amplitude is one, or is free up to `most`.
    """
    cos_incl, sin_incl = -np.tanh(_TILTS)[:, None], 1 / np.cosh(_TILTS)[:, None]
    cos, sin = np.cos(_NODES) + 0 * cos_incl, np.sin(_NODES)
    constants = np.stack([cos, sin + 0 * cos, -sin * cos_incl, cos * cos_incl], axis=2)
    constants = constants / sin_incl[:, :, None] if reflex else constants
    pull, stiffness = constants @ (left @ columns), np.sum(constants @ (columns.T @ columns) * constants, axis=2)
    amplitude = np.ones_like(pull) if most is None else np.clip(pull / (stiffness + 1e-300), 0.01, most)
    squares = np.maximum(left @ left - 2 * amplitude * pull + amplitude**2 * stiffness, 1e-12 * (left @ left))
    score = prior.log_density(cos_incl) + 2 * np.log(sin_incl) - 0.5 * np.count_nonzero(left) * np.log(squares)
    places = [
        np.unravel_index(np.where(sense * cos_incl > 0, score, -np.inf).argmax(), score.shape) for sense in (1, -1)
    ]
    places.sort(key=lambda place: -score[place])
    senses = [(float(cos_incl[i, 0]), float(_NODES[j]), float(amplitude[i, j])) for i, j in places]
    return senses, amplitude[places[0]] * columns @ constants[places[0]]


def _with_room(family: JointFamily, start: Parameters) -> Parameters:
    """With a jitter that covers what an orbit from the positions leaves of the velocities."""
    left = family.velocities.point_fit(start).residual
    typical = np.median(np.abs(left))
    return start.set(jitter=np.maximum(start["jitter"], typical))
