"""Predictions and plans in words."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from survey.summaries.quantities import counted, known, velocity_unit, with_errors

if TYPE_CHECKING:
    import pandas as pd

SHOWN = 15
_MODES_SHOWN = 6
_GAINS = "Bits are the information expected about the period mode, and about the orbit given that mode."


def prediction_in_words(table: "pd.DataFrame") -> str:
    """For one star."""
    rows = _records(table)
    first, modes = rows[0], list(dict.fromkeys(row["mode"] for row in rows))
    lines = [f"{first['star']}: velocities in {velocity_unit(first['rv_unit'])}, for instrument {first['instrument']}"]
    cells = [
        {
            "date (UTC)": row["date"],
            f"time ({row['time_system']})": f"{row['time']:.4f}",
            "mode": row["mode"] if len(modes) > 1 else None,
            "weight": f"{row['weight']:.0%}" if len(modes) > 1 else None,
            "periods (d)": row["periods"],
            "star": row["component"],
            "velocity": with_errors(row["rv"], row["rv_lo"], row["rv_hi"]),
            "scatter": f"{row['scatter']:.3g}" if known(row["scatter"]) else None,
        }
        for row in rows
        if row["mode"] in modes[: 1 + _MODES_SHOWN]
    ]
    lines += [*_aligned(cells), "Medians, with the 16th and 84th percentiles. A measurement adds the scatter to that."]
    if (more := len(modes) - 1 - _MODES_SHOWN) > 0:
        lines.append(f"--out lists {counted(more, 'more mode')}.")
    return "\n".join([*lines, *_caveats(first)])


def nights_in_words(table: "pd.DataFrame") -> str:
    rows = _records(table)
    heading = f"{rows[0]['star']}: the best of {counted(len(rows), 'night')} for one more velocity"
    return "\n".join([heading, *_aligned([_gains(row) for row in rows[:SHOWN]]), *_closing(rows[0])])


def velocities_in_words(table: "pd.DataFrame") -> str:
    rows = _records(table)
    heading = f"{rows[0]['star']}: the best times for {len(rows)} more, each with the gain of all up to it"
    return "\n".join([heading, *_aligned([_gains(row) for row in rows]), *_closing(rows[0])])


def stars_in_words(table: "pd.DataFrame") -> str:
    rows = _records(table)
    ranked, left_out = (
        [row for row in rows if not row["left_out"]],
        [row["left_out"] for row in rows if row["left_out"]],
    )
    cells = [
        {
            "star": row["star"],
            **_gains(row),
            "leading mode": f"{row['mode_weight']:.0%}",
            "conditional": row["conditional"],
        }
        for row in ranked[:SHOWN]
    ]
    lines = [f"The best of {counted(len(ranked), 'star')} for one more velocity", *_aligned(cells), _GAINS]
    if left_out:
        lines += [f"Left out, {len(left_out):,} in all:", *(f"  {reason}" for reason in left_out[:5])]
    return "\n".join(lines)


def _records(table: "pd.DataFrame") -> list[dict[str, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _gains(row: dict[str, Any]) -> dict[str, Any]:
    return {
        "night of": row["night"],
        "date (UTC)": row["date"],
        "time": f"{row['time']:.4f}",
        "airmass": f"{row['airmass']:.2f}" if known(row["airmass"]) else None,
        "period bits": f"{row['period_bits']:.2f}",
        "orbit bits": f"{row['orbit_bits']:.2f}",
        "P(settled)": f"{row['p_settled']:.0%}" if row["mode_weight"] < 1 else None,
    }


def _closing(row: dict[str, Any]) -> Iterator[str]:
    yield _GAINS
    if row["mode_weight"] < 1:
        yield f"The leading mode has {row['mode_weight']:.0%} now. P(settled) is the chance that one reaches 90%."
    yield from _caveats(row)


def _caveats(row: dict[str, Any]) -> Iterator[str]:
    if row["conditional"]:
        yield f"All this holds {row['conditional']}."
    if row["flags"]:
        yield f"The fit is flagged: {row['flags'].replace(';', ', ')}."


def _aligned(rows: Sequence[dict[str, Any]]) -> Iterator[str]:
    """Under their headings, without the columns that are empty."""
    headings = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    lines = [headings, *(["" if row[name] is None else str(row[name]) for name in headings] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ("  " + "  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
