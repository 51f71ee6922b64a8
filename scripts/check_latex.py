"""Compile the LaTeX tables of runs, and fail on any error, overfull box, oversized float or missing letter.

python scripts/check_latex.py RESULTS... [--odd] [--document "[usenatbib]{mnras}"] [--keep DIR]

It needs pdflatex, with LaTeX's own classes: texlive-latex-base in Debian.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from odd_stars import odd_stars

import emulate
from fit import Observations, Settings, StarFit
from survey import Run, RunOptions, latex_planet_table, latex_table, open_run
from survey.running.inputs import StarsInMemory
from survey.running.jobs import Recipe
from survey.running.runner import in_this_process, run_survey

DOCUMENTS = ("{article}", "[twocolumn]{article}", "[a4paper,twocolumn,11pt]{article}", "[twocolumn,12pt]{article}")
FAULT = re.compile(r"Overfull \\[hv]box|! |.*(Float too large|Missing character)")
MARK = "rvemu table "


def odd_run(folder: Path) -> Run:
    stars = {star.name: star for star in odd_stars()}

    def stored(observations: Observations, settings: Settings, *, name: str, **_: Any) -> StarFit:
        return stars[name]

    data = Observations([1.0, 2.0, 3.0, 5.0], [0.0, 1.0, 0.0, 2.0], [1.0] * 4)
    inputs, recipe = StarsInMemory.of(dict.fromkeys(stars, data)), Recipe(Settings(), emulate.load_emulator(), stored)
    return run_survey(inputs, folder, recipe, RunOptions(spot_check=0), {}, None, in_this_process)


def tables_of(run: Run) -> Iterator[tuple[str, str]]:
    if len(run.planets):
        yield "the survey's planets", latex_planet_table(run)
    yield from ((name, latex_table(star)) for name, star in run.items() if star.draws)


def faults_in(log: str, names: list[str]) -> list[str]:
    faults, name = [], "before any table"
    for line in log.splitlines():
        if line.startswith(MARK):
            name = names[int(line.removeprefix(MARK))]
        elif FAULT.match(line):
            faults.append(f"{name[:40]!r}: {line}")
    return faults


def compiled(tables: list[tuple[str, str]], document: str, path: Path) -> list[str]:
    """The faults of the `tables` in this class of `document`, whose source goes to `path`."""
    body = "".join(f"\\typeout{{{MARK}{n}}}\n{table}\\clearpage\n" for n, (_, table) in enumerate(tables))
    path.write_text(f"\\documentclass{document}\n\\begin{{document}}\n{body}\\end{{document}}\n", encoding="ascii")
    command = ["pdflatex", "-interaction=batchmode", "-no-shell-escape", path.name]
    done = subprocess.run(command, cwd=path.parent, capture_output=True, env=os.environ | {"max_print_line": "999"})
    faults = faults_in(path.with_suffix(".log").read_text(errors="replace"), [name for name, _ in tables])
    return faults or [f"pdflatex ended with status {done.returncode}"] * bool(done.returncode)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("results", nargs="*", type=Path, help="folders of runs")
    parser.add_argument("--odd", action="store_true", help="add made-up stars that are hard to set")
    parser.add_argument("--document", action="append", help="what follows \\documentclass; by default, four articles")
    parser.add_argument("--keep", type=Path, help="a folder for the sources and PDF files")
    arguments = parser.parse_args()
    if not (arguments.results or arguments.odd):
        parser.error("give a run's folder, or --odd")
    if not shutil.which("pdflatex"):
        parser.error("pdflatex is not on PATH")

    failed = False
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        runs = [*map(open_run, arguments.results), *([odd_run(Path(temporary, "odd"))] if arguments.odd else [])]
        for number, run in enumerate(runs, 1):
            tables = list(tables_of(run))
            floats = sum(table.count(r"\begin{table") for _, table in tables)
            print(f"{run.folder.name}: {len(tables)} tables in {floats} floats")
            for document in arguments.document or DOCUMENTS:
                stem = "-".join([str(number), *re.findall(r"\w+", document)])
                faults = compiled(tables, document, folder / f"{stem}.tex") if tables else ["there is no table"]
                print(f"  {document}: {len(faults)} faults", *faults[:10], sep="\n    ")
                failed |= bool(faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
