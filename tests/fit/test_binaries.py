"""Double-lined binaries, against brute force and a Kepler solver that shares nothing with ours."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import emulate
from fit import InputError, Observations, Settings, StarFacts, StarModel, fit_star
from fit.model.star_priors import EXCHANGE_SHARE
from fit.sample.base import MIN_ESS
from fit.sample.routes import sample_posterior
from fit.sample.sparse import route
from fit.search import greedy
from fit.search.wilson import draw_shares, exchange_patterns
from fit.summary.kinds import kinds_in_words, orbit_kinds, renamed
from survey import latex_table, open_run, plots
from survey.cli import execute
from survey.summaries import star_in_words

ORBIT = (11.3, 2.0, 0.3, 1.0, 30e3)  # period, tp, e, omega, K₁
GAMMA = 12e3


@pytest.fixture(scope="module")
def binary(velocity):
    def make(epochs, q=0.7, exchanged=(), orbit=ORBIT, outer=(), error=100.0, instrument=None, seed=0):
        rng = np.random.default_rng(seed)
        time = np.sort(rng.uniform(0, 400, epochs))
        own, common = velocity(time, *orbit), GAMMA + sum(velocity(time, *each) for each in outer)
        errors = error * rng.uniform(0.8, 1.2, (2, epochs))
        rv = rng.normal([common + own, common - own / q], errors)
        swapped = np.isin(np.arange(epochs), exchanged)
        labels = None if instrument is None else np.tile(instrument, 2)
        stars = np.concatenate([1 + swapped, 2 - swapped])
        return Observations(np.tile(time, 2), rv.ravel(), errors.ravel(), labels, "m/s", component=stars)

    return make


def exchanged_epochs(fit):
    return np.searchsorted(np.unique(fit.observations.time), [row["time"] for row in fit.tables["exchanges"]]).tolist()


def assert_within(row, name, truth, sigmas=4):
    assert abs(row[name] - truth) < sigmas * (row[f"{name}_hi"] - row[f"{name}_lo"]) / 2, name


def test_velocities_are_paired_by_time_and_instrument():
    time = [1.0, 1.0004, 2.0, 3.0, 3.0, 4.0, 4.0]
    data = Observations(time, range(7), np.ones(7), list("aaaabaa"), component=[1, 2, 2, 1, 2, 2, 1])
    values = np.where(data.pairs >= 0, data.rv[data.pairs], -1)
    assert values.T.tolist() == [[0, 1], [-1, 2], [3, -1], [-1, 4], [6, 5]]
    assert data.epochs == 5
    assert not data.take(data.component == 2).double_lined
    with pytest.raises(InputError, match="component is neither 1 nor 2 in row 1"):
        Observations([1, 2], [0, 0], [1, 1], component=[1, 3])


@pytest.mark.parametrize("likelihood", ["gaussian", "robust"])
def test_the_likelihood_is_the_sum_over_every_pattern(binary, velocity, likelihood):
    whole = binary(7, q=0.97, exchanged=[1], orbit=(*ORBIT[:4], 900.0), instrument=list("aabbaba"))
    data = whole.take(~np.isin(np.arange(14), [2, 9]))  # two spectra lack a star
    outer, offset, jitter, share = (
        (90.0, 5.0, 0.1, 2.0, 50.0),
        np.array([12e3, 12.1e3]),
        np.array([[30, 60], [90, 10.0]]),
        0.2,
    )
    values = dict(zip(("period", "tp", "e", "omega", "k"), np.transpose([(*ORBIT[:4], 800.0), outer]), strict=True))
    values |= {"offset": offset, "jitter": jitter[0], "secondary_jitter": jitter[1], "q": 0.9}
    values |= {"secondary_offset": -70.0, "exchange_share": share}
    model = StarModel(data, Settings(planets=2, likelihood=likelihood))

    index, epoch = data.instrument_index, np.unique(data.time, return_inverse=True)[1]
    own, common = velocity(data.time, *ORBIT[:4], 800.0), velocity(data.time, *outer) + offset[index]
    centred = data.rv - np.array([np.median(data.rv[index == j]) for j in (0, 1)])[index]
    terms = []
    for pattern in map(np.array, itertools.product([False, True], repeat=7)):
        second = (data.component == 2) != pattern[epoch]
        residual = data.rv - common - np.where(second, -own / 0.9 - 70, own)
        density = stats.norm.pdf(residual, 0, np.hypot(data.error, jitter[1 * second, index]))
        if likelihood == "robust":
            density = 0.99 * density + 0.01 * stats.cauchy.pdf(residual, 0, np.ptp(centred) / 2)
        terms.append(np.log(density).sum() + np.log(np.where(pattern, share, 1 - share)).sum())
    assert model.log_likelihood(values) == pytest.approx(special.logsumexp(terms), abs=1e-5)

    value, slope = jax.jit(jax.value_and_grad(lambda q: model.log_likelihood(values | {"q": q})))(jnp.array(0.9))
    step = np.diff([model.log_likelihood(values | {"q": q}) for q in (0.899, 0.901)]).item() / 0.002
    assert (value, slope) == pytest.approx((special.logsumexp(terms), step), rel=1e-3)


def test_wilsons_line_finds_the_exchanges_and_the_mass_ratio(binary, models):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        epochs, q = int(rng.integers(8, 40)), rng.uniform(0.3, 0.9)
        exchanged = rng.permutation(epochs)[: epochs // 4]
        data = binary(epochs, q, exchanged, error=20.0, seed=seed)
        patterns, apart = exchange_patterns(models(data, Settings()), 64), np.ptp(data.rv[data.pairs], axis=0) > 5e3
        assert (patterns.exchanged[0] == np.isin(np.arange(epochs), exchanged))[apart].all()
        assert 1 / patterns.ratio[0] == pytest.approx(q, rel=0.01)


def test_the_patterns_priors_and_the_share_that_follows(binary, models):
    patterns = exchange_patterns(models(binary(6, q=1.0, error=5e3), Settings()), 4096)
    assert len(patterns.exchanged) == 64
    assert np.exp(patterns.log_prior).sum() == pytest.approx(1)
    shares = draw_shares(EXCHANGE_SHARE, np.full(2000, 2), 6, (np.arange(2000) + 0.5) / 2000)
    first, whole = (integrate.quad(lambda p, n=n: p**n * (1 - p) ** 4 / (p + 0.01), 0, 0.5)[0] for n in (3, 2))
    assert shares.mean() == pytest.approx(first / whole, rel=2e-3)


@pytest.fixture(scope="module")
def twins(binary):
    """Wilson's line cannot tell them apart, and a planet goes round both."""
    data = binary(32, q=1.0, exchanged=range(1, 32, 3), outer=[(95.0, 0.0, 0.0, 0.0, 250.0)])
    return fit_star(data, facts=StarFacts(mass=1.0))


