"""What is reported of a double-lined binary, besides its orbit."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from fit.model.double_lined import DoubleLined
from fit.model.family import ModelFamily
from fit.model.parameters import Parameters
from fit.result import CERTAIN
from fit.search.record import SearchResult
from fit.spec.observations import Observations
from fit.summary import masses
from fit.summary.flags import Finding, Flag
from fit.summary.rows import BinaryRow, Estimate, ExchangeRow

Values = Mapping[str, np.ndarray]  # all draws, by name

_SECURE_NAMES = 0.9
_SECURE_ODDS = 300.0
_FAR_OUT = 1e-4  # in a prior's tail


class Naming(NamedTuple):
    """Which star is which. With nearly half of the spectra exchanged, some draws have the names the other way round."""

    usual: np.ndarray  # (draw,): those that name the stars as most do
    exchanged: np.ndarray  # (epoch,): each spectrum's probability, among those

    @classmethod
    def of(cls, family: ModelFamily, parameters: Parameters) -> "Naming":
        """For draws of the `parameters` of the binary of `family`."""
        term, epochs = family.velocities, family.observations.epochs
        assert isinstance(term, DoubleLined)
        chunks = family.likelihood.chunks(parameters.lanes)
        exchanged = np.hstack([term.exchange_probability(parameters.take(lanes))[:epochs] for lanes in chunks])
        first, second = np.asarray(term.spectra.velocity * term.spectra.present)[:, :epochs]
        # Spectra count by how far apart they show the stars. The axis of most scatter is the leading pattern's.
        signs = (first - second) * (1 - 2 * exchanged)
        side = np.linalg.svd(signs[:, :: max(parameters.lanes // 256, 1)], full_matrices=False)[0][:, 0] @ signs > 0
        usual = side if side.mean() >= 0.5 else ~side
        return cls(usual, exchanged[:, usual].mean(axis=1))

    def split(self, mode: np.ndarray) -> np.ndarray:
        """Each draw's period `mode`, parted by naming. The likeliest with the usual names is 0."""
        kinds, labels, counts = np.unique(2 * mode + ~self.usual, return_inverse=True, return_counts=True)
        counts[(counts * (kinds % 2 == 0)).argmax()] = len(mode)
        return np.argsort(np.argsort(-counts, kind="stable"))[labels].astype(np.int32)


def binary_row(family: ModelFamily, values: Values, naming: Naming, mode_weight: float) -> BinaryRow:
    """From the draws' `values` with the usual `naming`, over all periods. The leading one has this `mode_weight`.

    A row of one mode would look precise where the period is unknown. `family` has the observations.
    """
    observations, share = family.observations, float(naming.usual.mean())
    period, e, k1 = (values[name][naming.usual, 0] for name in ("period", "e", "k"))
    q, k2, busiest = (
        values["q"][naming.usual],
        values["k2"][naming.usual],
        np.bincount(observations.instrument_index).argmax(),
    )
    total, stated = masses.mass_function(period, k1 + k2, e), observations.unit == "m/s"
    return BinaryRow(
        period=Estimate.of(period),
        e=Estimate.of(e),
        k1=Estimate.of(k1),
        k2=Estimate.of(k2),
        q=Estimate.of(q),
        gamma=Estimate.of(values["offset"][naming.usual, busiest]),
        m1_sin3i=Estimate.of(total / (1 + q)) if stated else None,
        m2_sin3i=Estimate.of(total * q / (1 + q)) if stated else None,
        a_sini_rsun=Estimate.of(masses.semi_major_axis(period, total) * masses.AU / masses.R_SUN) if stated else None,
        secondary_offset=Estimate.of(values["secondary_offset"][naming.usual]),
        rv_unit=observations.unit,
        instrument=observations.instruments[busiest],
        n_exchanged=int((naming.exchanged > 0.5).sum()),
        mode_weight=mode_weight,
        p_names=share,
        conditional="if the stars are named this way round" if share < CERTAIN else None,
    )


def exchange_rows(observations: Observations, exchanged: np.ndarray) -> Iterator[ExchangeRow]:
    """For the spectra of `observations` whose probability of being `exchanged` is over a half."""
    for epoch in np.flatnonzero(exchanged > 0.5):
        rows = observations.pairs[:, epoch]
        first, second = (float(observations.rv[row]) if row >= 0 else None for row in rows)
        yield ExchangeRow(
            time=float(observations.time[rows.max()]),
            instrument=str(observations.instrument[rows.max()]),
            rv1=first,
            rv2=second,
            p_exchanged=float(exchanged[epoch]),
        )


def binary_doubts(search: SearchResult, values: Values, naming: Naming) -> Iterator[Finding]:
    """Of the binary of `search`, given its draws' `values` and their `naming`."""
    own = search.family.priors.secondary
    assert own is not None
    if (share := naming.usual.mean()) < _SECURE_NAMES:
        reason = f"the stars may be named the other way round, with a probability of {1 - share:.0%}"
        yield Finding(Flag.STARS_CONFUSED, reason, 0)
    if search.log_z(search.chosen()) - search.log_z(0) < np.log(_SECURE_ODDS):
        yield Finding(Flag.WEAK_SIGNAL, "the two stars are not clearly seen to move against each other", 0)
    for name, prior, words in (("q", own.q, "mass ratio"), ("secondary_offset", own.offset, "offset of star 2")):
        middle = float(np.median(values[name][naming.usual]))
        if not prior.fixed and not _FAR_OUT < prior.cdf(middle) < 1 - _FAR_OUT:
            yield Finding(Flag.PRIOR_EDGE, f"the {words}, {middle:.3g}, is far out in its prior", 0)
