"""The manual's examples work."""

import ast
import importlib
import inspect
import itertools
import json
import pkgutil
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

from fit import Settings
from fit.summary.flags import Flag
from fit.summary.rows import BinaryRow, PlanetRow, StarRow
from survey.cli import build_parser, execute

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "data" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def commands(page):
    lines = (line for block in blocks(page, r"\w*") for line in block.splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("rvemu ")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_commands_configurations_and_links(page):
    for arguments in commands(page):
        assert build_parser(arguments[0]).parse_args(arguments).run_command
    for block in blocks(page, "toml"):
        assert Settings.from_dict(tomllib.loads(block)) != Settings()
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), flags=re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_flag_and_column_is_documented():
    text = (ROOT / "docs" / "outputs.md").read_text(encoding="utf-8")
    assert {code: float(weight) for code, weight in re.findall(r"\| `(\w+)` \| ([\d.]+) \|", text)} == {
        flag.code: flag.weight for flag in Flag
    }
    columns = {*StarRow.columns(), *PlanetRow.columns()}
    assert {name for name in columns if f"`{name}`" not in text and not name.endswith(("_lo", "_hi"))} == set()


def test_every_column_of_a_binary_is_documented():
    text = (ROOT / "docs" / "binaries.md").read_text(encoding="utf-8")
    assert [name for name in BinaryRow.columns() if f"`{name}`" not in text and name[-3:] not in ("_lo", "_hi")] == []


def api_entries():
    """The name and the arguments that begin each row of the reference."""
    text = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    return re.findall(r"^\| `(\w+\.[\w.]+)(?:\((.*?)\))?` \|", text, flags=re.MULTILINE)


def test_the_api_lists_each_public_name_once():
    packages = ["emulate", "emulate.eclipse", "fit", "survey", "survey.plots"]
    public = [f"{package}.{name}" for package in packages for name in importlib.import_module(package).__all__]
    assert sorted(name for name, _ in api_entries()) == sorted(public)


def test_the_api_gives_real_arguments_and_defaults():
    for name, arguments in api_entries():
        target = pkgutil.resolve_name(name)
        shown = re.findall(r"(\w+)(?:=([^,]+))?", arguments)
        parameters = inspect.signature(target).parameters if shown else {}
        for argument, default in shown:
            assert argument in parameters, name
            assert not default or parameters[argument].default == ast.literal_eval(default), name
        positional = list(itertools.takewhile(str.isidentifier, arguments.split(", ")))
        assert positional == list(parameters)[: len(positional)], name


def test_the_notebook(monkeypatch):
    monkeypatch.chdir(ROOT / "docs")
    names = {}
    for cell in json.loads(Path("k2-24.ipynb").read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    # RadVel's amplitudes, and the probabilities from importance sampling with another solver.
    assert [row["k"] for row in names["transits"].tables["planets"]] == pytest.approx([5.16, 5.50], abs=0.27)
    assert [row["p_eccentric"] for row in names["free"].tables["planets"]] == pytest.approx([0.39, 0.55], abs=0.05)


def test_the_python_examples(tmp_path, monkeypatch):
    """In an order in which each finds the files that it reads, with K2-24 as the whole survey."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "data", "data")
    Path("stars").mkdir()
    shutil.copy("data/survey/K2-24.csv", "stars")
    assert (
        execute(["evidence", "stars/K2-24.csv", "--planets", "0-1", "--max-period", "50", "--out", "results/k2-24"])
        == 0
    )
    ran = 0
    for name in (
        "emulator",
        "eclipses",
        "survey",
        "storage",
        "reports",
        "tables",
        "evidence",
        "python-model",
        "planning",
        "population",
    ):
        for block in blocks(ROOT / "docs" / f"{name}.md", "python"):
            if "SLURMCluster" not in block:
                exec(block, {})
                ran += 1
    assert ran == sum(len(blocks(page, "python")) for page in PAGES) - 1
    assert Path("k2-24.pdf").exists()
    assert Path("k2-24.nc").exists()


def test_the_slurm_recipe_is_closed_to_other_users():
    (recipe,) = (block for block in blocks(ROOT / "docs" / "survey.md", "python") if "SLURMCluster" in block)
    call = ast.parse(recipe).body[-1].items[0].context_expr
    options = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
    assert options["security"] is True
    assert options["scheduler_options"]["dashboard"] is False
    assert "--no-dashboard" in options["worker_extra_args"]
