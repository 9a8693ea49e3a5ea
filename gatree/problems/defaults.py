"""The "auto" limits, which keep a tree from fitting noise. docs/guide.md has their evidence."""

from math import log

import numpy as np
from numpy.typing import NDArray

from gatree.search.criterion import Kind

#: What it costs to name a subset of levels: this share of a split's cost for each nat.
SUBSET_SHARE = 0.15


def log_rows(n_rows: int) -> float:
    """Rounded, so that the last bits of the C library's logarithm cannot change a tree."""
    return round(log(n_rows), 6)


def class_limits(
    class_sizes: NDArray[np.intp], shares: NDArray[np.float64], kind: Kind
) -> tuple[int, float]:
    """Return the fewest rows in a leaf, and a split's cost in the loss of average rows.

    ``shares`` are the classes' shares of the weight. Both limits shrink on tiny data, and for a
    small class, so that a split which sets it apart cleanly is still made.
    """
    n_rows = int(class_sizes.sum())
    smallest = max(3, int(class_sizes[class_sizes > 0].min()))
    min_leaf = max(1, min(7, smallest, n_rows // 10))
    cost = 0.5 * log_rows(n_rows)
    if kind == Kind.BRIER:
        cost *= 2 * max(0.1, 1 - float((shares**2).sum()))
    elif kind == Kind.LOG:
        cost *= 2
    return min_leaf, min(cost, 0.6 * smallest, n_rows / 16)


def regression_min_leaf(n_rows: int) -> int:
    """Return the fewest rows in a leaf."""
    return max(1, min(7, n_rows // 10))


def regression_cost(n_rows: int, noise: float, smoothing: float) -> float:
    """Return a split's cost in variances; ``noise`` is the share that a greedy tree leaves."""
    return min(noise * log_rows(n_rows) * (1 - smoothing * 2 / 3), n_rows / 16)


#: With more rows than this, "auto" does not smooth.
MAX_ROWS_TO_SMOOTH = 20_000


def smoothing_share(n_rows: int, noise: float) -> float:
    """Return the forest's share of the target; ``noise`` is what it leaves on unseen rows."""
    return min(1.0, 4 * noise) * max(0.0, 1 - n_rows / MAX_ROWS_TO_SMOOTH)
