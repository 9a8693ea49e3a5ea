"""What classification and regression problems have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gatree import _core
from gatree.data.dataset import RankedRows
from gatree.data.targets import Training
from gatree.search.criterion import Criterion
from gatree.search.decoding import Decoder, Layout
from gatree.search.engine import Engine
from gatree.search.frontier import Frontier
from gatree.search.judge import Judge
from gatree.tree import Tree


@dataclass(frozen=True, eq=False)
class Setting:
    """One fit's rows, and its means to make engines for them."""

    training: Training
    data: RankedRows
    max_depth: int
    max_leaves: int
    n_threads: int
    stop: _core.Stop

    @cached_property
    def weight(self) -> NDArray[np.float64] | None:
        """The rows' weights, arranged like ``data``."""
        return None if self.training.weight is None else self.data.arrange(self.training.weight)

    def engine(self, criterion: Criterion, judge: Judge | None = None) -> Engine:
        """Return an engine whose trees are no deeper than the leaves and the rows allow."""
        most = min(self.max_leaves, 2**self.max_depth, self.data.n_rows // criterion.min_leaf)
        height = max(1, min(self.max_depth, most - 1))
        return Engine(self.data, criterion, height, max(1, most), self.n_threads, self.stop, judge)


class Problem(ABC):
    """A loss to minimise, and the way to fill a searched tree's nodes."""

    engine: Engine

    @abstractmethod
    def build(self, frontier: Frontier) -> list[tuple[Tree, float]]:
        """Return each of the frontier's trees, fitted, with its mean training loss."""

    def _layouts(self, frontier: Frontier) -> list[Layout]:
        decode = Decoder(self.engine.data)
        outlines = self.engine.trace(frontier.trees, frontier.slots)
        return [
            decode(frontier.trees[slot], outline)
            for slot, outline in zip(frontier.slots, outlines, strict=True)
        ]
