"""Check a survey's page in headless Chromium, on a made-up table: searching, sorting, paging and awkward names.

python scripts/check_report_page.py [--stars 100000] [--keep DIR]
"""

import argparse
import html
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from survey.report.run_report import write_survey_page
from survey.store.report_folder import PAGE, ReportFolder, star_folder

AWKWARD = "</script><img src=x onerror=\"document.title='run'\"> α & $x$"

# Appended to a copy of the page, to work its controls as a reader would.
READER = """<script>
const seen = { load_ms: Math.round(performance.now()), slowest_ms: 0 };
const column = (n) => [...document.querySelector("#stars tbody").rows].map((row) => row.cells[n].textContent);
const click = (target) => () => document.querySelector(target).click();
const type = (text) => () => {
  document.querySelector("#search").value = text;
  document.querySelector("#search").dispatchEvent(new Event("input"));
};
function look(name, action, n) {
  const start = performance.now();
  action();
  document.body.getBoundingClientRect();
  seen.slowest_ms = Math.max(seen.slowest_ms, Math.round(performance.now() - start));
  seen[name] = column(n);
}
look("first page", () => {}, 0);
look("second page", click("#next"), 0);
look("search", type("STAR 77"), 0);
look("no match", type("no such star"), 0);
look("awkward name", type("onerror"), 0);
seen["link"] = document.querySelector("#stars tbody a").getAttribute("href");
look("search cleared", type(""), 0);
look("periods rising", click("#stars th:nth-child(6)"), 5);
look("periods falling", click("#stars th:nth-child(6)"), 5);
look("names in order", click("#stars th:nth-child(1)"), 0);
addEventListener("load", () => {
  seen["images"] = [...document.images].map((image) => image.naturalWidth > 0);
  seen["title"] = document.title;
  document.body.replaceChildren(Object.assign(document.createElement("pre"), { textContent: JSON.stringify(seen) }));
});
</script>"""


def made_up(count: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    rng = np.random.default_rng(0)
    flagged = np.arange(count) < count // 10
    stars = pd.DataFrame(
        {
            "star": [AWKWARD, *(f"star {n}" for n in rng.permutation(count - 1))],
            "status": np.where(flagged, "flagged", "ok"),
            "flags": np.where(flagged, "competing_period", ""),
            "message": np.where(flagged, "other periods for planet 1 hold 40% of the probability", ""),
            "model": "emulator",
            "rv_unit": "m/s",
            "spot_check": "",
            "review_score": 4.0 * flagged,
            "n_obs": rng.integers(5, 300, count),
            "n_fluxes": np.nan,
            "n_planets": rng.integers(0, 2, count),
            "rhat": 1 + rng.lognormal(-6, 0.7, count),
            "ess": rng.lognormal(8, 0.6, count),
            "max_delta_lnl": rng.lognormal(-9, 2, count),
            "spot_check_shift": np.where(rng.random(count) < 0.02, rng.random(count) / 10, np.nan),
        }
    )
    planets = stars.loc[stars["n_planets"] > 0, ["star", "rv_unit", "flags"]]
    size = len(planets)
    elements = {"period": rng.lognormal(4, 2, size), "k": rng.lognormal(3, 1, size), "e": rng.beta(1, 4, size)}
    ends = {"": 1, "_lo": 0.9, "_hi": 1.1}
    return stars, planets.assign(**{name + end: x * ends[end] for name, x in elements.items() for end in ends})


def read_in_browser(browser: str, page: Path) -> dict[str, Any]:
    driven = page.with_name("driven.html")
    driven.write_bytes(page.read_bytes().replace(b"</body>", READER.encode() + b"</body>"))
    quiet = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    quiet += ["--disable-component-update", "--disable-sync"]
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory() as profile:
        command = [browser, "--headless", *quiet, *as_root, f"--user-data-dir={profile}", "--dump-dom", driven.as_uri()]
        document = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, check=True).stdout
    if not (found := re.search("<pre>(.*)</pre>", document, re.DOTALL)):
        sys.exit("the page's script failed")
    return json.loads(html.unescape(found[1]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stars", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the page here")
    args = parser.parse_args()
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        sys.exit("this check needs Chromium on the PATH")

    stars, planets = made_up(args.stars)
    link = f"{star_folder(AWKWARD)}/{PAGE}"
    with tempfile.TemporaryDirectory() as scratch:
        folder = ReportFolder((args.keep or Path(scratch)).absolute())
        folder.write(link, b"")
        page = write_survey_page(folder, stars, planets, "made up", 0, False)
        seen, megabytes = read_in_browser(browser, page), page.stat().st_size / 1e6

    names, periods = stars["star"].tolist(), sorted(float(f"{period:.6g}") for period in planets["period"])
    for key in ("periods rising", "periods falling"):
        seen[key] = [float(cell) for cell in seen[key] if cell]
    expected = {
        "first page": names[:100],
        "second page": names[100:200],
        "search": [name for name in names if "star 77" in name][:100],
        "no match": [],
        "awkward name": [AWKWARD],
        "link": link,
        "search cleared": names[:100],
        "periods rising": periods[:100],
        "periods falling": periods[::-1][:100],
        "names in order": [AWKWARD, *(f"star {n}" for n in range(99))],
        "images": [True] * 4,
        "title": "made up",
    }
    for key, value in expected.items():
        print(f"{key}: {'ok' if seen[key] == value else 'WRONG'}")
    print(f"{megabytes:.1f} MB: {seen['load_ms']} ms to load, slowest click {seen['slowest_ms']} ms")
    return int(any(seen[key] != value for key, value in expected.items()))


if __name__ == "__main__":
    sys.exit(main())
