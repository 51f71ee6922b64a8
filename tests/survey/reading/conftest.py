import math

import numpy as np
import pytest


@pytest.fixture
def write(tmp_path):
    """Write text or bytes under tmp_path, exactly as given, and return the path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def write_curve(write):
    """Write a CSV file of a sine curve at the given times."""

    def write_curve(name, times, scale=1.0, header="time,rv,err", extra=""):
        rows = (f"{float(t)!r},{scale * 20 * math.sin(t)!r},{scale * 2.0!r}{extra}\n" for t in times)
        return write(name, header + "\n" + "".join(rows))

    return write_curve


@pytest.fixture
def write_columns(write):
    """Write a CSV file of the given columns, where a single value fills its column."""

    def write_columns(name, columns):
        length = max(len(cells) for cells in columns.values() if np.ndim(cells))
        filled = [list(cells) if np.ndim(cells) else [cells] * length for cells in columns.values()]
        rows = [columns, *zip(*filled, strict=True)]
        return write(name, "".join(",".join(map(str, row)) + "\n" for row in rows))

    return write_columns


@pytest.fixture
def dates():
    """Julian dates of 40 nights in three years."""
    rng = np.random.default_rng(1)
    return 2458000.6 + np.sort(rng.choice(1100, 40, replace=False)) + rng.uniform(0, 0.2, 40).round(5)


@pytest.fixture
def noise():
    """As many normal deviates as there are `dates`."""
    return np.random.default_rng(2).normal(size=40).round(3)
