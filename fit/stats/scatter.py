"""A spread that wild values do not move."""

import numpy as np

MAD_TO_SD = 1.4826


def robust_sd(values: np.ndarray) -> float:
    """Of `values` about zero."""
    return MAD_TO_SD * float(np.median(np.abs(values))) if len(values) else 0.0
