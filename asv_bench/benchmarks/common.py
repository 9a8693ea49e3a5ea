"""Generated data, and what is measured of every fit."""

from abc import ABC, abstractmethod

import numpy as np
import pandas as pd
import polars as pl
from scipy.sparse import csr_array

ROWS = {"small": 300, "large": 50_000}
SIZES = list(ROWS)
THREADS = [1, 2]
FORMS = ["float64", "float32", "sparse", "pandas", "polars"]


def numbers(n_rows, n_columns=20, seed=0):
    """Return normal columns, and a noisy target that no small tree fits exactly."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_columns))
    signal = X[:, 0] * X[:, 1] + np.abs(X[:, 2]) + 0.5 * X[:, 3:6].sum(axis=1)
    return X, signal + rng.normal(0, 0.3, n_rows)


def classes(n_rows, n_columns=20, n_classes=2, seed=0):
    """Return `numbers` with the target cut into classes, the same for every seed."""
    X, target = numbers(n_rows, n_columns, seed)
    return X, np.linspace(-2, 4, n_classes + 1)[1:-1].searchsorted(target)


def mixed(n_rows, seed=0):
    """Return named columns with text, dates and holes, and two classes."""
    X, y = classes(n_rows, 10, seed=seed)
    X[np.random.default_rng(seed).random(X.shape) < 0.05] = np.nan
    columns = {f"number {j}": X[:, j] for j in range(4, 10)}
    for j, steps in enumerate([2, 8, 300]):
        columns[f"text {j}"] = [None if np.isnan(x) else f"v{x * steps:.0f}" for x in X[:, j]]
    columns["date"] = np.datetime64("2020-01-01") + (300 * X[:, 3]).astype("timedelta64[D]")
    return columns, y


def table(form, n_rows, seed):
    """Return X and y, the frames with text, dates and holes."""
    if form in ("pandas", "polars"):
        columns, y = mixed(n_rows, seed)
        return (pd if form == "pandas" else pl).DataFrame(columns), y
    X, y = classes(n_rows, 10, seed=seed)
    if form == "sparse":
        return csr_array(np.where(np.abs(X) > 1, X, 0)), y
    return X.astype(form), y


class Fit(ABC):
    """Time, memory and errors, so that a faster but worse search shows.

    asv reads a rise as a regression, so errors are tracked and not scores.
    """

    @abstractmethod
    def setup(self, *params):
        """Set ``model``, the arguments ``training`` of its fit, and ``held_out``."""

    def error(self, X, y, weight=None):
        return 1 - self.model.score(X, y, sample_weight=weight)

    def time_fit(self, *params):
        self.model.fit(*self.training)

    def peakmem_fit(self, *params):
        self.model.fit(*self.training)

    def track_training_error(self, *params):
        self.model.fit(*self.training)
        return self.error(*self.training)

    def track_held_out_error(self, *params):
        self.model.fit(*self.training)
        return self.error(*self.held_out)

    track_training_error.unit = track_held_out_error.unit = "error"
