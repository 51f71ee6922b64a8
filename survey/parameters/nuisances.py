"""The instruments, the trend and the noise, in the table of parameters."""

from collections.abc import Iterator
from typing import Any

from fit import StarFit
from fit.result import Cells
from fit.summary.rows import Estimate
from survey.parameters.entries import DAY, NO_UNIT, Condition, Entry, Label, Section, capitalised, entries_of
from survey.parameters.numbers import interval_in, probability, to_digits
from survey.summaries import LIGHT_NOISE, if_there_is_a_companion, if_there_is_a_trend, noise_label
from survey.summaries.quantities import counted, known


def nuisance_sections(fit: StarFit, speed: Label) -> Iterator[Section]:
    conditions = _as_conditions(if_there_is_a_companion(fit))
    terms = {"offset": "Offset", "jitter": "Jitter", "secondary_jitter": "Jitter of star 2"}
    instruments: list[dict[str, Any]] = fit.tables.get("instruments", [])
    for row in instruments:
        entries = entries_of(row, {column: (Label(name), speed) for column, name in terms.items()})
        name = f"Instrument {row['instrument']} ({counted(row['n_obs'], 'epoch')})"
        yield Section(name, [*entries.values()], conditions)

    process = {
        "gp_amplitude": (Label("Process amplitude"), speed),
        "gp_period": (Label("Process period"), DAY),
        "gp_smoothness": (Label("Process smoothness"), NO_UNIT),
        "gp_decay": (Label("Process decay time"), DAY),
    }
    if fit.eclipsing:  # its process is of the light, and noise.csv has the units
        process = {}
    cells: Cells = {}
    for name in fit.draws.keys() & process.keys():  # a run of release 0.1.0 has no noise.csv
        cells |= Estimate.of(fit.draws[name][fit.draws["mode"] == 0]).cells(name)
    yield Section("All instruments", [*_trend(fit, speed), *entries_of(cells, process).values()], conditions)

    noise = [_noise_entry(fit, row, speed) for row in fit.tables.get("noise", []) if row["parameter"] not in process]
    yield Section(LIGHT_NOISE if fit.eclipsing else f"Noise: {fit.summary.get('noise')}", noise)


def _as_conditions(words: str) -> tuple[Condition, ...]:
    return (Condition.of(words.removeprefix(", ")),) if words else ()


def _trend(fit: StarFit, speed: Label) -> Iterator[Entry]:
    summary: dict[str, Any] = fit.summary
    if slope := interval_in(summary, "trend"):
        doubt = _as_conditions(if_there_is_a_trend(fit))
        yield Entry(Label("Trend"), _over_days(speed, "a day", 1), slope, doubt)
        if doubt and known(summary.get("p_trend")):
            yield Entry(Label("Probability of a trend"), NO_UNIT, probability(summary["p_trend"]))


def _noise_entry(fit: StarFit, row: dict[str, Any], speed: Label) -> Entry:
    own = str(fit.summary.get("rv_unit"))
    units = {own: speed, f"{own} per d²": _over_days(speed, "per d²", 2)}
    number = interval_in(row, "value") or to_digits(row["value"])
    return Entry(Label(capitalised(noise_label(row))), units.get(row["unit"], Label(row["unit"] or "")), number)


def _over_days(speed: Label, words: str, power: int) -> Label:
    return Label(f"{speed.text} {words}", rf"{speed.latex or speed.text}\,d$^{{-{power}}}$")
