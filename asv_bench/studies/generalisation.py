"""The default trees against a tuned CART on unseen rows: the tables of docs/defaults.md.

python -m asv_bench.studies.generalisation DATA_FOLDER [--jobs 2] [--cache FOLDER] [--only TABLE]
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from joblib import Memory, Parallel, delayed

from .datasets import names, print_table
from .held_out import frontier_ratios, held_out
from .noisy_tables import SIGNALS

CLASSIFICATION = ("paper", "mixed", "optimal")
RISK = ("adult", "compas", "german_credit", "telco_churn", "htru", "wilt")
#: Too wide to draw small tables from in little time, or second versions of other sets.
NOT_SMALL = ("paper/avila", "paper/madelon", "paper/parkinson", "paper/segment", "optimal/skin")
TABLES = ("classification", "deeper", "regression", "risk", "small", "generated", "frontier")
LEAVES = "Leaves, CART / gatree"
COMPARISON = ("gatree", "Gain", LEAVES)
SUMMARY = ("CART", "gatree", "Mean gain", "Median", "Worst", "Wins / losses", LEAVES)


def half_of(sets: list[str]) -> dict[str, str]:
    """Deal the sets out in alphabetical order; two versions of one set stay together."""
    order = sorted({Path(name).name for name in sets})
    return {name: "AB"[order.index(Path(name).name) % 2] for name in sets}


class Study:
    """The tables, each of which a public method prints."""

    def __init__(self, folder: Path, jobs: int, cache: Path | None) -> None:
        self.folder, self.parallel = folder, Parallel(jobs)
        self.learners = {"cart": Memory(cache, verbose=0).cache(held_out), "gatree": held_out}
        self.sets = {"accuracy": names(folder, *CLASSIFICATION), "r2": names(folder, "regression")}
        self.half = half_of(self.sets["accuracy"]) | half_of(self.sets["r2"])

    def classification(self) -> None:
        """Accuracy in percent, at depth 4."""
        self._by_set("accuracy", 4)

    def deeper(self) -> None:
        """Accuracy in percent, at depth 6."""
        self._by_set("accuracy", 6)

    def regression(self) -> None:
        """R² times 100, at depth 4."""
        self._by_set("r2", 4)

    def risk(self) -> None:
        """Log loss and AUC with objective="log_loss", at depth 4."""
        sets = [name for name in self.sets["accuracy"] if Path(name).name in RISK]
        results = self._compare(sets, "log_loss", 4, "folds")
        measures = ("log loss", "AUC", "leaves")
        print_table(
            ["Set", *(f"{who} {what}" for what in measures for who in ("CART", "gatree"))],
            (
                [name, *(f"{x:.4f}" for x in row.T[:2].flat), *(f"{x:.1f}" for x in row[:, 2])]
                for name, row in zip([*sets, "Mean"], [*results, results.mean(0)], strict=True)
            ),
        )

    def small(self) -> None:
        """Gains in accuracy and in R² times 100 from 300 training rows, at depth 4."""
        rows = []
        for metric, label in (("accuracy", "Classes"), ("r2", "Regression")):
            for form, words in (("small", "as they are"), ("spoilt", "spoilt")):
                sets = [name for name in self.sets[metric] if name not in NOT_SMALL]
                results = self._compare(sets, metric, 4, form)
                for half in "AB":
                    chosen = [self.half[name] == half for name in sets]
                    rows.append([f"{label}, half {half}, {words}", *_summary(results[chosen])])
        print_table(["Tables", *SUMMARY], rows)

    def generated(self) -> None:
        """Accuracy and R² times 100 on generated tables of 300 training rows, at depth 4."""
        both = [self._compare(SIGNALS, m, 4, "generated", 1) for m in ("accuracy", "r2")]
        print_table(
            ["Signal", "CART accuracy", *COMPARISON, "CART R²", *COMPARISON],
            ([name, *_cells(a), *_cells(b)] for name, a, b in zip(SIGNALS, *both, strict=True)),
        )

    def frontier(self) -> None:
        """The training loss of frontier models, over that of CART with as many leaves."""
        rows = []
        for metric, label in (("accuracy", "Errors"), ("r2", "Squared error")):
            sets = self.sets[metric]
            each = self.parallel(delayed(frontier_ratios)(self.folder, name) for name in sets)
            ratios = np.concatenate(each).round(9)
            counts = [np.count_nonzero(np.sign(ratios - 1) == sign) for sign in (-1, 0, 1)]
            worse = [name for name, r in zip(sets, each, strict=True) if (r.round(9) > 1).any()]
            spread = f"{np.median(ratios):.3f}", f"{ratios.max():.3f}"
            rows.append([label, *counts, *spread, ", ".join(worse) or "none"])
        print_table(["Loss", "Lower", "Equal", "Higher", "Median", "Worst", "Higher on"], rows)

    def _by_set(self, metric: str, depth: int) -> None:
        sets = self.sets[metric]
        results = self._compare(sets, metric, depth, "folds")
        halves = np.array([self.half[name] for name in sets])
        groups = {"All": halves != "", "Half A": halves == "A", "Half B": halves == "B"}
        print_table(
            ["Sets", *SUMMARY],
            ([group, *_summary(results[chosen])] for group, chosen in groups.items()),
        )
        print_table(
            ["Set", "Half", "CART", *COMPARISON],
            ([n, self.half[n], *_cells(row)] for n, row in zip(sets, results, strict=True)),
        )

    def _compare(self, sets: Sequence[str], metric: str, depth: int, *draws) -> np.ndarray:
        """Return results by (set, learner, measure)."""
        results = self.parallel(
            delayed(run)(learner, depth, self.folder, name, metric, *draws)
            for name in sets
            for learner, run in self.learners.items()
        )
        return np.reshape(results, (len(sets), 2, -1))


def _cells(result: np.ndarray) -> list[str]:
    (cart, cart_leaves), (ours, leaves) = result
    return [
        f"{cart:.1f}",
        f"{ours:.1f}",
        f"{ours - cart:+.1f}",
        f"{cart_leaves:.1f} / {leaves:.1f}",
    ]


def _summary(results: np.ndarray) -> list[str]:
    gains = results[:, 1, 0] - results[:, 0, 0]
    cart, ours, _, leaves = _cells(results.mean(axis=0))
    spread = [f"{x:+.2f}" for x in (gains.mean(), np.median(gains), gains.min())]
    return [cart, ours, *spread, f"{sum(gains > 0)} / {sum(gains < 0)}", leaves]


def main() -> None:
    """Print each table under its heading in the docs."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--jobs", type=int, default=1, help="processes, each with one thread")
    parser.add_argument("--cache", type=Path, help="a folder that keeps CART's results")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=TABLES)
    arguments = parser.parse_args()
    study = Study(arguments.folder, arguments.jobs, arguments.cache)
    for name in arguments.only:
        table = getattr(study, name)
        print(f"### {name.capitalize()}\n\n{table.__doc__}\n")
        table()


if __name__ == "__main__":
    main()
