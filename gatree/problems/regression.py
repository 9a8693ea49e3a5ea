"""A numeric target: its smoothing, its noise, and the values of leaves."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gatree.problems import defaults
from gatree.problems.base import Problem, Setting
from gatree.problems.pilot import Pilot
from gatree.problems.smoothing import forest_predictions
from gatree.search.criterion import squared_criterion
from gatree.search.frontier import Frontier
from gatree.tree import Tree

#: A pilot this deep does not take fine structure for noise.
NOISE_HEIGHT = 8
#: The steps in a standard deviation of the target, as the search sees it.
GRID = 2.0**30


class Regression(Problem):
    """A regressor's problem. It works on ``(y - centre) / scale``, which has the variance 1."""

    def __init__(
        self,
        setting: Setting,
        min_leaf: int,
        split_cost: float | None,
        smoothing: float | None,
        rng: np.random.Generator,
    ) -> None:
        """``split_cost`` and ``smoothing`` are None for "auto"."""
        self.setting, n_rows = setting, setting.data.n_rows
        self.weight = None if setting.weight is None else setting.weight / setting.weight.max()
        self.observed, self.centre, self.scale = _standardised(setting.training.y, self.weight)
        self._quarter_range = setting.training.y.min() / 4, setting.training.y.max() / 4
        # On a grid, so that rounding in other units of y cannot send the search another way.
        self.target = np.rint(self.observed * GRID) / GRID
        criterion = squared_criterion(self.target, self.weight)
        self.engine = setting.engine(criterion.limited(min_leaf, 0, 0))
        noise = self._noise(rng) if split_cost is None or smoothing != 0 else 0.0
        if smoothing is None:
            smoothing = defaults.smoothing_share(n_rows, noise)
        self.smoothing = smoothing
        if smoothing:
            fitted = forest_predictions(self.engine, self.target, self.weight, noise, rng)
            change = fitted - self.target
            # Keep the mean, which the forest's random halves would move.
            change -= np.average(change, weights=self.weight)
            self.target += self.smoothing * change
            criterion = squared_criterion(self.target, self.weight)
        if split_cost is None:
            nats = defaults.nats_of_split(n_rows, setting.data.n_columns)
            cost = defaults.regression_cost(n_rows, nats, noise, self.smoothing)
        else:
            cost = split_cost / self.scale / self.scale
        self.split_cost = cost * self.scale * self.scale if split_cost is None else split_cost
        share = cost / n_rows / (_variance(self.target, self.weight) or 1.0)
        self.engine = setting.engine(
            criterion.limited(min_leaf, share, defaults.SUBSET_SHARE[criterion.kind] * share)
        )

    def _noise(self, rng: np.random.Generator) -> float:
        """Return the share of the variance that no split explains."""
        engine, y = self.engine, self.observed
        height = max(NOISE_HEIGHT, engine.height)
        # Steps with no noise need leaves of one row, and these would explain real outliers away.
        if len(np.unique(y[:4096])) <= min(engine.max_leaves, len(y) // 2):
            pilot = Pilot(engine, height, 1, 1.0, rng)
            pilot.restart()
            if pilot.least_noise() < 1e-6:
                return 0.0
        return Pilot(engine, height, defaults.plain_min_leaf(len(y)), 1.0, rng).least_noise()

    def build(self, frontier: Frontier) -> list[tuple[Tree, float]]:
        weight = np.ones(len(self.target)) if self.weight is None else self.weight

        def sums_of(values: NDArray[np.float64]) -> NDArray[np.float64]:
            trees, slots = frontier.trees, frontier.slots
            return self.engine.sum_leaves(trees, slots, self.weight, weight * values)

        observed = sums_of(self.observed)
        fitted = sums_of(self.target) if self.smoothing else observed
        sums = np.dstack([observed, fitted[..., 1], sums_of(self.observed**2)[..., 1]])
        unit = 1.0 if self.setting.weight is None else self.setting.weight.max()
        models = []
        for layout, leaves in zip(self._layouts(frontier), sums, strict=True):
            totals = layout.from_leaves(leaves)
            mean, value, square = (totals[:, 1:] / totals[:, :1].clip(1e-300)).T
            variance = (square - mean**2).clip(0)
            tree = Tree(
                layout.splits,
                layout.subsets,
                layout.n_rows,
                totals[:, 0] * unit,
                self._in_units(value),
                self._in_units(mean),
                np.zeros(len(totals), np.int32),
                variance,
                gaps=layout.gaps,
            )
            errors = (totals[:, 0] * (variance + (value - mean) ** 2))[tree.is_leaf]
            squared_unit = min(self.scale * self.scale, 1e300 / max(1.0, variance.max()))
            tree = replace(tree, impurity=variance * squared_unit)
            models.append((tree, float(errors.sum() / totals[0, 0]) * squared_unit))
        return models

    def _in_units(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        quarters = (self.centre / 4 + self.scale / 4 * values).clip(*self._quarter_range)
        return 4 * quarters[:, None]


def _variance(values: NDArray[np.float64], weight: NDArray[np.float64] | None) -> float:
    return float(np.average((values - np.average(values, weights=weight)) ** 2, weights=weight))


def _standardised(
    y: NDArray[np.float64], weight: NDArray[np.float64] | None
) -> tuple[NDArray[np.float64], float, float]:
    """Centre on the median, which one far target does not move. No step overflows."""
    centre = float(np.median(y / 4))
    values = y / 4 - centre
    largest = float(np.abs(values).max()) or 1.0
    values /= largest
    deviation = float(np.sqrt(_variance(values, weight))) or 1.0
    return values / deviation, 4 * centre, 4 * deviation * largest
