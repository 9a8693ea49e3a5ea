"""Greedy trees, for the searches' first generations and for smoothing."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gatree.data.dataset import RankedRows
from gatree.search.criterion import Kind
from gatree.search.engine import Engine


def impurity_engine(engine: Engine, min_leaf: int) -> Engine:
    """Return an engine that keeps every split which lowers the Gini impurity or the variance."""
    criterion = engine.criterion.limited(min_leaf, 0, 0)
    if criterion.kind != Kind.SQUARED:
        criterion = replace(criterion, kind=Kind.BRIER, cost=None)
    return replace(engine, criterion=criterion, judge=None)


def random_halves(data: RankedRows, n_halves: int, rng: np.random.Generator) -> NDArray[np.uint64]:
    """Return bit masks that each hold every row with the chance 1/2."""
    return rng.bit_generator.random_raw((n_halves, data.by_column.shape[1] // 64))
