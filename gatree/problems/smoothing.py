"""A small forest, whose predictions stand in for noisy targets."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gatree.search.engine import Engine, Task, new_jobs, new_trees
from gatree.search.greedy import impurity_engine, random_halves

N_TREES, DEPTH, MIN_LEAF, FEATURE_SHARE = 32, 10, 3, 0.4
#: The trees whose rows' leaves are in memory together.
AT_ONCE = 8


def forest_predictions(
    engine: Engine,
    y: NDArray[np.float64],
    weight: NDArray[np.float64] | None,
    rng: np.random.Generator,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return each row's mean prediction from all trees, and from those that did not see it.

    Each tree grows on a random half of the rows, which varies as much as a bootstrap sample.
    """
    n_rows, slots = len(y), np.arange(AT_ONCE)
    grower = replace(impurity_engine(engine, MIN_LEAF), height=DEPTH)
    trees, leaves = new_trees(AT_ONCE, DEPTH), np.empty((AT_ONCE, n_rows), np.int32)
    weight = np.ones(n_rows) if weight is None else weight
    fitted, unseen, n_unseen = np.zeros((3, n_rows))
    for done in range(AT_ONCE, N_TREES + 1, AT_ONCE):
        bags = random_halves(engine.data, AT_ONCE, rng)
        jobs = new_jobs(
            slots, 2**DEPTH, rng, task=Task.GROW_GREEDILY, share=FEATURE_SHARE, bag=slots
        )
        grower.kernels.run(jobs, trees, bags)
        grower.kernels.number_rows(trees, slots, leaves)
        in_bag = np.unpackbits(bags.view(np.uint8), axis=1, count=n_rows, bitorder="little")
        cells, weights = (leaves + (slots << DEPTH)[:, None]).ravel(), in_bag * weight
        masses = np.bincount(cells, weights.ravel())
        means = np.bincount(cells, (weights * y).ravel()) / np.where(masses, masses, 1)
        predictions = means[cells].reshape(leaves.shape)
        fitted += predictions.sum(axis=0)
        unseen += (predictions * (1 - in_bag)).sum(axis=0)
        n_unseen += AT_ONCE - in_bag.sum(axis=0)
        if done < N_TREES and engine.stop.poll():
            return y, y  # A forest cut short would blur the target, not smooth it.
    return fitted / N_TREES, unseen / n_unseen.clip(1)
