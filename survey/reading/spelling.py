"""Names that the user gives must match something."""

import difflib
from collections.abc import Collection, Iterable

from fit.errors import InputError


def require_matches(wanted: Iterable[str], known: Collection[str], subject: str, kind: str) -> None:
    """Raise InputError unless all `wanted` names are `known`. `subject` opens the message; `kind` is what they name."""
    if unknown := [name for name in wanted if name not in known]:
        others = f" (nor do {len(unknown) - 1:,} more)" if len(unknown) > 1 else ""
        close = difflib.get_close_matches(unknown[0], known, n=1)
        listed = f"{kind}s include {', '.join(sorted(known)[:5])}" if known else "there are none"
        hint = f"did you mean {close[0]!r}?" if close else listed
        raise InputError(f"{subject} {unknown[0]!r}, which matches no {kind}{others}; {hint}")
