"""The files that pages load. A page that opens from a folder cannot fetch, so its data come as scripts."""

import hashlib
import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from survey.report.packing import pack
from survey.store.report_folder import ReportFolder

STAR_PAGE = "star.html"
_PACKAGE = Path(__file__).parent
_DATA = "data"


def star_link(name: str) -> str:
    return f"{STAR_PAGE}?{urlencode({'star': name}, errors='replace')}"


def bundle_of(name: str, bundles: int) -> int:
    """Which file holds the page of a star. assets/star.js finds it in the same way, and so needs no index."""
    return zlib.crc32(name.encode(errors="replace")) % bundles


def script_of(entries: Mapping[str, Any]) -> bytes:
    """Each entry is packed by itself, so that a page unpacks only the one that it wants."""
    packed = json.dumps([[key, pack(content)] for key, content in entries.items()])
    return f"deliver({packed});\n".encode()


def write_assets(report: ReportFolder) -> None:
    for path in sorted(filter(Path.is_file, (_PACKAGE / "assets").rglob("*"))):
        report.write(path.relative_to(_PACKAGE).as_posix(), path.read_bytes())


class DataFolder:
    """One that is named after the `sources` of its files and the code that writes them. Any other is removed.

    So a report that was interrupted goes on where it stopped, and no page is kept that would now be different.
    """

    def __init__(self, report: ReportFolder, *sources: Any) -> None:
        stamp = hashlib.sha256(json.dumps(sources).encode())
        for path in sorted(path for kind in ("py", "html") for path in _PACKAGE.rglob(f"*.{kind}")):
            stamp.update(path.read_bytes())
        self._report, self.name = report, f"{_DATA}/{stamp.hexdigest()[:10]}"
        report.remove([name for name in report.recorded() if name.startswith(f"{_DATA}/") and self.name not in name])

    def __contains__(self, name: str) -> bool:
        return f"{self.name}/{name}.js" in self._report

    def write(self, name: str, entries: Mapping[str, Any]) -> None:
        self.write_script(name, script_of(entries))

    def write_script(self, name: str, script: bytes) -> None:
        self._report.write(f"{self.name}/{name}.js", script)
