"""A search problem, and the kernels that work on populations of its trees."""

import mmap
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gatree import _core
from gatree.data.dataset import RankedRows
from gatree.search.criterion import Criterion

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
    """The kernels for trees of up to ``height`` levels and ``max_leaves`` leaves."""

    data: RankedRows
    criterion: Criterion
    height: int
    max_leaves: int
    n_threads: int
    stop: _core.Stop

    def __post_init__(self) -> None:
        self.kernels = _core.Kernels(
            self.data, self.criterion, self.height, self.n_threads, self.stop
        )
