"""What pages say of flags and of chains."""

from fit import StarFit
from fit.summary.flags import Flag

_MEANINGS = {flag.code: flag.meaning for flag in Flag}
_NEXT_TRY = {
    "hmc": "Try more --draws, fewer planets, or --sampler flowmc.",
    "smc": "Try a narrower range of periods.",
}


def flag_meaning(code: str, sampler: object = None, eclipsing: bool = False) -> str:
    """What the flag `code` means, with advice for a star that was fitted by `sampler`, and may be `eclipsing`."""
    advice = (
        " " + _NEXT_TRY.get(str(sampler), "Try --sampler hmc.") if sampler and code == Flag.NOT_CONVERGED.code else ""
    )
    return _MEANINGS.get(code, "") + (advice.replace(", fewer planets,", "") if eclipsing else advice)


def traces_caption(fit: StarFit) -> str:
    if fit.summary.get("rhat"):
        return "The kept draws, thinned. Chains that agree cover the same range and show no drift."
    return "These draws were resampled from weighted ones, so their order says nothing about convergence."
