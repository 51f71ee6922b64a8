"""What happens without the kernels. These tests do not depend on the build."""

import pytest

from fit import Settings, compare_fits, fit_star, native

widest_build = native._widest_build.__wrapped__


@pytest.fixture(autouse=True)
def library():
    if not native.library():
        pytest.skip("the native kernels are not built")


def test_a_build_from_other_source_is_not_used(monkeypatch, caplog):
    assert widest_build() and not caplog.text
    monkeypatch.setattr(native, "source_hash", lambda: "another")
    assert widest_build() is None and "install rvemu again" in caplog.text


def test_a_missing_build_gives_way_to_the_next(monkeypatch):
    narrowest = native.usable_builds()[-1]
    monkeypatch.setattr(native, "usable_builds", lambda: ["_absent", narrowest])
    assert widest_build().__name__ == f"fit.native.{narrowest}"


@pytest.mark.parametrize(("epochs", "noise"), [(8, "white"), (30, "short-lived")])
def test_a_whole_fit_agrees_with_its_twin(star, twins, epochs, noise):
    observations, settings = star((11.3, 3.0, 0.3, 1.0, 9.0), epochs=epochs), Settings(planets=1, noise=noise)
    ours = fit_star(observations, settings)
    with twins():
        twin = fit_star(observations, settings)
    assert compare_fits(ours, twin).agree
    assert ours.summary["ln_z"] == pytest.approx(twin.summary["ln_z"], abs=0.3)
