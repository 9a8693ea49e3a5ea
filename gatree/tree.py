"""The fitted tree, in the user's units."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gatree import _core

LEAF = -1

#: One node's question; see `Tree`.
SPLIT: np.dtype = _core.split_dtype()


@dataclass(frozen=True, eq=False)
class Tree:
    """A binary tree's live nodes, depth first, so that the left child of node ``i`` is ``i + 1``.

    Attributes
    ----------
    splits : ndarray of `SPLIT`
        ``feature`` is the column asked about, or `LEAF`; ``right`` is the right child. A missing
        value goes left if ``missing_left``. Where ``subset`` is negative, any other value goes
        left if it is below ``threshold``, so ``-inf`` asks only whether it is missing. Otherwise
        the level with code ``c`` goes left if ``subsets[subset + c]``.
    subsets : ndarray of uint8
        For each categorical split, one flag for each of its column's codes.
    n_rows, weight : ndarray
        The number of training rows at each node, and the sum of their weights.
    value : ndarray of shape (n_nodes, n_outputs)
        What each node predicts: class probabilities, or one number.
    observed : ndarray of shape (n_nodes, n_outputs)
        The weighted class shares or mean target of its rows: ``value`` before any smoothing.
    label : ndarray of int32
        The class that each node predicts, which need not be its most probable; 0 in regression.
    impurity : ndarray
        The Gini impurity, or the variance of the target, at each node.
    """

    splits: NDArray[np.void]
    subsets: NDArray[np.uint8]
    n_rows: NDArray[np.int64]
    weight: NDArray[np.float64]
    value: NDArray[np.float64]
    observed: NDArray[np.float64]
    label: NDArray[np.int32]
    impurity: NDArray[np.float64]

    @property
    def is_leaf(self) -> NDArray[np.bool_]:
        """Whether each node is a leaf."""
        return self.splits["feature"] == LEAF

    def apply(self, cells: NDArray[np.floating], positions: NDArray[np.intp]) -> NDArray[np.intp]:
        """Return each row's leaf, where ``cells[:, positions[j]]`` holds column ``j``."""
        leaves = np.empty(len(cells), dtype=np.intp)
        _core.find_leaves(self.splits, self.subsets, cells, positions, leaves)
        return leaves
