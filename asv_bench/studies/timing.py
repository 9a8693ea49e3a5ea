"""What the speed studies share: the clock, the plain fit, and generated tables."""

import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

from gatree import GATreeClassifier


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """Return the least wall time of some calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def plain(depth: int, seed: int = 0, **options: Any) -> GATreeClassifier:
    """Return a classifier that minimises training errors, as the peers do, on one thread."""
    settings = {"split_cost": 0, "min_samples_leaf": 1, "n_jobs": 1, "random_state": seed}
    return GATreeClassifier(depth, **settings | options)


def cart(depth: int) -> DecisionTreeClassifier:
    """Return scikit-learn's tree."""
    return DecisionTreeClassifier(max_depth=depth, random_state=0)


def errors_and_seconds(model: Any, X: Any, y: Any, repeats: int = 1) -> tuple[int, float]:
    """Fit a model, and return its training errors and the time that the fit took."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Fitting exceeds time limit")
        took = seconds(lambda: model.fit(X, y), repeats)
    return int(np.count_nonzero(model.predict(X) != y)), took


def generate(
    n_rows: int, n_columns: int, n_classes: int = 2, seed: int = 0
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.intp]]:
    """Return normal features, a noisy score of the first four, and classes cut from the score."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_columns))
    score = X[:, 0] * X[:, 1] + np.abs(X[:, 2]) + 0.5 * X[:, 3]
    score += 0.5 * rng.standard_normal(n_rows)
    cuts = np.quantile(score[:100_000], np.arange(1, n_classes) / n_classes)
    return X, score, cuts.searchsorted(score)
