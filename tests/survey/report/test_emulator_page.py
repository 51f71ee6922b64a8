import numpy as np

import emulate
from survey import plots
from survey.cli import execute


def test_validate_draws_a_failing_emulator_and_says_that_it_fails(tmp_path, monkeypatch, caplog):
    errors = np.full((20, 10), 1e-7)
    errors[15, 8], errors[0, 0] = 0.1, np.inf
    grid = np.linspace(-0.475, 0.475, 20), np.linspace(0, 0.99, 10)
    report = emulate.ValidationReport("abc", 200, np.inf, 0.0, -0.475, 0.0, 0.0, *grid, errors)
    monkeypatch.setattr(emulate, "validate", lambda emulator: report)
    command = ["validate", "--out", str(tmp_path)]
    assert execute(command) == execute(command) == 1
    assert not caplog.records
    assert "FAILED" in (tmp_path / "index.html").read_text("utf-8")
    assert (tmp_path / "errors.png").read_bytes().startswith(b"\x89PNG")
    shown = plots.emulator_errors(report).axes[0].collections[0].get_array()
    assert shown[0, 0] > shown[8, 15] > shown[5, 5]
