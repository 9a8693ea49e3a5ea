"""The backend's speed on one thread, against scikit-learn's ``tree_.apply`` on one tree.

python -m asv_bench.studies.backend
"""

import argparse
from collections.abc import Callable
from functools import partial
from time import process_time

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from gatree.backend import Dataset
from gatree.runtime import instruction_set

from .datasets import print_table

N_FEATURES = 10
#: Rows, depth and trees.
CASES = [
    (1_000, 3, 1000),
    (4_000, 3, 1000),
    (16_000, 3, 1000),
    (16_000, 3, 100),
    (16_000, 3, 1),
    (1_000_000, 3, 100),
    (16_000, 2, 1000),
    (16_000, 5, 1000),
    (16_000, 8, 100),
]


def seconds(call: Callable[[], object]) -> float:
    """Return the least processor time that a call took in a third of a second of tries."""
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.3:
        start = process_time()
        call()
        times.append(process_time() - start)
    return min(times)


def measure(n_rows: int, depth: int, n_trees: int) -> list[str]:
    """Time random trees on normal features, and CART's full tree of the same depth."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, N_FEATURES)).astype(np.float32)
    y = X.sum(axis=1) + rng.normal(size=n_rows) > 0
    cart = DecisionTreeClassifier(max_depth=depth, random_state=0).fit(X[:16_000], y[:16_000])
    data, shape = Dataset(X, y, n_jobs=1), (n_trees, 2**depth - 1)
    trees = rng.integers(N_FEATURES, size=shape), rng.normal(0, 0.5, shape)
    theirs = n_rows / seconds(partial(cart.tree_.apply, X))
    # Given the same few rows again and again, a processor learns the outcome of every branch.
    pool = rng.normal(size=(max(1, 2**19 // n_rows), *X.shape)).astype(np.float32)
    fresh = len(pool) * n_rows / seconds(lambda: list(map(cart.tree_.apply, pool)))
    counts = n_trees * n_rows / seconds(partial(data.leaf_counts, *trees))
    routes = n_trees * n_rows / seconds(partial(data.route, *trees))
    speeds = [f"{speed / 1e6:,.0f}" for speed in (theirs, fresh, routes, counts)]
    ratios = f"{counts / theirs:.0f}, {counts / fresh:.0f}"
    return [f"{n_rows:,}", str(depth), str(n_trees), *speeds, ratios]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(f"Millions of tree·rows a second, with {instruction_set()}:\n")
    header = ["Rows", "Depth", "Trees", "`apply`, same rows", "`apply`, new rows"]
    header += ["`route`", "`leaf_counts`", "Ratios to `apply`"]
    print_table(header, [measure(*case) for case in CASES])


if __name__ == "__main__":
    main()