def test_twins_with_a_third_exchanged_and_a_planet_are_solved_blind(twins):
    (row,), (_, planet) = twins.tables["binaries"], twins.tables["planets"]
    for name, truth in (("period", 11.3), ("e", 0.3), ("k1", 30e3), ("k2", 30e3), ("q", 1.0), ("gamma", GAMMA)):
        assert_within(row, name, truth)
    assert exchanged_epochs(twins) == list(range(1, 32, 3))
    assert (twins.summary["n_obs"], row["n_exchanged"], twins.summary["model"]) == (32, 11, "emulator")
    assert [each["kind"] for each in twins.tables["planets"]] == ["binary", "planet"]
    assert_within(planet, "period", 95.0)
    # K = 28.43 m/s for a Jupiter in a year about one sun; this one goes round two.
    assert_within(planet, "msini_mjup", 250 / 28.43 * (95 / 365.25) ** (1 / 3) * 2 ** (2 / 3))


def test_the_masses_and_the_axis(twins):
    """By the constants of Torres, Andersen & Giménez (2010), for km/s and days."""
    (row,), (k1, k2) = twins.tables["binaries"], (twins.tables["binaries"][0][name] / 1e3 for name in ("k1", "k2"))
    factor = 1.036149e-7 * (1 - row["e"] ** 2) ** 1.5 * (k1 + k2) ** 2 * row["period"]
    axis = 1.976682e-2 * (1 - row["e"] ** 2) ** 0.5 * (k1 + k2) * row["period"]
    assert [row["m1_sin3i"], row["m2_sin3i"], row["a_sini_rsun"]] == pytest.approx(
        [factor * k2, factor * k1, axis], 1e-3
    )


