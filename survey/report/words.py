"""What each flag means, and what to do about it."""

FLAG_MEANINGS = {
    "spot_check_failed": "A refit with the exact model gave another answer. Fit this star with --model exact.",
    "emulator_inaccurate": "The emulator is not accurate enough for these data. Fit this star with --model auto.",
    "not_converged": "The sampler's draws cannot be trusted. Do not quote these intervals.",
    "rests_on_outlier": "The answer changes if a discounted point is real. Check that point in outliers.csv.",
    "suspect_input": "Something in the input looks wrong. Check the file with rvemu inspect.",
    "crossing_orbits": "Two orbits cross, which a stable system rarely allows. One signal may not be a planet.",
    "prior_edge": "A value is pressed against a limit of its prior, and the truth may lie beyond. Widen the prior.",
    "competing_period": "Other periods fit the data too. The values shown hold only if this period is the right one.",
    "correlated_noise": "Nearby epochs share their noise, and a weak signal could be no more than that.",
    "weak_signal": "A planet only just passed the threshold. More data may remove it.",
    "possible_planet": "A planet is favoured, but not by enough to report. Fit with --planets 1 to see it.",
    "sampling_period": "A period is close to a rhythm of the observing itself, and may be an artefact of it.",
    "phase_coverage": "An important part of an orbit was not observed, so K and e lean on the priors.",
    "excess_scatter": "The scatter is far above the stated errors: activity, a further companion or wrong errors.",
    "many_outliers": "Many points were discounted. The model may be missing something.",
    "long_period": "The data cover less than one orbit, so its period and K lean on the priors.",
    "planet_limit": "The search stopped at the limit on planets. There may be more; raise --max-planets.",
}

_NEXT_TRY = {
    "hmc": "Try more --draws, fewer planets, or --sampler flowmc.",
    "smc": "Try a narrower range of periods.",
}


def flag_meaning(code: str, sampler: object) -> str:
    """What the flag `code` means for a star that was fitted by `sampler`."""
    advice = " " + _NEXT_TRY.get(str(sampler), "Try --sampler hmc.") if code == "not_converged" else ""
    return FLAG_MEANINGS.get(code, "") + advice
