"""The studies of Ersoy, Albey and Kayış and of Delisle, rerun: the tables of docs/methods.md.

python -m asv_bench.studies.papers DATA_FOLDER [--reference ersoy2020.csv] [--jobs 2]
"""

import argparse
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from gatree import GATreeClassifier
from gatree.search import EvolutionaryProgramming, Genetic

from .datasets import load, print_table

LEARNERS = {"cart": "CART", "v1": "MIX_V1", "v2": "MIX_V2", "default": "Default"}
SEARCHES = {"v1": Genetic(30, 0, 0), "v2": Genetic()}
PLAIN = {"split_cost": 0, "min_samples_leaf": 1}


def ersoy_cell(folder: Path, name: str, depth: int) -> dict[str, float]:
    """Return each learner's mean accuracy, in-sample improvement and seconds over five folds."""
    X, y = load(folder, f"paper/{name}")
    # As in the paper, every feature is a number: the text of chess becomes codes.
    text = X.select_dtypes(exclude="number")
    X = X.assign(**{j: pd.factorize(text[j], sort=True)[0] for j in text}).to_numpy(float)
    y, folds = pd.factorize(y, sort=True)[0], []
    for seed, (train, test) in enumerate(_folds(5).split(X, y)):
        fold, rows = {}, (X[train], y[train])
        for key in LEARNERS:
            if key == "cart":
                model = DecisionTreeClassifier(
                    max_depth=depth, min_samples_leaf=0.05, random_state=seed
                )
            else:
                search = {"search": SEARCHES[key], **PLAIN} if key in SEARCHES else {}
                model = GATreeClassifier(depth, n_jobs=1, random_state=seed, **search)
            start = process_time()
            model.fit(*rows)
            fold[f"{key}_seconds"] = process_time() - start
            fold[f"{key}_accuracy"] = 100 * model.score(X[test], y[test])
            if key != "cart":
                best = model.history_["best"]
                fold[f"{key}_improvement"] = 100 * (best[-1] - best[0])
        folds.append(fold)
    return pd.DataFrame(folds).mean().to_dict()


def ersoy(folder: Path, reference: Path, parallel: Parallel) -> None:
    """Print the paper's 24 cells, each with the paper's figure in brackets."""
    paper = pd.read_csv(reference, index_col=["set", "depth"])
    here = pd.DataFrame(
        parallel(delayed(ersoy_cell)(folder, *cell) for cell in paper.index), paper.index
    )
    for measure, title, last, form in (
        ("accuracy", "Accuracy on unseen rows, in percent", "mean", ".1f"),
        ("improvement", "In-sample improvement, in points", "mean", ".1f"),
        ("seconds", "Seconds for one fit", "sum", ".3f"),
    ):
        keys = [key for key in LEARNERS if f"{key}_{measure}" in here]
        rows = [(f"{n}, {d}", here.loc[n, d], paper.loc[n, d]) for n, d in paper.index]
        rows.append((f"**{last.capitalize()}**", here.agg(last), paper.agg(last)))
        print(f"### {title}\n")
        print_table(
            ["Set, depth", *map(LEARNERS.get, keys)],
            (
                [label, *(_beside(ours, theirs, f"{key}_{measure}", form) for key in keys)]
                for label, ours, theirs in rows
            ),
        )


def delisle_runs(X: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Return (training errors, training accuracy, test accuracy, leaves) of CART, then ten runs."""
    limits = {"max_depth": 5, "max_leaf_nodes": 6, "min_samples_leaf": 30}
    search = {"search": EvolutionaryProgramming(), "n_jobs": 1}
    models = [DecisionTreeClassifier(random_state=0, **limits)]
    models += [GATreeClassifier(random_state=run, **search, **limits) for run in range(10)]
    results = []
    for model in models:
        right = model.fit(X[train], y[train]).predict(X) == y
        accuracies = 100 * right[train].mean(), 100 * right[test].mean()
        results.append([(~right[train]).sum(), *accuracies, model.get_n_leaves()])
    return np.array(results)


def delisle(folder: Path, parallel: Parallel) -> None:
    """Print ten folds of ten runs, and ten runs on all rows, beside CART with the same limits."""
    X, y = (part.to_numpy() for part in load(folder, "mixed/qsar_biodeg"))
    parts = [*_folds(10).split(X, y), (np.arange(len(y)),) * 2]
    results = np.array(parallel(delayed(delisle_runs)(X, y, *part) for part in parts))
    best = results[np.arange(len(parts)), 1 + results[:, 1:, 0].argmin(axis=1)]
    learners = {
        "CART": results[:, 0],
        "Evolved, mean of ten runs": results[:, 1:].mean(axis=1),
        "Evolved, best of ten in training": best,
    }
    print("### Delisle's protocol on qsar_biodeg\n")
    print_table(
        ["Learner", "Training accuracy", "Test accuracy", "Leaves", "Errors, fitted to all rows"],
        (
            [name, *(f"{x:.1f}" for x in rows[:-1, 1:].mean(axis=0)), f"{rows[-1, 0]:g}"]
            for name, rows in learners.items()
        ),
    )


def _folds(n_folds: int) -> StratifiedKFold:
    return StratifiedKFold(n_folds, shuffle=True, random_state=0)


def _beside(ours: pd.Series, theirs: pd.Series, column: str, form: str) -> str:
    return f"{ours[column]:{form}}" + (f" ({theirs[column]:{form}})" if column in theirs else "")


def main() -> None:
    """Print each table under its heading in the docs."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--reference", type=Path, help="the paper's figures; FOLDER/../reference/ersoy2020.csv"
    )
    parser.add_argument("--jobs", type=int, default=1, help="processes, each with one thread")
    arguments = parser.parse_args()
    reference = arguments.reference or arguments.folder / "../reference/ersoy2020.csv"
    parallel = Parallel(arguments.jobs)
    ersoy(arguments.folder, reference, parallel)
    delisle(arguments.folder, parallel)


if __name__ == "__main__":
    main()
