"""A search problem, and the kernels that work on populations of its trees."""

import mmap
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gatree import _core
from gatree.data.dataset import RankedRows
from gatree.search.criterion import LEAST_COST, Criterion
from gatree.search.judge import Judge

#: A quota of work that no job reaches.
UNLIMITED = 2**62


class Task(IntEnum):
    """What a job does, numbered as in the kernels. Each ends within its limit on leaves."""

    GROW_EXACTLY = 0  # CART's tree, then polished.
    GROW_GREEDILY = 1  # The same from coarse bins, with a share of the features at each node.
    GROW_AT_RANDOM = 2  # A random root with greedy growth beneath, then polished.
    POLISH = 3  # A copy of the parent, polished.
    CLIMB = 4  # The parent, with each random change to a subtree that does it no harm.
    EXPLORE = 5  # The best of some changes to the parent's root, even if it is worse.


def new_trees(n_trees: int, height: int) -> NDArray[np.void]:
    """Return room for trees, one in each row. Memory is taken only for the nodes that get used."""
    shape = (n_trees, (2 << height) - 1)
    if height < 10:
        return np.zeros(shape, _core.NODE)
    # NumPy asks for huge pages, and each live node would then claim its dead neighbours too.
    pages = mmap.mmap(-1, shape[0] * shape[1] * _core.NODE.itemsize, access=mmap.ACCESS_COPY)
    return np.frombuffer(pages, _core.NODE).reshape(shape)


def free_slots(trees: NDArray[np.void], n_slots: int, *taken: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return the first rows of ``trees`` that are in none of ``taken``."""
    is_free = np.ones(len(trees), np.bool_)
    for slots in taken:
        is_free[slots] = False
    return np.flatnonzero(is_free)[:n_slots]


def new_jobs(
    child: Any, max_leaves: Any, rng: np.random.Generator, **fields: Any
) -> NDArray[np.void]:
    """Return a job for each child, with a seed of its own. See `Job` in the kernels."""
    jobs = np.zeros(len(child), _core.JOB)
    jobs["child"], jobs["max_leaves"], jobs["bag"], jobs["share"] = child, max_leaves, -1, 1
    jobs["seed"] = rng.bit_generator.random_raw(len(jobs))
    for name, value in fields.items():
        jobs[name] = value
    return jobs


@dataclass(eq=False)
class Engine:
    """The kernels for trees of up to ``height`` levels and ``max_leaves`` leaves.

    The kernels minimise ``criterion``. With a ``judge``, that only guides them, and the judge's
    score is the fitness. `dataclasses.replace` gives an engine for a related problem.
    """

    data: RankedRows
    criterion: Criterion
    height: int
    max_leaves: int
    n_threads: int
    stop: _core.Stop
    judge: Judge | None = None

    def __post_init__(self) -> None:
        self.kernels = _core.Kernels(
            self.data, self.criterion, self.height, self.n_threads, self.stop
        )

    def sample(self, size: int) -> "Engine":
        """Return the same problem on about ``size`` rows, if there are more."""
        if self.data.n_rows <= size:
            return self
        part, rows = self.data.sample(size)
        judge = self.judge and self.judge.on_sample(self.data, part, rows)
        criterion = self.criterion.on_sample(self.data, part, rows)
        return replace(self, data=part, criterion=criterion, judge=judge)

    def sum_leaves(
        self,
        trees: NDArray[np.void],
        chosen: NDArray[np.intp],
        weight: NDArray[np.float64] | None,
        target: NDArray[np.float64] | None = None,
    ) -> NDArray[np.float64]:
        """Return (tree, live leaf, class) sums of weights; in regression, of weight and target."""
        most = trees["n_leaves"][chosen, 0].max()
        sums = np.zeros((len(chosen), most, len(self.criterion.factor)))
        self.kernels.sum_leaves(trees, chosen, weight, target, sums)
        return sums

    def trace(self, trees: NDArray[np.void], chosen: NDArray[np.intp]) -> list[NDArray[np.void]]:
        """Return the live nodes of each chosen tree, depth first; see `Outline` in the kernels."""
        sizes = 2 * trees["n_leaves"][chosen, 0] - 1
        outlines = np.zeros((len(chosen), sizes.max()), _core.OUTLINE)
        self.kernels.trace(trees, chosen, outlines)
        return [outline[: outline["end"][0]] for outline in outlines]

    def fitness(
        self,
        trees: NDArray[np.void],
        chosen: NDArray[np.intp],
        factors: NDArray[np.float64] | None = None,
    ) -> NDArray[np.float64]:
        """Return one less the mean loss, or the judge's score, less the cost of the splits.

        ``factors`` has each tree's own weights for the classes.
        """
        if self.judge is None:
            return self.fitness_of(trees["loss"][chosen, 0])
        sums = self.sum_leaves(trees, chosen, self.judge.weight)
        scores, _ = self.judge.label(sums, None if factors is None else factors[chosen])
        return scores - self.judge.split_cost * (trees["n_leaves"][chosen, 0] - 1)

    def fitness_of(self, losses: NDArray[np.int64]) -> NDArray[np.float64]:
        """Return the kernels' losses on the scale of accuracy, or of R²."""
        return 1 - (losses + self.criterion.offset) / self.criterion.total

    def new_memos(self) -> NDArray[np.int64]:
        """Return each thread's memory of subtrees, for `score` with one store of genes."""
        return np.zeros((self.n_threads, 2**16, 3), np.int64)

    def score(
        self,
        genes: NDArray[np.void],
        chromosomes: NDArray[np.int32],
        memos: NDArray[np.int64] | None = None,
    ) -> NDArray[np.float64]:
        """Return the fitness of chromosomes, with no preference between equal losses."""
        if self.judge is not None:
            return self.fitness(self.settle(genes, chromosomes), np.arange(len(chromosomes)))
        losses = np.full(len(chromosomes), UNLIMITED)
        n_leaves = np.ones(len(chromosomes), np.int32)
        self.kernels.score(genes, chromosomes, self.max_leaves, losses, n_leaves, None, memos)
        return self.fitness_of(losses - LEAST_COST * (n_leaves - 1))

    def settle(self, genes: NDArray[np.void], chromosomes: NDArray[np.int32]) -> NDArray[np.void]:
        """Return the chromosomes' trees, labelled and within the limits."""
        n = len(chromosomes)
        trees = new_trees(n, self.height)
        losses, n_leaves = np.empty(n, np.int64), np.empty(n, np.int32)
        self.kernels.score(genes, chromosomes, self.max_leaves, losses, n_leaves, trees)
        return trees
