"""What positions ask of a star's other files."""

from collections.abc import Sequence
from dataclasses import replace

from fit.spec.observations import UNSTATED, Observations
from survey.reading.origin import Part
from survey.reading.units import metres_per_second


def conflict_of(positions: Sequence[Part], others: Observations | None) -> str:
    """Why a star's `positions` cannot go with each other, or with its `others`, until the user chooses. Or nothing."""
    titles = {origin.positions.kind: origin.title for origin, _ in positions if origin.positions}
    if len(titles) > 1:
        return (
            f"{titles['gaia']} has Gaia's positions and {titles['relative']} an imaged companion's, "
            "which cannot be fitted together; give the star one of them"
        )
    (title,) = titles.values()
    if others and others.photometry:
        return (
            f"{title} is astrometry, which cannot be fitted together with a light curve; "
            "pass --no-light-curves or --no-astrometry"
        )
    if others and others.unit == UNSTATED:
        return f"velocities need a unit to share an orbit with {title}; give it with --rv-unit, or pass --no-astrometry"
    return ""


def with_likely_units(velocities: Sequence[Part]) -> list[Part]:
    """The `velocities`, in the unit that a commented header or their archive gives, if they state none.

    That is too little to be trusted alone, but an orbit that is shared with positions cannot do without a unit.
    """
    parts = []
    for origin, records in velocities:
        if not origin.unit_from and (unit := origin.commented_unit or origin.archive.unit):
            whose = "its commented header" if origin.commented_unit else f"{origin.archive.name} tables"
            notes = [note for note in origin.notes if "--rv-unit" not in note]
            notes.append(f"its velocities are taken to be in {unit}, as in {whose}")
            scales = (origin.scales[0], metres_per_second(unit), metres_per_second(unit))
            origin = replace(origin, scales=scales, unit_from="file", notes=notes)
        parts.append((origin, records))
    return parts
