"""The best tree found at each number of leaves."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gatree.limits import MAX_FRONTIER_LEAVES, MAX_SORTED_ROWS
from gatree.search.criterion import LEAST_COST
from gatree.search.engine import Engine, Task, new_jobs, new_trees
from gatree.search.genes import for_blind_search
from gatree.search.strategy import Found

N_SOURCES = 4
N_ROUNDS = 2


@dataclass(frozen=True, eq=False)
class Frontier:
    """The rows ``slots`` of ``trees``, the fittest first. ``factor`` is its class weights."""

    trees: NDArray[np.void]
    slots: NDArray[np.intp]
    factor: NDArray[np.float64] | None


def find_frontier(
    engine: Engine, found: Found, budget: float, rng: np.random.Generator
) -> Frontier:
    """Prune the search's best trees to each size and, given a ``budget``, improve on those.

    CART's tree is then pruned too, so that no size is worse than CART's.
    """
    factor = None if found.factors is None else found.factors[found.ranking[0]]
    if factor is not None:
        engine = replace(engine, criterion=replace(engine.criterion, factor=factor))
    elif not budget:
        engine = for_blind_search(engine)
    sources = found.ranking[:N_SOURCES]
    n_sizes = min(found.trees["n_leaves"][sources[0], 0], MAX_FRONTIER_LEAVES)
    ladder = _Ladder(engine, n_sizes, rng)
    for slot, source in zip(ladder.sources, sources, strict=False):
        engine.kernels.copy(found.trees, source, ladder.trees, slot)
    if engine.stop.poll():
        return Frontier(ladder.trees, ladder.sources[:1], factor)
    sources = ladder.sources[: len(sources)]
    if budget and n_sizes > 1:
        ladder.work_on(
            engine.sample(
                MAX_SORTED_ROWS // 2 if engine.data.n_rows > MAX_SORTED_ROWS else MAX_SORTED_ROWS
            )
        )
        ladder.offer_prunings(sources, with_cart=True)
        for _ in range(N_ROUNDS):
            ladder.climb(int(budget / N_ROUNDS / n_sizes) + 1)
    if not budget or ladder.engine.data is not engine.data:
        ladder.work_on(engine)
        ladder.offer_prunings(sources[:1] if budget else sources, with_cart=False)
    slots = np.append(sources[0], ladder.rungs)
    if budget and not engine.stop.poll():
        ladder.promote(engine, slots)
    return Frontier(ladder.trees, slots, factor)


class _Ladder:
    """For each size, the tree with the least loss that has no more leaves."""

    def __init__(self, engine: Engine, n_sizes: int, rng: np.random.Generator) -> None:
        self.engine, self.rng, self.sizes = engine, rng, np.arange(1, n_sizes + 1)
        self.trees = new_trees(N_SOURCES + 2 + 2 * n_sizes, engine.height)
        self.sources = np.arange(N_SOURCES)
        self.rungs = np.empty(0, np.intp)

    def work_on(self, engine: Engine) -> None:
        """Go on with these rows. Splits cost nothing here, as each rung's size is fixed."""
        criterion = replace(engine.criterion, split_cost=LEAST_COST)
        self.engine = replace(engine, criterion=criterion)
        if len(self.rungs):
            parents, self.rungs = self.rungs, self.rungs[:0]
            self.rungs = self._run(parents, self.sizes, task=Task.POLISH)

    def offer_prunings(self, sources: NDArray[np.intp], *, with_cart: bool) -> None:
        """Let each size of each source, and perhaps of CART's tree, compete for its rung."""
        for source, task in [(s, Task.POLISH) for s in sources] + [
            (0, Task.GROW_EXACTLY)
        ] * with_cart:
            whole = self._run(np.array([source]), 2**self.engine.height, task=task)
            self._offer(np.repeat(whole, len(self.sizes)), task=Task.POLISH)

    def climb(self, quota: int) -> None:
        """Improve each rung, and try on it the polished trees of the rungs beside it."""
        donors = self.rng.permutation(self.rungs)
        self._offer(self.rungs, task=Task.CLIMB, quota=quota, donor=donors)
        for step in (1, -1):
            parents = self.rungs.take(self.sizes - 1 + step, mode="clip")
            self._offer(parents, task=Task.POLISH, quota=1)

    def promote(self, engine: Engine, slots: NDArray[np.intp]) -> None:
        """Put first in ``slots`` the tree that is fittest when splits have their cost."""
        if engine.judge is None:
            extra = (engine.criterion.split_cost - LEAST_COST) / engine.criterion.total
            fitness = engine.fitness(self.trees, slots)
            fitness[1:] -= extra * (self.trees["n_leaves"][slots[1:], 0] - 1)
        else:
            fitness = engine.fitness(self.trees, slots, self._factors())
        best = slots[fitness.argmax()]
        if best != slots[0]:
            self.engine = engine
            slots[0] = self._run(np.array([best]), engine.max_leaves, task=Task.POLISH)[0]

    def _offer(self, parents: NDArray[np.intp], **fields: object) -> None:
        children = self._run(parents, self.sizes, **fields)
        if len(self.rungs):
            both = np.append(children, self.rungs)
            new, old = self.engine.fitness(self.trees, both, self._factors()).reshape(2, -1)
            children = np.where(new > old, children, self.rungs)
        self.rungs = children

    def _run(
        self, parents: NDArray[np.intp], max_leaves: object, **fields: object
    ) -> NDArray[np.intp]:
        is_free = np.ones(len(self.trees), np.bool_)
        is_free[self.sources] = is_free[self.rungs] = is_free[parents] = False
        children = np.flatnonzero(is_free)[: len(parents)]
        jobs = new_jobs(children, max_leaves, self.rng, parent=parents, **fields)
        self.engine.kernels.run(jobs, self.trees)
        return children

    def _factors(self) -> NDArray[np.float64] | None:
        factor = self.engine.criterion.factor
        return np.broadcast_to(factor, (len(self.trees), len(factor)))
