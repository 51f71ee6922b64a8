"""From modes to draws: the four samplers, the sparse route and nested sampling.

Each of the four is a module with a `sample` function; see `base.Sampler`.
"""

from importlib import import_module

from fit.sample.base import Sampler


def get_sampler(name: str) -> Sampler:
    """The one of this `name`. It is imported on demand, so that HMC does not wait for Flax."""
    return import_module(f"fit.sample.{name.replace('-', '_')}").sample
