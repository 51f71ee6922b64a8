"""run.json: what decided every result in a folder."""

import json
import platform
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fit.errors import InputError
from fit.settings import Settings

FORMAT = "rvemu run"
FORMAT_VERSION = 2
MANIFEST_FILE = "run.json"
EMULATOR_FILE = "emulator.h5"
LIGHT_EMULATOR_FILE = "light-emulator.h5"


class ManifestUnreadable(InputError):
    """run.json is missing or damaged."""


@dataclass(frozen=True)
class Manifest:
    settings: dict[str, Any]
    emulator: str  # the weights' fingerprint
    versions: dict[str, str]
    light_emulator: str | None = None  # that of the light curve's; None where no light curve can have been fitted

    @classmethod
    def of(cls, settings: Settings, fingerprint: str, light_fingerprint: str | None = None) -> "Manifest":
        versions = {name: version(name) for name in ("rvemu", "jax", "jaxlib", "numpy", "scipy")}
        shared = settings.shared().to_dict()  # a star's own are in its record, and may change when a run is resumed
        return cls(shared, fingerprint, versions | {"python": platform.python_version()}, light_fingerprint)

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / MANIFEST_FILE
        if not path.is_file():
            raise ManifestUnreadable(f"{folder} is not the output folder of a run: it has no {MANIFEST_FILE}")
        return cls.parse(path.read_bytes(), folder)

    @classmethod
    def parse(cls, text: str | bytes, folder: Path) -> "Manifest":
        try:
            stored = json.loads(text)
        except ValueError:
            stored = None
        match stored if isinstance(stored, dict) and stored.get("format") == FORMAT else None:
            case {"format_version": int(number)} if number > FORMAT_VERSION:
                raise InputError(
                    f"{folder} has format version {number}, and this rvemu reads up to {FORMAT_VERSION}: upgrade rvemu"
                )
            case {"format_version": int(), "settings": dict(), "emulator": str(), "versions": {"rvemu": str()}}:
                # Format 1 had no such settings, and no other noise.
                settings = {"noise": "white", "not_planet": [], "star": {}} | stored["settings"]
                return cls(settings, stored["emulator"], stored["versions"], stored.get("light_emulator"))
        raise ManifestUnreadable(f"{folder / MANIFEST_FILE} is damaged, or rvemu did not write it")

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, "format_version": FORMAT_VERSION, **asdict(self)}, indent=2) + "\n"

    def differences(self, new: "Manifest") -> list[str]:
        """What forbids adding results made under `new` to those made under this manifest."""
        pairs = {name: (self.settings.get(name), value) for name, value in new.settings.items()}
        pairs["emulator"] = (self.emulator, new.emulator)
        if self.light_emulator:
            pairs["the light curve's emulator"] = (self.light_emulator, new.light_emulator)
        pairs["rvemu version"] = (self.versions["rvemu"], new.versions["rvemu"])
        return [f"{name} was {_show(was)} and is now {_show(now)}" for name, (was, now) in pairs.items() if was != now]


def _show(value: Any) -> str:
    return "unset" if value in (None, {}, []) else str(value)
