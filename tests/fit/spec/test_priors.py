import numpy as np
import pytest
from scipy import integrate, stats

from fit import InputError, Prior

CASES = [
    (Prior.of("uniform", low=-2, high=5), stats.uniform(-2, 7)),
    (Prior.of("loguniform", low=2, high=50), stats.loguniform(2, 50)),
    (Prior.of("modjeffreys", knee=3, high=40), stats.loguniform(3, 43, loc=-3)),
    (Prior.of("lomax", knee=2), stats.lomax(1, scale=2)),
    (Prior.of("normal", mean=1, sd=2, low=0, high=3), stats.truncnorm(-0.5, 1, 1, 2)),
    (Prior.of("halfnormal", sd=50), stats.halfnorm(scale=50)),
    (Prior.of("lognormal", mean=1, sd=2), stats.lognorm(2, scale=np.e)),
    (Prior.of("beta", a=0.867, b=3.03), stats.beta(0.867, 3.03)),
    (Prior.of("rayleigh", sd=0.2), stats.rayleigh(scale=0.2)),
]


@pytest.mark.parametrize(("prior", "peer"), CASES, ids=[prior.family for prior, _ in CASES])
def test_families_match_scipy(prior, peer):
    probability = np.linspace(0.01, 0.99, 21)
    values = peer.ppf(probability)
    np.testing.assert_allclose(prior.quantile(probability), values, rtol=1e-9)
    np.testing.assert_allclose(prior.cdf(values), probability, rtol=1e-9)
    np.testing.assert_allclose(prior.log_density(values), peer.logpdf(values), atol=1e-9)
    assert Prior.parse(prior.spec()) == prior


@pytest.mark.parametrize("prior", [prior for prior, _ in CASES], ids=lambda prior: prior.family)
def test_a_cut_prior_is_normalised_again(prior):
    cut = prior.within(*prior.quantile(np.array([0.2, 0.7])))
    assert integrate.quad(lambda v: np.exp(cut.log_density(v)), cut.low, cut.high)[0] == pytest.approx(1)
    assert cut.log_density(cut.high * 1.01) == -np.inf


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"dist": "gauss"}, "unknown distribution 'gauss'"),
        ({"dist": "normal", "mean": 0}, "needs sd"),
        ({"dist": "normal", "mean": 0, "sigma": 1}, "not 'sigma'"),
        ({"dist": "normal", "mean": 0, "sd": -1}, "sd must be positive"),
        ({"dist": "uniform", "low": 2, "high": 1}, "no probability"),
        ({"dist": "loguniform", "low": 0, "high": 1}, "low > 0"),
        ({"low": 0, "high": 1}, "needs dist"),
        ("3", "finite number"),
    ],
)
def test_mistakes_are_named(spec, cause):
    with pytest.raises(InputError, match=cause):
        Prior.parse(spec)
