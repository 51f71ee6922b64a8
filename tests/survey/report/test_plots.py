import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from fit import InputError, Observations, StarFit
from survey import plots
from survey.plots.curves import LeadingMode


def points(axes):
    """The data, in any order."""
    return np.concatenate([line.get_xydata() for line in axes.lines if line.get_linestyle() == "None"]).T


def curve(axes):
    return next(line.get_xydata().T for line in axes.lines if line.get_linestyle() == "-")


def test_five_planets_leave_no_residual_and_each_folds_onto_its_own_orbit(by_hand, true_orbit):
    periods = (1.3, 11.0, 37.0, 90.0, 700.0)
    fit = by_hand(periods)
    assert np.abs(points(plots.velocities(fit).axes[1])[1]).max() < 0.1
    for n, (axes, period) in enumerate(zip(plots.phase_folds(fit).axes, periods, strict=True)):
        row = fit.tables["planets"][n]
        for phase, velocity in (points(axes), curve(axes)):
            expected = true_orbit(row["tc"] + phase * period, period, 20 / (n + 1), 0.3, n, row["tp"])
            np.testing.assert_allclose(velocity, expected, atol=0.1)


def test_the_curve_is_of_the_leading_mode_and_others_are_drawn_apart(by_hand, true_orbit):
    figure = plots.velocities(by_hand(rival=0.45))
    assert figure.axes[1].get_xlabel() == "Time − 2458000 (d)"
    time, velocity = curve(figure.axes[0])
    np.testing.assert_allclose(velocity, true_orbit(time, 37, 20, 0.3, 0, 201) + 0.01 * (time - 200), atol=0.02)
    assert "orbits of other periods" in [text.get_text() for text in figure.legends[0].texts]


def test_a_companion_that_was_not_detected_is_not_subtracted(by_hand):
    fit = by_hand(epochs=4, instruments=["A"], detected=False)
    rest = fit.observations.rv - 0.01 * fit.observations.time
    np.testing.assert_allclose(LeadingMode(fit).residual, rest - rest.mean(), atol=1e-3)
    with pytest.raises(InputError, match="no planet"):
        plots.phase_folds(fit)


def test_activity_terms_and_a_gaussian_process_are_subtracted(by_hand):
    fit = by_hand(instruments=["A"], extra=lambda time: 5 * np.sin(time / 4))
    data, wave = fit.observations, np.sin(fit.observations.time / 4)
    assert LeadingMode(fit).residual.std() > 3
    process = {"gp_amplitude": 5.0, "gp_period": 8 * np.pi, "gp_smoothness": 1.0, "gp_decay": 1000.0}
    with_process = fit.draws | {name: np.full((4, 96), value) for name, value in process.items()}
    priors = fit.priors | {"noise": "gp", "gp": [*process.values()]}
    assert LeadingMode(StarFit("s", fit.summary, {}, with_process, priors, {}, data)).residual.std() < 0.2
    active = Observations(data.time, data.rv, data.error, unit="m/s", activity={"s": 7 + 2 * wave})
    with_activity = fit.draws | {"activity": np.full((4, 96, 1), 5 * wave.std())}
    priors = fit.priors | {"activity": [1.0], "activity_terms": [["s", "given"]]}
    assert LeadingMode(StarFit("s", fit.summary, {}, with_activity, priors, {}, active)).residual.std() < 0.02


def test_the_periodogram_peaks_at_the_planet(by_hand):
    period, power = curve(plots.periodogram(by_hand()).axes[0])
    assert period[power.argmax()] == pytest.approx(37, rel=0.02)


def test_the_corner_plot_parts_circular_from_eccentric_and_keeps_an_angle_of_zero_whole(by_hand):
    fit = by_hand(rival=0.25)
    fit.draws["e"][1] = 0
    figure = plots.corner(fit)
    labels = [text.get_text() for text in figure.legends[0].texts]
    assert labels == ["eccentric (67% of draws)", "circular (33% of draws)"]
    assert "ω" in figure.axes[-1].get_xlabel()
    assert np.ptp(figure.axes[-1].get_xlim()) < 0.1
    with pytest.raises(InputError, match="no planet 2"):
        plots.corner(fit, 2)


def test_names_are_drawn_as_they_are_and_a_notebook_gets_a_picture(by_hand):
    figure = plots.velocities(by_hand((), name=r"$\nonsense{$ α", instruments=["_hidden", "$^$"]))
    assert figure._repr_png_().startswith(b"\x89PNG")  # neither name is valid as mathematics
    assert "_hidden (30)" in [text.get_text() for text in figure.findobj(Text)]


def test_long_names_that_differ_in_their_ends_keep_a_key_each(by_hand):
    figure = plots.velocities(by_hand((), instruments=["spectrograph" * 4 + end for end in ("_pre", "_post")]))
    assert sum("…" in text.get_text() for text in figure.legends[0].texts) == 2


def test_a_surveys_histograms_put_no_star_on_the_wrong_side_of_a_limit_and_count_no_idle_emulator():
    stars = pd.DataFrame({"rhat": [1.0099] * 5 + [1.0101, 1.3], "ess": 900.0, "model": "emulator"})
    bars = plots.convergence(stars).axes[0].patches
    assert sum(bar.get_height() for bar in bars if bar.get_x() + bar.get_width() > 0.01001) == 2
    stars = stars.assign(max_delta_lnl=[0.0] * 4 + [1e-4] * 3, spot_check_shift=np.nan)
    assert sum(bar.get_height() for bar in plots.emulator_agreement(stars).axes[0].patches) == 3


def test_a_failed_star_says_why_it_has_no_figure():
    for plot in (plots.velocities, plots.periodogram, plots.corner, plots.traces, plots.k_limits, plots.exact_check):
        with pytest.raises(InputError, match="too few points"):
            plot(StarFit.failed("s", "too few points"))


def test_one_noisy_instrument_does_not_flatten_a_phase_fold(by_hand):
    fit = by_hand(extra=lambda time: np.resize([0, 600, 0, -600], len(time)))
    fit.draws["jitter"][..., 1] = 600
    figure = plots.phase_folds(fit)
    low, high = figure.axes[0].get_ylim()
    assert -25 < low < -14 and 26 < high < 35  # the orbit runs from -14 to 26
    assert "beyond the range" in [text.get_text() for text in figure.legends[0].texts]


@pytest.mark.filterwarnings("error")  # as Matplotlib gives for a missing letter
@pytest.mark.parametrize("name", ["W" * 80, "北極星 ดาว तारा \U000110d0"])
def test_titles_in_any_script_are_drawn_inside_the_figure(by_hand, name):
    figure = plots.velocities(by_hand((), name=name, instruments=[name]))
    figure.draw_without_rendering()
    (title,) = (text for text in figure.findobj(Text) if text.get_text()[:2] in (name[:2], "[U") and text.axes)
    assert 0 <= title.get_window_extent().x0 < title.get_window_extent().x1 <= figure.bbox.width
