"""Whole populations of a caller's trees."""

import numpy as np

from gatree.backend import Dataset

from .common import ROWS, SIZES, THREADS, classes


class Backend:
    param_names, params = ["size", "threads"], [SIZES, THREADS]

    def setup(self, size, threads):
        self.rows, rng = classes(ROWS[size]), np.random.default_rng(2)
        self.data = Dataset(*self.rows, n_jobs=threads)
        self.trees = rng.integers(20, size=(200, 15)), rng.normal(size=(200, 15))
        self.few = [array[:10] for array in self.trees]

    def time_dataset(self, size, threads):
        Dataset(*self.rows, n_jobs=threads)

    def time_leaf_counts(self, size, threads):
        self.data.leaf_counts(*self.trees)

    def time_route(self, size, threads):
        self.data.route(*self.trees)

    def peakmem_route(self, size, threads):
        self.data.route(*self.trees)

    def time_polish(self, size, threads):
        self.data.polish(*self.few)

    def track_polished_error(self, size, threads):
        counts = self.data.leaf_counts(*self.data.polish(*self.few))
        return 1 - counts.max(axis=2).sum() / counts.sum()

    track_polished_error.unit = "error"
