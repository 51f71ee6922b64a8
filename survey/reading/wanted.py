"""Which line of a file is a header of measurements, and which of its tables holds them."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from survey.reading import names
from survey.reading.astrometry.datalink import has_long_rows
from survey.reading.astrometry.forms import telling_columns
from survey.reading.binaries.columns import has_two_stars
from survey.reading.light import fluxes
from survey.reading.options import ReadOptions
from survey.reading.table import Wanted
from survey.reading.values import is_value


def wanted_by(options: ReadOptions) -> Wanted:
    """Velocities, or else whatever other data the `options` allow."""
    given, chosen = options.columns, {name.casefold() for name in options.columns.values()}

    def recognise(line: Sequence[str]) -> int:
        # Rows of data are asked about too. Without their numbers, which name no column, most are the same.
        words = tuple(cell for cell in line if not is_value(cell) or cell.casefold() in chosen)
        return _count_known(words, tuple(given.items()))

    def holds_velocities(header: Sequence[str]) -> bool:
        roles = _known_roles(header, given)
        return "time" in roles and ("rv" in roles or bool(names.reductions(header)))

    def holds_other_data(header: Sequence[str]) -> bool:
        is_light = options.light_curves and "time" in fluxes.roles_in(header, given)
        return is_light or (options.astrometry and telling_columns(header) > 0)

    return Wanted(recognise, holds_velocities, 3, options.table, holds_other_data, has_long_rows)


def _known_roles(header: Sequence[str], given: Mapping[str, str]) -> set[str]:
    return {*names.known_roles(header, given), *["rv"] * has_two_stars(header)}


@lru_cache(maxsize=4096)
def _count_known(words: tuple[str, ...], given: tuple[tuple[str, str], ...]) -> int:
    return max(len(_known_roles(words, dict(given)) | fluxes.roles_in(words, dict(given))), telling_columns(words))
