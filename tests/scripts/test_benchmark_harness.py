"""How the benchmarks keep their contestants on equal terms."""

import argparse
import sys

import numpy as np
import pytest


def test_turns_are_spread_evenly_over_a_run(script):
    schedule = script("benchmarks.harness").schedule
    assert schedule({"ours": 2, "peer": 2}) == ["ours", "peer", "ours", "peer"]
    assert schedule({"ours": 4, "slow": 1}) == ["ours", "ours", "slow", "ours", "ours"]


def test_no_setting_of_ours_or_of_the_shell_reaches_a_peer(script, monkeypatch):
    environments = script("benchmarks.environments")
    for name, value in environments.fit_environment().items():
        monkeypatch.setenv(name, value)
    variables = environments.peer_variables()
    assert [name for name in variables if name.startswith(("XLA_", "JAX_"))] == ["JAX_PLATFORMS"]
    assert variables["OMP_NUM_THREADS"] == "1"
    assert "XLA_FLAGS" in environments.our_variables(None)


def test_a_calls_time_is_the_median_of_its_turns(script):
    turns = [{"seconds": {"call": seconds}} for seconds in (5.0, 0.1, 4.0)]
    turns[0]["results"] = {"call": 7}
    assert script("benchmarks.harness").timings([turns]) == {"call": (4.0, 7)}


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks pin their processes to a core")
def test_a_driver_that_dies_stops_the_run_and_names_its_log(script, tmp_path):
    harness = script("benchmarks.harness")
    bench = harness.Bench(argparse.Namespace(out=tmp_path, most_turns=None))
    with pytest.raises(SystemExit, match=r"absent failed: see .*absent\.log"):
        bench.alone(harness.Entry("absent", {"time": np.zeros(3)}))
    assert "benchmarks.absent" in (tmp_path / "bench-absent.log").read_text()
