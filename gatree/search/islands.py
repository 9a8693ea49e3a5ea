"""Populations that evolve apart, and now and then pass their best trees round a ring."""

from collections.abc import Callable
from copy import copy, deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from gatree.search.engine import Engine, free_slots, new_trees
from gatree.search.loop import History, Monitor, Population, evolve, side_by_side
from gatree.search.spreading import spreading
from gatree.tree import LEAF

N_EPOCHS = 4


class Inhabitants(Population, Protocol):
    """A population whose ``members``, best first, are some of the rows of ``trees``."""

    engine: Engine
    trees: NDArray[np.void]
    members: NDArray[np.intp]
    factors: NDArray[np.float64] | None


def evolve_islands(
    engine: Engine,
    found: Callable[..., Any],
    n_islands: int,
    seed: np.random.SeedSequence,
    monitor: Monitor,
) -> tuple[Any, History]:
    """Return one population with the best trees of all islands, and their joint history.

    ``found(engine, rng=...)`` makes an island's `Inhabitants`.
    """
    if n_islands == 1:
        population = found(engine, rng=np.random.default_rng(seed))
        return population, evolve(population, monitor)
    islands = [Island(partial(found, rng=np.random.default_rng(s))) for s in seed.spawn(n_islands)]
    with spreading(engine, n_islands) as run:
        for epoch in range(N_EPOCHS):
            parts = [partial(island.advance, (epoch + 1) / N_EPOCHS) for island in islands]
            advanced = run(parts, monitor.part(epoch, N_EPOCHS))
            islands = advanced + [i for i in islands[len(advanced) :] if i.history is not None]
            if epoch == N_EPOCHS - 1 or monitor.stop.poll():
                break
            migrants = [island.best(engine) for island in islands]
            for index, island in enumerate(islands):
                island.admit(engine, migrants[index - 1])
    islands[0].people.engine = engine
    for island in islands[1:]:
        islands[0].admit(engine, island.best(engine))
    return islands[0].people, side_by_side([island.history for island in islands], len(islands))


@dataclass(frozen=True, eq=False)
class Migrant:
    """A copy of one tree, with its fitness and its own class weights."""

    trees: NDArray[np.void]
    fitness: NDArray[np.float64]
    factor: NDArray[np.float64] | None


class Island:
    """A population and its history. It travels without its engine and its dead nodes."""

    people: Inhabitants

    def __init__(self, found: Callable[[Engine], Inhabitants]) -> None:
        self.found = found
        self.history: Any = None

    def advance(self, until: float, engine: Engine, monitor: Monitor) -> Self:
        """Evolve until this share of the budget is spent."""
        if self.history is None:
            self.people = self.found(engine)
        self.people.engine = engine

        def report(done: float, best: float) -> None:
            monitor.report(min(1.0, 1 + (done - until) * N_EPOCHS), best)

        history = evolve(self.people, Monitor(monitor.stop, report), until)
        self.history = history if self.history is None else np.vstack([self.history, history[1:]])
        return self

    def best(self, engine: Engine) -> Migrant:
        """Return the fittest tree."""
        people, trees = self.people, new_trees(1, engine.height)
        engine.kernels.copy(people.trees, people.members[0], trees, 0)
        factor = None if people.factors is None else people.factors[people.members[0]].copy()
        return Migrant(trees, people.fitness[:1], factor)

    def admit(self, engine: Engine, migrant: Migrant) -> None:
        """Let a tree compete for a place, as an offspring would."""
        people = self.people
        slots = free_slots(people.trees, 1, people.members)
        engine.kernels.copy(migrant.trees, 0, people.trees, slots[0])
        if people.factors is not None:
            people.factors[slots] = migrant.factor
        people.engine = engine
        people.replace((slots, migrant.fitness))

    def __getstate__(self) -> dict[str, Any]:
        if self.history is None:
            return vars(self)
        people = copy(self.people)
        trees, live = people.trees, _live_nodes(people.trees, people.members)
        vars(people).update(engine=None, trees=None)
        return vars(self) | {"people": people, "packed": (trees.shape, live, trees[live])}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(deepcopy(state))  # Arrays may arrive read-only.
        if "packed" in state:
            (n_trees, length), live, nodes = vars(self).pop("packed")
            self.people.trees = new_trees(n_trees, length.bit_length() - 1)
            self.people.trees[live] = nodes


def _live_nodes(trees: NDArray[np.void], rows: NDArray[np.intp]) -> tuple[NDArray[np.intp], ...]:
    """Return the index of the nodes that can be reached in some of the trees."""
    levels = [np.array([rows, np.zeros_like(rows)])]
    for height in range(trees.shape[1].bit_length() - 1, 0, -1):
        splits = levels[-1][:, trees["question"]["feature"][*levels[-1]] != LEAF]
        levels.append(np.hstack([splits + [[0], [1]], splits + [[0], [1 << height]]]))
    return tuple(np.hstack(levels))
