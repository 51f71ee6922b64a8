"""One star's page: its text, and the charts that the browser draws into it."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from fit import Settings, StarFit
from fit.summary.kinds import found_kinds, kinds_in_words, orbit_heading, orbit_kinds
from survey.parameters import parameter_sections
from survey.parameters.entries import Section
from survey.parameters.numbers import probability
from survey.publication import latex_table
from survey.report.advice import flags_of
from survey.report.catalogue import orbit_table
from survey.report.charts.selection import StarCharts, star_charts
from survey.report.commands import Commands
from survey.report.masses import mass_advice
from survey.report.models_tried import models_tried
from survey.report.pages import ODDITIES, render
from survey.summaries import (
    VELOCITIES_ALONE,
    data_in_words,
    found_on_the_sky,
    mode_condition,
    other_node,
    positions_in_words,
    solution_condition,
    velocity_unit,
)
from survey.summaries.quantities import counted, known

_NUISANCES = ("Noise", "All instruments", "Instrument ")  # how the names of their sections start
_NOISES = {
    "white": "Each instrument's jitter is added to its errors, and no epoch shares it with another.",
    "nightly": "The exposures of one night share part of their jitter.",
    "short-lived": "Besides the jitter, the star has noise that lasts for hours or days.",
    "rotation": "Besides the jitter and short-lived noise, there is a signal that turns with the star, and evolves.",
    "gp": "Besides the jitter, there is the quasi-periodic Gaussian process of the settings.",
}

logger = logging.getLogger(__name__)


class Link(NamedTuple):
    words: str
    name: str  # of the star that it leads to


@dataclass(frozen=True)
class Surroundings:
    """What a star's page knows besides its fit."""

    folder: Path  # the run's
    settings: Settings
    previous: Link | None = None
    following: Sequence[Link] = ()
    completeness: Sequence[dict[str, Any]] = ()  # its rows of completeness.csv


class Block(NamedTuple):
    """Parameters, and the `place` of the charts that go beside them."""

    place: str
    sections: list[Section]
    note: str = ""


def star_page(fit: StarFit, around: Surroundings) -> dict[str, Any]:
    """Its `html`, and the `charts` that this refers to by number."""
    try:
        return _star_page(fit, around)
    except ODDITIES as error:
        logger.warning("could not write the page of %s: %r", fit.name, error)
        return {"html": render("unwritten.html", name=fit.name, around=around, fault=repr(error)), "charts": []}


def _star_page(fit: StarFit, around: Surroundings) -> dict[str, Any]:
    commands, measured = Commands(around.folder, fit.name), [row for row in around.completeness if known(row["period"])]
    charts, sections = star_charts(fit, measured), parameter_sections(fit) if fit.draws else []
    nuisances = [section for start in _NUISANCES for section in sections if section.name.startswith(start)]
    html = render(
        "star.html",
        name=fit.name,
        around=around,
        summary=fit.summary,
        tables=fit.tables,
        eclipsing=fit.eclipsing,
        unit=velocity_unit(fit.summary.get("rv_unit")),
        opening=" ".join(_opening(fit)),
        flags=flags_of(fit, around.settings, commands),
        overview=orbit_table(fit.name, fit.summary, fit.tables),
        blocks=_blocks(fit, [section for section in sections if not section.name.startswith(_NUISANCES)], charts),
        condition=(solution_condition if fit.eclipsing else mode_condition)(fit),
        masses=mass_advice(fit, commands) if fit.draws else None,
        nuisances=nuisances,
        noise=_NOISES.get(str(fit.summary.get("noise"))),
        models=models_tried(fit, around.settings),
        charts=charts,
        no_completeness=next((row["message"] for row in around.completeness if not measured), None),
        latex=latex_table(fit) if fit.draws else "",
        commands=commands,
        has_data=fit.observations is not None,
    )
    return {"html": html, "charts": charts.charts}


def _blocks(fit: StarFit, sections: list[Section], charts: StarCharts) -> list[Block]:
    """Each orbit's, and then the astrometry's. Any other of the `sections` joins the block before it."""
    kinds, blocks = orbit_kinds(fit.tables), list[Block]()
    orbits = {orbit_heading(kinds, n): (n, row) for n, row in enumerate(fit.tables.get("planets", []), 1)}
    for section in sections:
        if orbit := orbits.get(section.name):
            blocks.append(Block(f"orbit {orbit[0]}", [], other_node(orbit[1])))
        elif section.name.startswith("Astrometry"):
            blocks.append(Block("sky", []))
        elif not blocks:
            blocks.append(Block("orbit 1", []))
        blocks[-1].sections.append(section)
    return blocks + [Block("sky", [])] * bool(charts.at("sky") and all(block.place != "sky" for block in blocks))


def _opening(fit: StarFit) -> Iterator[str]:
    summary: dict[str, Any] = fit.summary
    if summary["status"] == "failed":
        return
    kinds, light = found_kinds(fit.tables), fit.observations.photometry if fit.observations else None
    found = kinds_in_words(kinds) if kinds else ""
    if light and (fit.eclipsing or not fit.draws):
        yield f"{'An eclipsing binary' if fit.eclipsing else 'No solution'} in {data_in_words(fit)}."
        yield f"The light curve spans {light.baseline:.5g} days."
        return
    if fit.astrometric:
        found = found_on_the_sky(fit, found)
        yield f"{found[0].upper()}{found[1:]} in {positions_in_words(fit)}."
    else:
        span = f" over {summary['baseline']:,.1f} days" if known(summary.get("baseline")) else ""
        yield f"{found or 'No secure planet'} in {counted(summary['n_obs'], 'epoch')}{span}."
    for number, row in enumerate(fit.tables.get("planets", []), 1):
        if row.get("k_limit"):
            yield f"{orbit_heading(kinds, number)} is one that you described, and these data do not detect it."
    if light:
        yield VELOCITIES_ALONE
    if not kinds and known(summary.get("p_companion")):
        yield f"The probability of a companion is {probability(summary['p_companion']).text}."
