"""The orbit's curve, exact and learned.

Importing this turns on JAX's 64-bit mode: float32 cannot hold a Julian date to better than a quarter of a day.
"""

import os

import jax
import lazy_loader

jax.config.update("jax_enable_x64", True)
# JAX would take three quarters of a GPU on first use, if only to load the weights, and starve a survey's workers.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

# Names load on first use, so that a fit does not wait for Flax and optax, which only training needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
