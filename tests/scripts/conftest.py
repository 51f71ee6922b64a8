import importlib
import sys
from pathlib import Path

import pytest


@pytest.fixture
def script(monkeypatch):
    """Imports a module from scripts/, and gives it these arguments."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts")

    def load(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        return importlib.import_module(name)

    return load
