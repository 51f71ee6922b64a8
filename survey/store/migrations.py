"""Bringing the records of an older format up to date as they are read. Nothing on disk changes."""

import math
from typing import Any

import numpy as np

from fit import Prior, StarFit
from fit.summary.masses import EARTHS_A_JUPITER

_IMPOSSIBLE = -1e6


def with_new_columns(document: dict[str, Any], settings: dict[str, Any] | None) -> dict[str, Any]:
    """`document`, with its noise named and its masses in Earths. `settings` are format 1's, or else None."""
    if settings is not None and document["summary"]["status"] != "failed":
        document["summary"]["noise"] = "white" if settings["gp"] is None else "gp"
        for row in document["tables"].get("planets", []):
            in_jupiters = {name: value for name, value in row.items() if name.startswith("msini") and value is not None}
            row |= {name.replace("mjup", "mearth"): value * EARTHS_A_JUPITER for name, value in in_jupiters.items()}
    return document


def from_format_1(fit: StarFit, settings: dict[str, Any], facts: dict[str, Any]) -> dict[str, Any] | None:
    """Puts the planets' priors of `fit` in the order of its draws, and records which noise model made it.

    `settings` and `facts` are as stored. Returns the settings under which today's code fits the same model: format 1
    dropped some priors that are now refused.
    """
    if "planets" not in fit.priors or not fit.draws:
        return None
    applied = fit.priors["planets"]
    known = [
        {name: spec for name, spec in given.items() if name in used}
        | ({"e": 0.0} if settings["eccentricity"] == "circular" else {})
        for given, used in zip([*settings["planet"], *facts["planets"]], applied, strict=False)
    ]
    if any(planet != applied[0] for planet in applied):
        places = _places(applied, fit.draws)
        leading = places[fit.draws["mode"] == 0]
        orders, counts = np.unique(leading, axis=0, return_counts=True)
        usual = orders[counts.argmax()]
        fit.priors["planets"] = [applied[place] for place in usual]
        fit.draws["prior_index"] = np.argsort(usual)[places].astype(np.int8)
    fit.priors["noise"] = "gp" if settings["gp"] is not None else settings["likelihood"]
    fit.priors["robust"] = fit.priors["noise"] == "robust"
    if settings["activity"]:
        fit.priors["activity_terms"] = [[name, "given"] for name in settings["activity"]]
    ranges = {"min_period": None, "max_period": None} if "period" in settings["priors"] else {}
    return {"planet": known, **ranges}


def _places(priors: list[dict[str, Any]], draws: dict[str, np.ndarray]) -> np.ndarray:
    """(chain, draw, planet): the pairing of planets with priors that is likeliest in each draw."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and few stars need it

    scores = np.stack([_log_prior(prior, draws) for prior in priors], axis=-1)
    pairings = [linear_sum_assignment(score, maximize=True)[1] for score in scores.reshape(-1, *scores.shape[2:])]
    return np.reshape(pairings, scores.shape[:3])


def _log_prior(prior: dict[str, Any], draws: dict[str, np.ndarray]) -> np.ndarray:
    """Of every planet in every draw, relative to a uniform phase and ω."""
    total = np.zeros(draws["period"].shape)
    for name in prior.keys() & {"period", "k", "e", "omega", "tc", "tp"}:
        own, values = Prior.parse(prior[name]), draws[name]
        if name in ("omega", "tc", "tp"):
            turn = 2 * math.pi if name == "omega" else draws["period"]
            values = values - turn * np.round((values - own.quantile(0.5)) / turn)
            total += np.log(turn)
        if own.fixed:
            score = np.where(np.isclose(values, own.low, rtol=1e-9, atol=1e-9), -_IMPOSSIBLE / 100, _IMPOSSIBLE)
        else:
            score = np.clip(np.nan_to_num(own.log_density(values), nan=_IMPOSSIBLE), _IMPOSSIBLE, 1e3)
        if name == "e" and (share := prior["p_eccentric"]) < 1:
            score = np.where(values == 0, math.log(1 - share), score + math.log(share))
        total += score
    return total
