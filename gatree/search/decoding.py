"""From a searched tree, which asks about ranks, to the splits of a fitted one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gatree.data.dataset import RankedRows
from gatree.data.ranks import TOP_RANK, Scale
from gatree.data.snapping import to_gap, to_threshold
from gatree.tree import LEAF, SPLIT


@dataclass(frozen=True, eq=False)
class Layout:
    """A fitted tree's splits and row counts, and where its nodes stood in the search.

    ``nodes`` gives each node's number among the searched tree's live nodes, as the sides of a
    split may have changed places. ``ends`` gives one past each subtree of the searched tree.
    """

    splits: NDArray[np.void]
    subsets: NDArray[np.uint8]
    n_rows: NDArray[np.int64]
    nodes: NDArray[np.intp]
    ends: list[int]
    gaps: NDArray[np.float64]

    def from_leaves(self, sums: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return each node's total, from the sums of the searched tree's leaves."""
        ends = self.ends
        totals = np.empty((len(ends), *sums.shape[1:]))
        is_leaf = np.array(ends) == np.arange(1, len(ends) + 1)
        totals[is_leaf] = sums[: len(ends) // 2 + 1]
        for node in np.flatnonzero(~is_leaf)[::-1].tolist():
            totals[node] = totals[node + 1] + totals[ends[node + 1]]
        return totals[self.nodes]


class Decoder:
    """Decodes the trees of one fit, which share most of their thresholds."""

    def __init__(self, data: RankedRows) -> None:
        self.data = data
        self._thresholds: dict[tuple[int, int, int], tuple[float, tuple[float, float]]] = {}

    def __call__(self, tree: NDArray[np.void], outline: NDArray[np.void]) -> Layout:
        """Return the layout of a tree, given its trace."""
        questions = tree["question"][outline["position"]]
        ends, counts = outline["end"].tolist(), outline["count"].tolist()
        splits: list[list] = []
        subsets: list[NDArray[np.bool_]] = [np.empty(0, np.bool_)]
        nodes, pending, n_flags = [], [(0, -1)], 0
        gaps = np.full((len(ends), 2), np.nan)
        while pending:
            node, parent = pending.pop()
            if parent >= 0:
                splits[parent][2] = len(splits)
            nodes.append(node)
            if ends[node] == node + 1:
                splits.append([np.nan, LEAF, -1, -1, 0])
                continue
            left, right, question = node + 1, ends[node + 1], questions[node]
            feature, larger_left = int(question["feature"]), counts[left] > counts[right]
            saw_missing = outline["seen"][node, 0] & 1
            if isinstance(scale := self.data.scales[feature], Scale):
                low, high = int(outline["low"][node]), int(outline["high"][node])
                missing_left = question["missing_left"] if saw_missing else larger_left
                threshold, gaps[node] = self._threshold(question, low, high)
                if high == TOP_RANK and not question["given"]:
                    # Only missing values go right. No threshold says so, as +inf is a value too.
                    left, right, threshold, missing_left = right, left, -np.inf, True
                splits.append([threshold, feature, -1, -1, missing_left])
            else:
                goes_left = _sides_of_ranks(question, outline["seen"][node], larger_left)
                subsets.append(goes_left.take(scale, mode="clip"))
                splits.append([np.nan, feature, -1, n_flags, goes_left[0]])
                n_flags += len(subsets[-1])
            pending += [(right, len(splits) - 1), (left, -1)]
        return Layout(
            np.array([tuple(split) for split in splits], SPLIT),
            np.concatenate(subsets).view(np.uint8),
            outline["count"][nodes].astype(np.int64),
            np.array(nodes),
            ends,
            gaps[nodes],
        )

    def _threshold(
        self, question: np.void, low: int, high: int
    ) -> tuple[float, tuple[float, float]]:
        key = int(question["feature"]), low, high
        if key not in self._thresholds or question["given"]:
            where = self.data, question, low, high
            self._thresholds[key] = to_threshold(*where), to_gap(*where)
        return self._thresholds[key]


def _sides_of_ranks(
    question: np.void, seen: NDArray[np.uint64], larger_left: bool
) -> NDArray[np.bool_]:
    """Return whether each of a categorical's 256 ranks goes left, and last, any higher one.

    Those that the node's rows did not have follow the larger child.
    """
    if question["cut"]:
        goes_left = np.arange(256) < question["cut"]
        goes_left[0] = question["missing_left"]
    else:
        goes_left = _bits(question["subset"])
    return np.append(np.where(_bits(seen), goes_left, larger_left), larger_left)


def _bits(words: NDArray[np.uint64]) -> NDArray[np.bool_]:
    return np.unpackbits(words.view(np.uint8), bitorder="little").view(np.bool_)
