"""Which velocities of a double-lined binary come from the same spectrum."""

import numpy as np

_SAME_SPECTRUM = 1e-3  # days: two files may round one time differently


def pair_rows(
    time: np.ndarray, instrument: np.ndarray, component: np.ndarray, within: float = _SAME_SPECTRUM
) -> np.ndarray:
    """(2, epoch): the rows of stars 1 and 2, or −1, given the sorted rows' `time`, `instrument` and `component`.

    The two of a pair lie `within` so many days.
    """
    pairs: list[tuple] = []
    for own in (instrument == j for j in np.unique(instrument)):
        first, second = (np.flatnonzero(own & (component == star)) for star in (1, 2))
        starts, ends = (np.searchsorted(time[second], time[first] + side * within) for side in (-1, 1))
        near = [(a, b) for a, start, end in zip(first, starts, ends, strict=True) for b in second[start:end]]
        single = {*first, *second}
        for a, b in sorted(near, key=lambda rows: abs(time[rows[0]] - time[rows[1]])):
            if a in single and b in single:
                pairs.append((a, b))
                single -= {a, b}
        pairs += [(row, -1) if component[row] == 1 else (-1, row) for row in single]
    return np.array(sorted(pairs, key=max), dtype=int).reshape(-1, 2).T
