"""The unit of a binary's velocities, from how far apart its stars get."""

import numpy as np

from fit.spec.observations import Observations

# Two sets of lines are told apart only at several km/s, and hardly any stars orbit at over 1,000 km/s.
_FASTEST, _SLOWEST = 1000.0, 2000.0


def with_unit(data: Observations, notes: list[str]) -> Observations:
    """Double-lined `data` of unstated unit in m/s, with a line in `notes`, if only one unit is possible."""
    first, second = data.pairs[:, (data.pairs >= 0).all(axis=0)]
    if not len(gaps := np.abs(data.rv[first] - data.rv[second])):
        return data
    if gaps.max() < _SLOWEST and gaps.std() < 4 * np.median(data.error):  # two zero points in m/s would do the same
        return data
    # The further conditions keep one wild value, or stars near conjunction throughout, from deciding.
    if 1 < gaps.max() < _FASTEST and np.abs(data.rv).max() < 2 * _FASTEST and np.median(data.error) < gaps.max():
        unit, scale = "km/s", 1000.0
    elif gaps.max() > _SLOWEST and np.median(gaps) > _FASTEST / 3:
        unit, scale = "m/s", 1.0
    else:
        return data
    notes.append(f"no unit is stated, but the two stars get {gaps.max():,.1f} apart, so it is taken as {unit}")
    velocities = scale * data.rv, scale * data.error
    return Observations(
        data.time, *velocities, data.instrument, "m/s", time_zero=data.time_zero, component=data.component
    )
