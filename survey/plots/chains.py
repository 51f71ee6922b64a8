"""A grid of traces."""

import re

import numpy as np

from survey.plots.style import COLOURS, Figure, new_figure


def trace_grid(panels: list[tuple[str, np.ndarray]]) -> tuple[Figure, np.ndarray]:
    """Three to a row, of the `panels`: each a label, and values (chain, draw)."""
    rows = -(-len(panels) // 3)
    figure = new_figure(1.35 * rows + 0.5)
    grid = figure.subplots(rows, 3, sharex=True, squeeze=False)
    for axes in grid.flat[len(panels) :]:
        axes.remove()
    for axes, (label, values) in zip(grid.flat, panels, strict=False):
        axes.set_prop_cycle(color=COLOURS)
        step = values.shape[1] // 2000 + 1
        axes.plot(np.arange(0, values.shape[1], step), values[:, ::step].T, linewidth=0.5, alpha=0.8)
        axes.set_ylabel(re.sub(r" ([−+]) (?=\d)", r" \1\n", label), fontsize="small")
        axes.tick_params(labelsize="x-small")
        axes.locator_params(nbins=3)
    for axes in figure.axes[-3:]:
        axes.tick_params(labelbottom=True)
        axes.set_xlabel("Draw", fontsize="small")
    return figure, grid
