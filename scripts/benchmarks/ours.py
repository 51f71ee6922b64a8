"""Our side of every fit: the whole `fit_star` call, from seed after seed."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from benchmarks.worker import seeded_turns, serve

import fit

FIRST_PLANET = "period", "k", "e", "omega", "tc", "offset", "jitter"


def first_orbit(draws: dict[str, Any], names: tuple[str, ...] = FIRST_PLANET) -> dict[str, Any]:
    return {name: draws[name][..., 0] for name in names}


def with_first_orbit(answers: list[dict], names: tuple[str, ...] = FIRST_PLANET) -> list[dict[str, Any]]:
    return [answer | {"draws": first_orbit(answer["draws"], names)} for answer in answers]


def describe(result: fit.StarFit) -> dict[str, Any]:
    return {
        "draws": dict(result.draws),
        "own_ess": result.summary["ess"],
        "flags": result.summary["flags"],
        "sampling_seconds": result.diagnostics.get("sampling_seconds"),
        "periods": [row["period"] for row in result.tables.get("planets", ())],
    }


def turns(settings: dict[str, Any], gaia: dict[str, Any] | None = None, **velocities: Any) -> Iterator[dict[str, Any]]:
    parsed = fit.Settings.from_dict(settings)
    if gaia:
        observations = fit.Observations.of_astrometry(fit.GaiaAstrometry(**gaia))
    else:
        observations = fit.Observations(**velocities, unit="m/s")
    return seeded_turns(lambda seed: partial(fit.fit_star, observations, replace(parsed, seed=seed)), describe)


if __name__ == "__main__":
    serve(turns)
