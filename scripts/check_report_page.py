"""Work a report in Chromium: every star's page at a phone's width, and the survey's page with 100,000 stars.

Usage: python scripts/check_report_page.py RUN [--stars 100000]

RUN is a survey that has its report. The large survey repeats its stars under new names, with other numbers. The exit
status is 1 if a script failed, a plot is missing, or a page is wider than its window.
"""

import argparse
import itertools
import random
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from playwright.sync_api import Page, sync_playwright

from survey import Run, open_run
from survey.report.site import DataFolder, star_link, write_assets
from survey.report.survey_page import Extras, Overview, write_survey_page
from survey.store.report_folder import REPORT_FOLDER, ReportFolder
from survey.store.shards import Document

PHONE = 390
SETTLED = "document.querySelector('#rows[aria-busy=false]')"


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def check_star_pages(page: Page, run: Run) -> list[str]:
    report, faults = (run.folder / REPORT_FOLDER).resolve(), []
    page.set_viewport_size({"width": PHONE, "height": 800})
    for name in run:
        page.goto(f"{report.as_uri()}/{star_link(name)}")
        page.wait_for_selector("body[data-ready]")
        undrawn = page.locator("figure > .chart:not([data-drawn])").count()
        if undrawn or not page.locator("h1").count() or "could not be drawn" in page.inner_text("body"):
            faults.append(f"{name}: a plot is missing")
        if page.evaluate("document.documentElement.scrollWidth") > PHONE:
            faults.append(f"{name}: too wide")
    pages = sum(map(megabytes, report.glob("data/*/pages")))
    print(
        f"{len(run):,} stars: {megabytes(report):.1f} MB, with {1e3 * pages / len(run):.1f} kB a star for their pages"
    )
    return faults


def varied(document: Document, number: int, rng: random.Random) -> Document:
    """Exact copies would compress far better than a real survey."""

    def scaled(row: dict) -> dict:
        factor = rng.uniform(0.5, 1)
        return {key: factor * value if isinstance(value, float) else value for key, value in row.items()}

    summary = scaled(document["summary"])
    summary["message"] = re.sub(r"\d", lambda _: str(rng.randrange(10)), summary.get("message") or "")
    tables = document["tables"] | {"planets": list(map(scaled, document["tables"].get("planets", [])))}
    return {"name": f"{document['name']} {number}", "summary": summary, "tables": tables}


def time_large_survey(page: Page, run: Run, count: int, folder: Path) -> None:
    repeated = itertools.islice(itertools.cycle(run.documents()), count)
    rng = random.Random(0)
    documents = [varied(document, number, rng) for number, document in enumerate(repeated)]
    report, loaded = ReportFolder(folder), list[int]()
    write_assets(report)
    overview = Overview([document["name"] for document in documents], documents)
    address = write_survey_page(report, DataFolder(report), overview, Extras(Path("large"))).as_uri()
    print(f"{count:,} stars and {len(overview.orbits):,} orbits: their page and tables are {megabytes(folder):.1f} MB")
    page.on("request", lambda request: loaded.append(Path(url2pathname(urlsplit(request.url).path)).stat().st_size))
    page.set_viewport_size({"width": 1280, "height": 900})
    steps: dict[str, Callable[[], object]] = {
        "open, with its plots": lambda: (page.goto(address), page.wait_for_selector("[data-drawn]")),
        "search": lambda: page.fill("#search", documents[-1]["name"]),
        "clear": lambda: page.click("#clear"),
        "show the planets": lambda: page.click("[data-table=planets]"),
        "sort by period": lambda: page.get_by_role("button", name="P (d)").click(),
    }
    for name, step in steps.items():
        loaded.clear()
        start = time.perf_counter()
        step()
        page.wait_for_function(SETTLED)
        print(f"  {name}: {time.perf_counter() - start:.1f} s, {sum(loaded) / 1e6:.2f} MB; {page.inner_text('#count')}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=open_run)
    parser.add_argument("--stars", type=int, default=100_000)
    args = parser.parse_args()
    if not (program := shutil.which("chromium")):
        sys.exit("this check needs chromium on the PATH")
    faults: list[str] = []
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as scratch:
        page = playwright.chromium.launch(executable_path=program).new_page(offline=True)
        page.on("pageerror", lambda error: faults.append(f"{page.url}: {error}"))
        faults.extend(check_star_pages(page, args.run))
        time_large_survey(page, args.run, args.stars, Path(scratch))
    print("\n".join(faults) or "No faults")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