def test_the_model_of_a_fit_has_both_stars(twins, velocity):
    model, time = StarModel.from_fit(twins), np.linspace(100, 120, 9)
    np.testing.assert_allclose(model.log_likelihood(twins.draws), twins.draws["log_likelihood"], atol=1e-6)
    np.testing.assert_allclose(model.log_prior(twins.draws), twins.draws["log_prior"], atol=1e-6)
    common = GAMMA + velocity(time, 95.0, 0.0, 0.0, 0.0, 250.0)
    for component, sign in ((1, 1), (2, -1)):
        expected = common + sign * velocity(time, *ORBIT)
        np.testing.assert_allclose(model.predict(time, component=component).median, expected, atol=250)
    assert (model.components() != twins.observations.component).sum() == 22
    assert np.abs(model.residuals()).max() < 400


def test_words_and_figures_show_both_stars(twins, velocity):
    text, table = star_in_words(twins), latex_table(twins)
    assert text.startswith("star: 1 double-lined binary and 1 planet in 32 epochs")
    assert "Planet 1" not in text + table
    assert all(words in text for words in ("\nBinary\n", "Planet 2", "q = M2/M1", "exchanged in 11 epochs"))
    assert "Mass ratio $M_2/M_1$" in table
    fold = plots.phase_folds(twins).axes[0]
    marked = {(line.get_marker(), line.get_markerfacecolor() == "white"): line.get_xydata() for line in fold.lines}
    conjunction = twins.tables["planets"][0]["tc"]
    for is_open, sign in ((False, 1), (True, -1)):
        phase, shown = marked["o", is_open].T
        np.testing.assert_allclose(shown, sign * velocity(conjunction + 11.3 * phase, *ORBIT), atol=700)
    assert len(marked["s", False]) == 22


def test_a_simulated_binary_goes_through_the_commands(tmp_path, capsys):
    options = "--stars 1 --binaries 1 --exchanged 0.25 --epochs 32 --planets 0 --period 20"
    assert execute(["simulate", "--out", str(tmp_path / "sim"), *options.split()]) == 0
    assert execute(["fit", str(tmp_path / "sim" / "velocities.csv"), "--out", str(tmp_path / "out")]) == 0
    (truth,), (row,) = (
        pd.read_csv(tmp_path / name).to_dict("records") for name in ("sim/truth.csv", "out/binaries.csv")
    )
    for name in ("period", "k2", "q", "gamma"):
        assert_within(row, name, truth[name])
    assert len(open_run(tmp_path / "out").table("exchanges")) == truth["n_exchanged"] == 8
    page = (tmp_path / "out" / "report" / "index.html").read_text(encoding="utf-8")
    assert "1 double-lined binary" in page
    assert "could not be drawn" not in page
    assert "Planet 1" not in page + capsys.readouterr().out


def test_the_sparse_route_agrees_with_hmc(binary, models):
    """The two share the likelihood alone: not the coordinates, the priors' code or the treatment of exchanges."""
    whole = binary(8, exchanged=[2, 6])
    family, rng = models(whole.take(np.arange(16) != 7), Settings(), emulate.load_emulator()), np.random.default_rng(0)
    search = greedy.add_planet(greedy.without_planets(family, rng), 0, rng)
    chains = sample_posterior(search, rng)
    proposal = route.propose(family, chains.key, search.best(0).best, search.best(1).best, rng)
    later = itertools.islice(route.attempts(proposal, np.zeros(0), rng), 1, None)
    attempt = next(each for each in later if each.ess >= MIN_ESS)  # a fit would reject the others too
    assert chains.sampler == "hmc"
    assert attempt.evidence.log_z == pytest.approx(chains.search.evidence(chains.key).log_z, abs=0.35)
    ours, theirs = attempt.likelihood.evaluate(attempt.parameters).parameters, chains.draws.parameters
    for name in ("q", "offset", "secondary_offset", "secondary_jitter", "exchange_share"):
        assert stats.ks_2samp(ours[name][0], theirs[name][0]).statistic < 0.08, name
    assert stats.ks_2samp(ours.orbits.k[0], theirs.orbits.k[0]).statistic < 0.08


