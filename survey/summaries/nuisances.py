"""What any fit has beside its orbits, in words: instruments, a trend, noise and exchanged spectra."""

from collections.abc import Iterator
from typing import Any

from fit import StarFit
from fit.result import CERTAIN, trend_is_doubtful
from fit.spec.observations import UNSTATED
from survey.summaries.quantities import counted, known, quantity_lines, with_errors

LIGHT_NOISE = "Noise of the light curve (likeliest values)"
_EXCHANGES_SHOWN = 4


def if_there_is_a_companion(fit: StarFit) -> str:
    """The condition on what a sparse star's draws say, when its companion is not detected."""
    hypothetical = "k" in fit.draws and fit.draws["k"].shape[2] > int(fit.summary["n_planets"] or 0)
    return ", if there is a companion" if hypothetical else ""


def if_there_is_a_trend(fit: StarFit) -> str:
    summary: dict[str, Any] = fit.summary
    return (
        ", if there is one"
        if "trend" in fit.draws and trend_is_doubtful(summary.get("p_trend"), fit.draws["trend"])
        else ""
    )


def noise_label(row: dict[str, Any]) -> str:
    """For a `row` of noise.csv."""
    name = row["parameter"].replace("_", " ")
    return f"{name} ({row['detail']})" if row["detail"] else name


def noise_value(row: dict[str, Any]) -> str:
    """For a `row` of noise.csv. Those of a light curve have no interval."""
    if known(row["value_lo"]):
        return with_errors(row["value"], row["value_lo"], row["value_hi"])
    return f"{float(format(row['value'], '.3g')):g}"


def noise_lines(fit: StarFit, unit: str) -> Iterator[str]:
    rows: list[dict[str, Any]] = fit.tables.get("noise", [])
    if fit.eclipsing:
        yield from ("", LIGHT_NOISE) * bool(rows)
    elif noise := fit.summary.get("noise"):
        probability = fit.summary.get("p_noise")
        doubt = f" (probability {probability:.2f})" if isinstance(probability, float) and probability < CERTAIN else ""
        yield from ("", f"Noise: {noise}{doubt}")
    for row in rows:
        value = noise_value(row)
        yield f"  {noise_label(row)}: {value} {(row['unit'] or '').replace(UNSTATED, unit).strip()}".rstrip()


def instrument_lines(fit: StarFit, unit: str) -> list[str]:
    summary: dict[str, Any] = fit.summary
    lines = []
    condition = if_there_is_a_companion(fit)
    for instrument in fit.tables.get("instruments", []):
        lines += ["", f"Instrument {instrument['instrument']} ({instrument['n_obs']} epochs){condition}"]
        lines += [
            *quantity_lines(instrument, "offset", "offset", unit),
            *quantity_lines(instrument, "jitter", "jitter", unit),
        ]
        lines += quantity_lines(instrument, "secondary_jitter", "star 2 jitter", unit)
    if any(summary.get(column) for column in ("trend_lo", "trend_hi")):
        doubt = if_there_is_a_trend(fit)
        lines += [
            "",
            f"All instruments{condition}",
            *quantity_lines(summary, "trend", "trend", f"{unit} per day{doubt}"),
        ]
        if doubt and known(summary.get("p_trend")):
            lines.append(f"  {'P(trend)':<15}{summary['p_trend']:.2f}")
    return lines


def exchange_lines(fit: StarFit) -> Iterator[str]:
    if times := [f"{each['time']:.5f}" for each in fit.tables.get("exchanges", [])]:
        shown = ", ".join(times[:_EXCHANGES_SHOWN]) + "…" * (len(times) > _EXCHANGES_SHOWN)
        yield f"  The stars are exchanged in {counted(len(times), 'epoch')} (see exchanges.csv): {shown}"
