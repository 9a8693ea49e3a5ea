"""The best tree found at each number of leaves."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gatree.limits import MAX_FRONTIER_LEAVES, MAX_SORTED_ROWS
from gatree.search.budget import rows_to_evolve_on, sweep_work
from gatree.search.criterion import LEAST_COST
from gatree.search.engine import Engine, Task, free_slots, new_jobs, new_trees
from gatree.search.genes import for_blind_search
from gatree.search.strategy import Found

#: How many of the search's best trees are pruned.
N_SOURCES = 3
#: A climb is worth starting only with the work for this many sweeps.
SWEEPS_IN_A_CLIMB = 8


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
    ladder = _Ladder(engine, found, rng)
    if engine.stop.poll() or len(ladder.sizes) == 1:
        return Frontier(ladder.trees, ladder.sources[:1], factor)
    is_large = engine.data.n_rows > MAX_SORTED_ROWS
    if budget:
        ladder.work_on(engine.sample(rows_to_evolve_on(engine)) if is_large else engine)
        ladder.offer_prunings(with_cart=True)
        ladder.improve(budget)
    if is_large or not budget:
        ladder.work_on(engine)
        ladder.offer_prunings(with_cart=False)
    slots = np.append(ladder.sources[0], ladder.rungs)
    if budget:
        slots[0] = ladder.fittest(engine, slots)
    return Frontier(ladder.trees, slots, factor)


class _Ladder:
    """For each size, a rung: the tree with the least loss that has no more leaves."""

    def __init__(self, engine: Engine, found: Found, rng: np.random.Generator) -> None:
        best = found.ranking[:N_SOURCES]
        n_sizes = min(found.trees["n_leaves"][best[0], 0], MAX_FRONTIER_LEAVES)
        self.engine, self.rng, self.sizes = engine, rng, np.arange(1, n_sizes + 1)
        self.trees = new_trees(N_SOURCES + 2 + 2 * n_sizes, engine.height)
        self.sources, self.rungs, self.spent = np.arange(len(best)), best[:0], 0
        for slot, row in enumerate(best.tolist()):
            engine.kernels.copy(found.trees, row, self.trees, slot)

    def work_on(self, engine: Engine) -> None:
        """Go on with these rows. Splits cost nothing here, as each rung's size is fixed."""
        self.engine = replace(engine, criterion=replace(engine.criterion, split_cost=LEAST_COST))
        if len(self.rungs):
            self.rungs = self._run(self.rungs, self.sizes, Task.POLISH)

    def offer_prunings(self, *, with_cart: bool) -> None:
        """Let each size of each source, and perhaps of CART's tree, compete for its rung."""
        tasks = [Task.POLISH] * len(self.sources) + [Task.GROW_EXACTLY] * with_cart
        for i, task in enumerate(tasks):
            whole = self._run(self.sources.take([i], mode="clip"), 2**self.engine.height, task)
            self._offer(whole.repeat(len(self.sizes)), Task.POLISH)

    def improve(self, budget: float) -> None:
        """Polish the rungs, let them climb, and try each on its neighbour's rung.

        Where the budget cannot pay for all rungs, the lowest come first: they gain the most.
        """
        end, sweep = self.spent + budget, sweep_work(self.engine)

        def affordable(sweeps: int) -> int:
            return int(min(len(self.sizes), max(0, end - self.spent) // (sweeps * sweep)))

        self._offer(self.rungs[: affordable(2)], Task.POLISH, quota=1)
        if n := affordable(SWEEPS_IN_A_CLIMB):
            quota, donors = int(end - self.spent) // (2 * n), self.rng.permutation(self.rungs)
            self._offer(self.rungs[:n], Task.CLIMB, quota=quota, donor=donors[:n])
        for step in (1, -1):
            parents = self.rungs.take(self.sizes - 1 + step, mode="clip")
            self._offer(parents[: affordable(1)], Task.POLISH, quota=1)

    def fittest(self, engine: Engine, slots: NDArray[np.intp]) -> np.intp:
        """Return the slot of the best of the winner and the rungs, once splits have their cost."""
        fitness = self._fitness(slots)
        if engine.judge is None:
            cost = (engine.criterion.split_cost - LEAST_COST) / engine.criterion.total
            fitness[1:] -= cost * (self.trees["n_leaves"][slots[1:], 0] - 1)
        if fitness.argmax() == 0:
            return slots[0]
        self.engine = engine
        return self._run(slots[[fitness.argmax()]], engine.max_leaves, Task.POLISH)[0]

    def _offer(self, parents: NDArray[np.intp], task: Task, **fields: Any) -> None:
        """Make a tree for each of the first rungs, and keep the better."""
        n = len(parents)
        if not n:
            return
        children = self._run(parents, self.sizes[:n], task, **fields)
        if len(self.rungs):
            new, old = self._fitness(np.append(children, self.rungs[:n])).reshape(2, n)
            children = np.append(np.where(new > old, children, self.rungs[:n]), self.rungs[n:])
        self.rungs = children

    def _run(
        self, parents: NDArray[np.intp], max_leaves: Any, task: Task, **fields: Any
    ) -> NDArray[np.intp]:
        children = free_slots(self.trees, len(parents), self.sources, self.rungs, parents)
        jobs = new_jobs(children, max_leaves, self.rng, task=task, parent=parents, **fields)
        self.engine.kernels.run(jobs, self.trees)
        self.spent += jobs["spent"].sum()
        return children

    def _fitness(self, slots: NDArray[np.intp]) -> NDArray[np.float64]:
        factors = np.tile(self.engine.criterion.factor, (len(self.trees), 1))
        return self.engine.fitness(self.trees, slots, factors)
