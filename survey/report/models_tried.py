"""The models that a search weighed: which was reported, and by what rule."""

from typing import Any, NamedTuple

import numpy as np

from fit import Settings, StarFit
from fit.search.record import DETECTION_ODDS

_SHOWN = 0.01  # of the probability


class Model(NamedTuple):
    row: dict[str, Any]  # of counts.csv
    noise: str
    share: float  # of the draws: zero unless it is reported


class ModelsTried(NamedTuple):
    rule: str
    at_least: dict[int, float]  # the probability of so many orbits or more
    leading: list[Model]  # the reported, the likeliest of each count, and any others that matter
    others: list[Model]


def models_tried(fit: StarFit, settings: Settings) -> ModelsTried | None:
    """For a `fit` that was made under these `settings`."""
    rows: list[dict[str, Any]] = list(fit.tables.get("counts", []))
    if not rows:
        return None
    rows.sort(key=lambda row: (row["planets"], -row["probability"]))
    shares = _reported_shares(fit, rows)
    leading, others = list[Model](), list[Model]()
    for number, row in enumerate(rows):
        share = shares.get(number, 0.0)
        first = not number or rows[number - 1]["planets"] != row["planets"]
        shown = share or first or row["probability"] >= _SHOWN
        (leading if shown else others).append(Model(row, _noise(fit.summary | row), share))
    counts = sorted({row["planets"] for row in rows})[1:]
    at_least = {count: sum(row["probability"] for row in rows if row["planets"] >= count) for count in counts}
    return ModelsTried(_rule(fit, settings), at_least, leading, others)


def _noise(row: dict[str, Any]) -> str:
    return " + ".join(filter(None, [row.get("noise"), row.get("noise_terms")]))


def _reported_shares(fit: StarFit, rows: list[dict[str, Any]]) -> dict[int, float]:
    """Of the draws, by the place of their model among `rows`. They may mix models with a trend and without."""
    slopes = fit.draws.get("trend" if "trend" in fit.draws else "accel_ra", np.zeros(1))
    sloped = float(np.mean(slopes != 0))
    own = [n for n, row in enumerate(rows) if row["planets"] == fit.summary["n_planets"]]
    own = [n for n in own if _noise(fit.summary | rows[n]) == _noise(fit.summary)] or own
    by_trend = {rows[n]["trend"]: n for n in reversed(own)}
    if len(by_trend) < 2:
        return dict.fromkeys(own[:1], 1.0)
    return {by_trend[0]: 1 - sloped, by_trend[1]: sloped}


def _rule(fit: StarFit, settings: Settings) -> str:
    odds = f"posterior odds of {DETECTION_ODDS:g} to 1"
    if settings.planets is not None:
        return f"The settings fixed the number of planets at {settings.planets}, so these odds did not choose it."
    if fit.summary.get("astrometry") == "imaged" and not fit.summary["n_obs"]:
        return "An imaged companion is always given one orbit."
    if not fit.summary["n_obs"]:
        rule = f"An orbit is reported if it has {odds} against no orbit. An acceleration needs the same odds."
    elif settings.noise == "white" or settings.gp is not None or fit.tables.get("binaries"):
        rule = f"Each orbit is reported only if it has {odds} against the model without it."
    else:
        rule = (
            f"The number reported is the largest n for which n orbits or more have {odds} against fewer, which is a "
            f"probability of {DETECTION_ODDS / (DETECTION_ODDS + 1):.1%}, summed over all kinds of noise. "
            "The draws are of the likeliest noise for that number."
        )
    if fit.summary["n_obs"] and fit.summary.get("astrometry") == "imaged":
        rule += " The imaged companion is always one of them."
    elif fit.summary["n_obs"] and fit.astrometric:
        rule += " Orbits from the velocities or the positions are then weighed against both, and need the same odds."
    return f"{rule} So the reported model need not be the likeliest. Orbits that you described are always kept."