def test_four_epochs_give_the_mass_ratio_and_no_period(binary):
    fit = fit_star(binary(4, error=1500.0, seed=1))
    (row,) = fit.tables["binaries"]
    assert_within(row, "q", 0.7, 3)
    assert row["q_hi"] - row["q_lo"] < 0.2
    assert row["mode_weight"] < 0.5
    assert row["period_hi"] > 3 * row["period_lo"]
    assert "competing_period" in row["flags"]
    assert "planet" not in fit.summary["message"]


def test_a_fixed_offset_and_mass_ratio_keep_every_period(binary):
    data = binary(4, error=1500.0, seed=1)
    fixed, narrow = (
        fit_star(data, Settings(priors={"secondary_offset": offset, "q": q}))
        for offset, q in (
            (0, 0.7),
            ({"dist": "normal", "mean": 0, "sd": 5}, {"dist": "normal", "mean": 0.7, "sd": 0.001}),
        )
    )
    assert (fixed.draws["q"] == 0.7).all() and not fixed.draws["secondary_offset"].any()
    assert fixed.summary["ln_z"] == pytest.approx(narrow.summary["ln_z"], abs=0.25)
    assert stats.ks_2samp(fixed.draws["period"].ravel(), narrow.draws["period"].ravel()).statistic < 0.12


@pytest.mark.parametrize(("known", "periods"), [(95.0, [11.3, 95.0]), (11.3, [11.3])])
def test_a_known_period_may_be_the_binarys_or_a_planets(binary, known, periods):
    facts = StarFacts(planets=[{"period": {"dist": "normal", "mean": known, "sd": 0.01}}])
    fit = fit_star(binary(32, exchanged=[4]), facts=facts)
    assert [row["period"] for row in fit.tables["planets"]] == pytest.approx(periods, rel=1e-3)


def test_with_half_exchanged_the_names_are_in_doubt(binary):
    fit = fit_star(binary(32, q=0.8, exchanged=range(0, 32, 2)))
    (row,) = fit.tables["binaries"]
    assert "stars_confused" in fit.summary["flags"]
    assert_within(row, "q", 0.8)
    # Both namings have the same number exchanged, so only the prior on ln q tells them apart.
    densities = stats.norm.pdf(np.log([0.8, 1.25]), np.log(0.7), 0.6)
    assert row["p_names"] == pytest.approx(densities[0] / densities.sum(), abs=0.08)
    assert np.mean(fit.draws["q"] < 1) == pytest.approx(row["p_names"], abs=0.03)
    assert (fit.draws["q"][fit.draws["mode"] == 0] < 1).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"noise": "rotation"}, 'white noise.*drop noise = "rotation"'),
        ({"gp": {}}, r"drop \[gp\]"),
        ({"planets": 0}, "planets cannot be 0"),
        ({"planet": [{"period": 100}, {"period": 11.3}]}, "none can be as short as 11.3 d"),
    ],
)
def test_what_a_binary_cannot_honour_is_refused(binary, settings, message):
    with pytest.raises(InputError, match=message):
        fit_star(binary(8), Settings(**settings))


def test_a_heavy_companion_is_not_called_a_planet():
    # About one sun, 13 Jupiters in a year give K = 367 m/s.
    light, heavy = ({"period": 365.25, "k": k, "e": 0.0} for k in (360.0, 375.0))
    kinds = orbit_kinds({"planets": [light, heavy, heavy | {"msini_mjup": 6.0}]})
    assert kinds == ["planet", "companion", "planet"]
    assert kinds_in_words(kinds) == "2 planets and 1 companion too heavy for a planet"
    pair = {"planets": [light, heavy], "binaries": [{"m1_sin3i": 0.4, "m2_sin3i": 0.3}]}
    assert orbit_kinds(pair) == ["binary", "companion"]
    assert orbit_kinds({"planets": [light, light], "binaries": [{"m1_sin3i": 1, "m2_sin3i": 1}]})[1] == "companion"
    text = "planets 1 and 2 cross; planets 1 and 3 cross; K of planet 2"
    assert renamed(text, kinds) == "planet 1 and companion 2 cross; planets 1 and 3 cross; K of companion 2"
