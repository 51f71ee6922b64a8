"""The sparse route's proposal, with its work at each state in the native kernels."""

from collections.abc import Callable
from types import ModuleType

import numpy as np

from fit.model.family import ModelFamily
from fit.model.key import ModelKey
from fit.model.native import velocity_fields
from fit.model.parameters import Orbits, Parameters
from fit.model.velocities import PointFit
from fit.native.curve import native_curve
from fit.runtime.padding import pad
from fit.sample.sparse import screen
from fit.sample.sparse.proposal import EDGE, Proposal
from fit.sample.sparse.rows import unstack
from fit.sample.sparse.smc import Weight
from fit.search.candidates import quantile_table


class NativeProposal(Proposal):
    """For a star all of whose parts the kernels of `library` know."""

    def __init__(
        self, family: ModelFamily, key: ModelKey, base: PointFit, guide: PointFit, library: ModuleType
    ) -> None:
        super().__init__(family, key, base, guide)
        planet, rows = self.planet, sum(size for _, size in self._all_sizes)
        idle = pad(np.array([prior.fixed and not prior.low for prior in self._priors]), rows) > 0
        of_planet = {
            "e_quantiles": quantile_table(planet.e),
            "p_eccentric": planet.p_eccentric,
            "scales": self._scales,
            "log_mimic": self._log_mimic,
            "log_k_range": self._log_k_range,
            "k_range": (planet.k.low, planet.k.high),
            "k_terms": planet.k.terms(),
            "edge": EDGE,
        }
        curve = native_curve(library, self.term.keplerians.forward)
        self._native = library.Sparse(curve, velocity_fields(self.term, self._all_sizes, idle), rows, of_planet)

    def log_weight(self, states: np.ndarray) -> np.ndarray:
        return self._weighed(states, False)[2][3]

    def weight(self, states: np.ndarray) -> Weight:
        frequency, cell, rows = self._weighed(states, True)
        return self._in_the_cube(rows[3], rows[4:16], frequency, cell, rows[16])

    def parameters(self, states: np.ndarray) -> Parameters:
        frequency, _, rows = self._weighed(states, False)
        orbits = Orbits(*np.vstack([frequency, np.clip(states[2], EDGE, 1 - EDGE), rows[:3]])[:, None])
        offsets = pad(states[self.cube + 2 :], len(self.term.data.medians))
        return unstack(np.vstack([self.others(states), offsets]), self._all_sizes).set(orbits=orbits)

    def _scorer(self, reduce: screen.Reduction, table: screen.Frequencies) -> Callable[[np.ndarray], np.ndarray]:
        precision = self.family.precision
        return lambda families: self._native.score(precision is np.float32, *table, families).astype(precision)

    def _weighed(self, states: np.ndarray, geometry: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each state's frequency, its cell, and the rows of the kernel `weigh` with the log weight made whole."""
        frequency, cell = self._frequencies(np.clip(states[0], EDGE, 1 - EDGE))
        rows = self._native.weigh(geometry, states, frequency, self.others(states))
        rows[3] += self._log_ratio[cell]
        return frequency, cell, rows
