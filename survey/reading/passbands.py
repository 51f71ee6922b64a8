"""Passbands as files spell them, and the names that the light-curve model knows them by."""

import re
import tomllib
from functools import cache
from importlib.util import find_spec
from pathlib import Path

# Case tells Johnson's R from Sloan's r. It is free in the longer spellings.
_SPELLINGS = {
    "TESS": "T|(?i:tess)",
    "Kepler": "(?i:kepler|kep|kp|k2)",
    "Gaia_G": "G|(?i:(?:gaia|phot)g)",
    "Gaia_BP": "(?i:(?:gaia|phot|g)?bp)",
    "Gaia_RP": "RP|(?i:(?:gaia|phot|g)rp)",
    "Ks": "K|(?i:(?:2mass)?ks)",
    "V": "v",
    **{name: f"(?i:2mass{name})" for name in "JH"},
}
_FAMILIES = {
    "UBVRI": "(?i:(?:johnson|cousins|bessell?)+{0}|{0}(?:johnson|cousins|bessell?|c|j))",
    "ugriz": "{0}(?:p|')|(?i:(?:sdss|sloan|ztf|z){0}'?|{0}(?:sdss|sloan|ztf))",
}


@cache
def known_passbands() -> tuple[str, ...]:
    """Read from the model's own file, since importing the model would start JAX."""
    spec = find_spec("emulate")
    assert spec is not None
    path = Path(str(spec.origin)).parent / "eclipse" / "passbands.toml"
    return tuple(tomllib.loads(path.read_text(encoding="utf-8")))


def passband_named(text: str) -> str | None:
    """The passband that `text` is a name of, such as "zr" or "Johnson V"."""
    bare = re.sub(r"(?i)[^a-z\d']|band|filter", "", text)
    if bare in known_passbands():
        return bare
    families = ((name, pattern.format(name)) for names, pattern in _FAMILIES.items() for name in names)
    return next((name for name, pattern in (*_SPELLINGS.items(), *families) if re.fullmatch(pattern, bare)), None)
