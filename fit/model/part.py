"""The base of everything that goes into a compiled kernel."""

from dataclasses import dataclass, field
from typing import Any, dataclass_transform

import jax


def static() -> Any:
    """Marks a field whose value decides what is compiled. Arrays are data, and changing them compiles nothing."""
    return field(metadata={"static": True})


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(static,))
class Part:
    """Each subclass is a frozen dataclass and a pytree. Parts compose as JAX traces, and cost nothing at run time."""

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_dataclass(dataclass(frozen=True, eq=False)(cls))
