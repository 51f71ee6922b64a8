import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from survey.running.jobs import Recipe


@pytest.fixture(scope="session")
def odd():
    """The made-up stars that scripts/check_latex.py compiles."""
    return SimpleNamespace(**runpy.run_path(Path(__file__).parents[3] / "scripts" / "odd_stars.py"))


@pytest.fixture
def run_of(bench):
    """Stores these fits as a run."""

    def store(*fits):
        by_name, recipe = {fit.name: fit for fit in fits}, bench.recipe()
        recipe = Recipe(recipe.settings, recipe.emulator, lambda data, settings, *, name, **_: by_name[name])
        return bench.run(dict.fromkeys(by_name, bench.star()), recipe)

    return store
