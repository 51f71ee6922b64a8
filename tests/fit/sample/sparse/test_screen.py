import numpy as np
from scipy import stats

from fit import Observations, Settings
from fit.runtime.kernels import Kernel
from fit.sample.sparse import screen


def test_the_score_is_the_marginal_likelihood_but_for_a_constant(star, models, velocity):
    made = star((31.0, 4.0, 0.1, 1.0, 7.0), epochs=7, instrument=list("aabbbab"))
    observations, settings = Observations(made.time, made.rv, np.ones(7), made.instrument), Settings()
    fitted = models(observations, settings)
    table = screen.Frequencies(np.linspace(0.01, 0.1, 50), np.zeros(50))
    rows = np.random.default_rng(0).uniform(0, [[1], [1], [1], [0.9], [20], [0.02], *[[4]] * 4], (10, 3))
    (scores,) = Kernel(
        screen.score,
        (fitted.velocities.unpadded(), table),
        screen.single_lined,
        "float64",
        (("trend", 1), ("jitter", 4)),
    )(rows[None])

    member, time = np.eye(2)[observations.instrument_index], fitted.time
    expected = np.empty_like(scores)
    for n, family in np.ndindex(scores.shape):
        e, scale, trend, *jitters = rows[3:8, family]
        unit, anomaly = screen.members(n, *rows[:3, family])
        period = 1 / (0.01 + 0.09 * unit)
        curves = np.array([velocity(time, period, -anomaly * period, e, omega, scale) for omega in (0, np.pi / 2)])
        covariance = curves.T @ curves + 1e8 * member @ member.T + np.diag(1 + member @ np.square(jitters))
        expected[n, family] = stats.multivariate_normal.logpdf(observations.rv - trend * time, cov=covariance)
    assert np.ptp(expected) > 5 and np.ptp(scores - expected) < 0.02
