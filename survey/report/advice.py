"""For each flag, the limit past which it is raised, what to do, and a command that does it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from fit import Settings, StarFit
from fit.settings import PLANET_LIMIT
from fit.summary.flags import Flag
from survey.report.commands import Command, Commands


class Case(NamedTuple):
    """A flagged star, and the commands that suit it."""

    fit: StarFit
    settings: Settings
    commands: Commands
    flag: Flag

    def refit(self, *options: object) -> Command:
        return self.commands.refit(*options)

    @property
    def orbits(self) -> int:
        return int(self.fit.summary.get("n_planets") or 0)

    @property
    def velocities_alone(self) -> bool:
        return bool(self.fit.draws) and not (self.fit.eclipsing or self.fit.astrometric)

    @property
    def period(self) -> float:
        """Of the first orbit that has the flag; or else of a candidate that the reasons name, or of any orbit."""
        tables: dict[str, list[dict[str, Any]]] = self.fit.tables
        flagged = [row for row in tables.get("planets", []) if self.flag.code in (row.get("flags") or "")]
        reasons = str(self.fit.summary.get("message"))
        named = [row for row in tables.get("candidates", []) if f"signal at {row['period']:.5g} d" in reasons]
        orbits = (row for name in ("planets", "binaries") for row in tables.get(name, []))
        return next((row["period"] for row in (*flagged, *named, *orbits)), 1.0)

    def inspect(self) -> Command:
        return self.commands.inspect()

    def exact(self) -> Command:
        return self.refit("--model", "exact")

    def reseed(self) -> Command:
        return self.refit("--seed", self.settings.seed + 1)

    def plan(self) -> Command:
        """Only velocities can be planned. For other data, the figures show what is missing."""
        if self.fit.eclipsing or not (self.fit.draws and self.fit.observations and len(self.fit.observations)):
            return self.figures()
        return self.commands.plan(self.fit.observations.time_zero is not None)

    def figures(self) -> Command:
        return self.commands.figures()

    def with_orbits(self, count: int, *options: object) -> Command:
        return self.refit("--planets", min(max(count, len(self.settings.planet)), PLANET_LIMIT), *options)

    def evidence(self) -> Command:
        if not self.velocities_alone or self.fit.tables.get("binaries"):
            return self.reseed()
        return self.commands.evidence(f"{max(self.orbits - 1, 0)}-{self.orbits}")

    def not_a_planet(self) -> Command:
        if self.fit.astrometric:
            return self.figures()
        return self.refit("--not-planet", f"{0.97 * self.period:.3f}-{1.03 * self.period:.3f}")

    def sample_again(self) -> Command:
        if self.fit.summary.get("sampler") == "smc" and self.orbits:
            return self.refit("--min-period", f"{self.period / 3:.4g}", "--max-period", f"{3 * self.period:.4g}")
        if self.settings.sampler != "hmc":
            return self.refit("--sampler", "hmc")
        return self.refit("--draws", min(16 * self.settings.draws, 100_000), "--seed", self.settings.seed + 1)

    def widen(self) -> Command:
        if self.orbits and self.period < 2 * self.settings.shortest_period:
            return self.refit("--min-period", f"{max(self.settings.shortest_period / 4, 0.01):.3g}")
        if self.settings.max_period and self.period > self.settings.max_period / 2:
            return self.refit("--max-period", f"{min(10 * self.settings.max_period, 1e8):.4g}")
        return self.refit("--config", "priors.toml")

    def with_facts(self) -> Command:
        return self.refit("--stars", "known.csv")


class Advice(NamedTuple):
    limit: str
    action: str
    command: Callable[[Case], Command]


ADVICE = {
    Flag.SPOT_CHECK_FAILED: Advice(
        "Both fits must have the same number of orbits, with no distribution shifted by over a quarter of its width.",
        "The exact fit is the one shown. Repeat it with another seed, to tell the emulator from chance.",
        lambda case: case.refit("--model", "exact", "--seed", case.settings.seed + 1),
    ),
    Flag.EMULATOR_INACCURATE: Advice(
        "ln L must be within 0.1 of the exact model's in every draw. A light curve must keep 400 effective draws.",
        "Fit the star with the exact model.",
        Case.exact,
    ),
    Flag.OUTSIDE_DOMAIN: Advice(
        "Under 8% of the draws may lie within 1% of a limit of the model, and the stars must not touch.",
        "Look at the light curve. A contact binary needs a program with a Roche model, such as PHOEBE.",
        Case.figures,
    ),
    Flag.NOT_CONVERGED: Advice(
        "R-hat must be at most 1.01, the effective sample size at least 400, and under 3% of paths may diverge. "
        "No chain may be stuck, and weighted draws must have tails that are light enough.",
        "Sample again, with longer chains. Sequential Monte Carlo needs a narrower range of periods instead, on which "
        "its result is then conditional. If that fails too, try a simpler model or --sampler flowmc.",
        Case.sample_again,
    ),
    Flag.SUSPECT_INPUT: Advice(
        "Any warning from the reader, or a companion of over 100 suns (1,000 from positions), as from a wrong unit.",
        "See how the file is read. Then mend it, or name its columns and unit with --columns and --rv-unit.",
        Case.inspect,
    ),
    Flag.POOR_LIGHT_CURVE: Advice(
        "Lasting marks may be 2% of an eclipse, its changes 5%, and the waves between eclipses 3% of the flux.",
        "Look for the pattern in the binned residuals. If it changes with time, fit the sectors apart.",
        Case.figures,
    ),
    Flag.NO_PERIOD: Advice(
        "An eclipse must be seen twice, and at most three periods may fit.",
        "Give the period in a table known.csv, with the columns star and period.",
        Case.with_facts,
    ),
    Flag.CROSSING_ORBITS: Advice(
        "The inner orbit's apastron lies beyond the outer one's periastron in over half of the draws.",
        "See whether circular orbits fit as well. If not, test the system's stability with an N-body program.",
        lambda case: case.refit("--eccentricity", "circular"),
    ),
    Flag.PRIOR_EDGE: Advice(
        "The median is nearer to a limit of its prior than three quarters of its 68% interval, "
        "or a binary's value is in the last 0.01% of its prior.",
        "Widen that prior: with --min-period or --max-period, or else under [priors] in a file of settings.",
        Case.widen,
    ),
    Flag.COMPETING_PERIOD: Advice(
        "The leading period must hold 90% of the probability; for eclipses, no other may hold 5%.",
        "Quote the other periods with this one, or take more data to tell them apart.",
        Case.plan,
    ),
    Flag.PARALLAX_PERIOD: Advice(
        "Over 5% of the draws are within 0.6 cycles of a year, over the span of the data.",
        "Velocities would tell the two apart. Until then, compare the parallax with that of a fit without the orbit.",
        lambda case: case.with_orbits(case.orbits - 1),
    ),
    Flag.MASS_CONFLICT: Advice(
        "The median mass is in the last 0.1% of its prior.",
        "Check the units of the positions. Then give the mass and parallax, with honest errors, in a table known.csv.",
        Case.with_facts,
    ),
    Flag.RESTS_ON_OUTLIER: Advice(
        "With every point kept, a period, K or e moves by over 2σ; or an orbit could explain a discounted point.",
        "Check the ringed points against their spectra, and compare with a fit that keeps them all.",
        lambda case: case.refit("--likelihood", "gaussian"),
    ),
    Flag.ONE_ECLIPSE: Advice(
        "Both eclipses must be seen.",
        "Add velocities or more of the light curve. If the orbit is known to be circular, say so.",
        lambda case: case.refit("--eccentricity", "circular"),
    ),
    Flag.STARS_CONFUSED: Advice(
        "The stars are named the other way round with a probability over 10%; with eclipses, over 35% of the spectra "
        "are exchanged.",
        "Check which star is which in the spectra that are listed as exchanged, and how the file is read.",
        Case.inspect,
    ),
    Flag.ACTIVITY_PERIOD: Advice(
        "A sine of this period explains over a quarter of an indicator's variance, or the period is within 4% of the "
        "rotation's or near a harmonic of it.",
        "Compare the periodograms. If the signal is activity, declare its period not a planet.",
        Case.not_a_planet,
    ),
    Flag.INTERACTING: Advice(
        "Two planets within 4% of 2:1, 3:2 or 4:3 together exceed 1/2,000 of a solar mass.",
        "Start an N-body fit from these elements. The command prints the cleaned velocities for one.",
        lambda case: case.commands.inspect("--csv"),
    ),
    Flag.UNSEEN_PERIASTRON: Advice(
        "e is over 0.4, and in most draws no epoch lies in 100° of true anomaly around periastron.",
        "Do not quote K and e as measured until a periastron has been observed.",
        Case.plan,
    ),
    Flag.CORRELATED_NOISE: Advice(
        "Residuals within 0.4, 4 or 40 days of each other are correlated enough to make an orbit marginal.",
        "Fit with a model of that noise, and see whether the signal stays.",
        lambda case: case.refit("--noise", "short-lived" if case.fit.tables.get("binaries") else "auto"),
    ),
    Flag.COMPETING_SOLUTION: Advice(
        "Solutions besides the first hold 5% of the probability.",
        "Quote each solution, or tell them apart with velocities, or with teff1 and teff2 in a table known.csv.",
        Case.with_facts,
    ),
    Flag.WEAK_SIGNAL: Advice(
        "An orbit is reported at odds of 30 to 1, and is flagged below 300 to 1.",
        "Measure those odds again before you publish them.",
        Case.evidence,
    ),
    Flag.SAMPLING_PERIOD: Advice(
        "The period is within half a cycle, over the data, of a year, half a year, the lunar month or a rhythm of "
        "Gaia's scanning; or it is the daily alias of a period over 10 days.",
        "Check the barycentric correction and the moonlight. If it is an artefact, declare its period not a planet.",
        Case.not_a_planet,
    ),
    Flag.DECLARED_PERIOD: Advice(
        "A signal lies partly within a range that you declared, or at an alias or a harmonic of one.",
        "Widen that range if the signal is no planet, or narrow it in your settings if it is one.",
        Case.not_a_planet,
    ),
    Flag.PHASE_COVERAGE: Advice(
        "40% of the orbit has no data; or e is over 0.5, and the bounds on K differ by over 60%.",
        "Take more data in the part of the orbit that has none.",
        Case.plan,
    ),
    Flag.EXCESS_SCATTER: Advice(
        "The scatter may be 8 times the stated errors: 3 times in an eclipsing binary, and 4 in Gaia's positions.",
        "Check the errors and unit of any instrument with a large jitter. An upgrade needs --new-zero-point.",
        Case.inspect,
    ),
    Flag.MANY_OUTLIERS: Advice(
        "Over a tenth of the points were discounted.",
        "See whether they share a night, a phase or an instrument. A fit of velocities can keep them all.",
        lambda case: case.figures() if case.fit.eclipsing else case.refit("--likelihood", "gaussian"),
    ),
    Flag.LUMINOUS_COMPANION: Advice(
        "The evidence favours a photocentre whose orbit is smaller than the one that the velocities give the star.",
        "Look for the companion's lines in the spectra, and do not take its mass from the positions alone.",
        Case.figures,
    ),
    Flag.RESONANT_PAIR: Advice(
        "The orbit is eccentric with 90% probability, and two circular ones at 2:1 come within 4 of its χ².",
        "Fit one more orbit, with all circular, and compare ln Z.",
        lambda case: case.with_orbits(case.orbits + 1, "--eccentricity", "circular"),
    ),
    Flag.LONG_PERIOD: Advice(
        "The 84th percentile of the period exceeds the span of the data.",
        "Say that the orbit is incomplete when you quote it, and go on observing.",
        Case.plan,
    ),
    Flag.POSSIBLE_PLANET: Advice(
        "One more planet has a probability over 50%, and is reported only at odds of 30 to 1, or 97%.",
        "Fit it anyway to see its orbit. That does not make it a detection.",
        lambda case: case.with_orbits(case.orbits + 1),
    ),
    Flag.NO_ECLIPSE: Advice(
        "No dip stands out from the noise, or the velocities are not those of a binary with such dips.",
        "If you know the period, give it in a table known.csv, with the columns star and period.",
        Case.with_facts,
    ),
    Flag.PLANET_LIMIT: Advice(
        "The number of orbits has reached max_planets.",
        "Let the search go on.",
        lambda case: case.refit("--max-planets", min(case.settings.max_planets + 2, PLANET_LIMIT)),
    ),
}


class Flagged(NamedTuple):
    code: str
    meaning: str
    limit: str
    action: str
    command: Command


def flags_of(fit: StarFit, settings: Settings, commands: Commands) -> list[Flagged]:
    """The weightiest first."""
    codes = str(fit.summary.get("flags") or "").split(";")
    cases = ((Case(fit, settings, commands, flag), ADVICE[flag]) for flag in Flag if flag.code in codes)
    return [Flagged(case.flag.code, case.flag.meaning, *advice[:2], advice.command(case)) for case, advice in cases]
