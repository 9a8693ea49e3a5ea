"""Ways to choose parents."""

import numpy as np
from numpy.typing import NDArray


def roulette(weights: NDArray[np.float64], draws: NDArray[np.float64]) -> NDArray[np.intp]:
    """Spin a wheel for each row of ``weights``, once for each of that row's uniform ``draws``.

    A member's chance is its share of the row's weight, or equal if the row has none.
    """
    n_wheels, size = weights.shape
    ends = np.where(weights.any(axis=1, keepdims=True), weights, 1).cumsum(axis=1)
    # In whole numbers, one search serves all wheels, and no wheel's result depends on its row.
    starts = np.arange(n_wheels)[:, None]
    ends = (ends / ends[:, -1:] * 2**40).astype(np.int64) + (starts << 40)
    spins = (draws * 2**40).astype(np.int64) + (starts << 40)
    return ends.ravel().searchsorted(spins, side="right") - starts * size


def lead_over_worst(fitness: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return weights for a wheel, for a fitness that has no natural zero."""
    return fitness - fitness.min(axis=-1, keepdims=True)


def tournament(size: int, n_winners: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Return the better of two random members, from a population sorted best first."""
    return rng.integers(size, size=(2, n_winners)).min(axis=0)
