"""Rows laid out to count the leaves of trees whose thresholds may be any numbers.

The search's ranks lump values together on large data. Here the rows are sorted in pieces, each so
small that every row has its own 16-bit position, and a threshold is looked up once for each piece.
"""

import numpy as np
from numpy.typing import NDArray

from gatree import _core

#: The most visits to a split by a row in one call of the kernel, which Ctrl-C has to wait for.
_VISITS_AT_ONCE = 2**32


class Positions:
    """Where each value of ``columns``, of shape (n_columns, n_rows), stands in its piece."""

    def __init__(self, columns: NDArray[np.float64], labels: NDArray[np.int32]) -> None:
        sizes = np.bincount(labels)
        # Each class is filled up to whole steps with infinities, which reach the last leaf.
        self.padding = -sizes % _core.ROWS_IN_STEP
        ends = (sizes + self.padding).cumsum()
        self.bounds = np.union1d(np.arange(0, ends[-1], _core.ROWS_IN_BLOCK), ends)
        self.labels = ends.searchsorted(self.bounds[:-1], side="right")
        order = labels.argsort(kind="stable")
        places = np.arange(len(order)) + (self.padding.cumsum() - self.padding).repeat(sizes)
        self.ordered = np.full((len(columns), ends[-1]), np.inf)
        self.positions = _aligned_like(self.ordered)
        for column, values, positions in zip(columns, self.ordered, self.positions, strict=True):
            values[places] = column[order]
            for start in range(0, len(values), _core.ROWS_IN_PIECE):
                piece = values[start : start + _core.ROWS_IN_PIECE]
                rising = piece.argsort()
                positions[start + rising], piece[:] = np.arange(len(piece)), piece[rising]

    def count(
        self, features: NDArray[np.int32], thresholds: NDArray[np.float64], n_threads: int
    ) -> NDArray[np.int64]:
        """Return the rows by (tree, leaf, class), for trees that have been checked."""
        n_trees, length = features.shape
        counts = np.zeros((n_trees, length + 1, len(self.padding)), np.int64)
        rows = self.ordered, self.positions, self.bounds, self.labels
        at_once = n_threads * max(1, _VISITS_AT_ONCE // (length * self.ordered.shape[1]))
        for start in range(0, n_trees, at_once):
            some = slice(start, start + at_once)
            _core.count_leaves(*rows, features[some], thresholds[some], counts[some], n_threads)
        counts[:, -1] -= self.padding
        return counts


def _aligned_like(array: NDArray[np.float64]) -> NDArray[np.int16]:
    """A vector load that spans two cache lines costs twice."""
    memory = np.empty(array.size + 32, np.int16)
    return memory[-memory.ctypes.data % 64 // 2 :][: array.size].reshape(array.shape)
