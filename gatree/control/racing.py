"""A population of controllers. Steps are dear, so trees that fall behind play no more episodes."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from math import ceil

import numpy as np
from numpy.typing import NDArray

from gatree.control.genome import Genome, leaf
from gatree.control.variation import Variation
from gatree.control.worlds import World
from gatree.search.selection import tournament
from gatree.tree import LEAF

N_RANDOM, N_MEMBERS, N_OFFSPRING = 48, 8, 32
#: A generation's episodes grow in number, as the trees come closer and luck would decide more.
FIRST_EPISODES, LAST_EPISODES = 6, 30
#: The share of the trees that go on, each time that a race doubles its episodes.
SURVIVAL = 0.4
#: The most observations that a tree remembers.
MEMORY = 1024


@dataclass(eq=False)
class Contestant:
    """A tree, the latest observations that it met, and its return in each episode by seed."""

    genes: Genome
    seen: NDArray[np.float64]
    returns: dict[int, float] = field(default_factory=dict)

    def mean(self, episodes: list[int]) -> float:
        """Return its mean return in some episodes."""
        return sum(self.returns[seed] for seed in episodes) / len(episodes)


class Controllers:
    """Trees, best first, that all meet the same episodes. Each generation brings one new one."""

    def __init__(self, world: World, height: int, budget: float, rng: np.random.Generator) -> None:
        self.world, self.budget, self.rng = world, budget, rng
        self.variation = Variation(len(world.actions), rng)
        self.episodes = self._fresh(FIRST_EPISODES)
        self.members: list[Contestant] = []
        # Constant actions show the inputs' ranges, which an observation space seldom does.
        probes = [leaf(action) for action in rng.permutation(len(world.actions))[:N_MEMBERS]]
        seen = rng.permutation(np.concatenate(world.play(probes, self._fresh(len(probes)))[1]))
        trees = [self.variation.random_tree(seen[:MEMORY], height) for _ in range(N_RANDOM)]
        self.replace(self._race([Contestant(genes, seen[:0]) for genes in trees], self.episodes))

    @property
    def progress(self) -> float:
        """The share of the steps that are spent."""
        return self.world.spent / self.budget

    def select(self) -> list[tuple[Contestant, Contestant]]:
        """Return the winners of tournaments, each with a random mate."""
        parents = tournament(len(self.members), N_OFFSPRING, self.rng)
        mates = self.rng.integers(len(self.members), size=N_OFFSPRING)
        return [(self.members[i], self.members[j]) for i, j in zip(parents, mates, strict=True)]

    def vary(self, pairs: list[tuple[Contestant, Contestant]]) -> list[Contestant]:
        """Return the offspring that last through all of this generation's episodes."""
        n_episodes = FIRST_EPISODES + int((LAST_EPISODES - FIRST_EPISODES) * self.progress)
        self.episodes = (self._fresh(1) + self.episodes)[:n_episodes]
        self._play(self.members, self.episodes)
        offspring = [
            Contestant(self.variation.offspring(tree.genes, mate.genes, tree.seen), tree.seen[:0])
            for tree, mate in pairs
        ]
        return self._race(offspring, self.episodes)

    def replace(self, offspring: list[Contestant]) -> None:
        """Keep the best trees that differ, both in their returns and in more than thresholds."""
        trees = _ranked(self.members + offspring, self.episodes)
        # Equal returns in every episode, as at a cap, show neither that two trees are alike nor
        # that they are as good. The longer record is then the better evidence.
        records = {tree: tuple(tree.returns[seed] for seed in self.episodes) for tree in trees}
        is_flat = {tree: len(set(record)) == 1 for tree, record in records.items()}
        trees.sort(key=lambda tree: (-tree.mean(self.episodes), -len(tree.returns) * is_flat[tree]))
        trees = _distinct(trees, lambda tree: tree if is_flat[tree] else records[tree])
        trees = _distinct(trees, lambda tree: tuple(tree.genes[["feature", "action"]].tolist()))
        self.members = trees[:N_MEMBERS]
        self.fitness = np.array([tree.mean(self.episodes) for tree in self.members])

    def winner(self) -> tuple[Genome, float]:
        """Return the member that does best in fresh episodes, and its mean return there."""
        episodes = self._fresh(48)
        best = _ranked(self._race(self.members, episodes, n_first=12), episodes)[0]
        return best.genes, best.mean(episodes)

    def _race(
        self, trees: list[Contestant], episodes: list[int], n_first: int = 1
    ) -> list[Contestant]:
        """Play the first episodes, and with the leaders twice as many, until none are left."""
        self._play(trees, episodes[:n_first])
        if n_first >= len(episodes):
            return trees
        leaders = _ranked(trees, episodes[:n_first])[: max(2, ceil(SURVIVAL * len(trees)))]
        return self._race(leaders, episodes, 2 * n_first)

    def _play(self, trees: list[Contestant], episodes: list[int]) -> None:
        due = [(tree, seed) for tree in trees for seed in episodes if seed not in tree.returns]
        if not due:
            return
        returns, seen = self.world.play([tree.genes for tree, _ in due], [seed for _, seed in due])
        for (tree, seed), total, observations in zip(due, returns.tolist(), seen, strict=True):
            tree.returns[seed] = total
            tree.seen = np.concatenate([observations, tree.seen])[:MEMORY]

    def _fresh(self, n_episodes: int) -> list[int]:
        return self.rng.integers(2**31, size=n_episodes).tolist()


def _ranked(trees: list[Contestant], episodes: list[int]) -> list[Contestant]:
    """Of equal trees the smaller comes first, and then the earlier."""
    return sorted(trees, key=lambda t: (-t.mean(episodes), (t.genes["feature"] != LEAF).sum()))


def _distinct(trees: list[Contestant], key: Callable[[Contestant], Hashable]) -> list[Contestant]:
    firsts: dict[Hashable, Contestant] = {}
    for tree in trees:
        firsts.setdefault(key(tree), tree)
    return list(firsts.values())
