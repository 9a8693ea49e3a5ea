"""What the study of generalisation measures on one data set."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold

from gatree import GATreeClassifier, GATreeRegressor

from .datasets import load
from .noisy_tables import N_TEST, N_TRAIN, generate, spoil
from .tuned_cart import fit_tuned_cart, losses_by_leaves, new_cart, one_hot

N_DRAWS = 10


def read(folder: Path, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """Return a set's features, and its target or class codes."""
    X, y = load(folder, name)
    return X, y.to_numpy() if name.startswith("regression") else pd.factorize(y, sort=True)[0]


def trials(folder: Path, name: str, metric: str, form: str, seed: int = 0) -> Iterator[tuple]:
    """Yield training and test rows: five "folds", or "small", "spoilt" or "generated" draws."""
    if form != "generated":
        X, y = read(folder, name)
    if form == "folds":
        folds = (KFold if metric == "r2" else StratifiedKFold)(5, shuffle=True, random_state=seed)
        for train, test in folds.split(X, y):
            yield X.iloc[train], y[train], X.iloc[test], y[test]
        return
    for draw in range(seed * N_DRAWS, (seed + 1) * N_DRAWS):
        if form == "generated":
            X, y = generate(name, draw, classify=metric != "r2")
        rows = np.random.default_rng(draw).permutation(len(y))[: N_TRAIN + N_TEST]
        some, target = X.iloc[rows], y[rows]
        if form == "spoilt":
            some, target = spoil(some, target, draw + 1)
        n = min(N_TRAIN, len(rows) * 2 // 3)
        yield some[:n], target[:n], some[n:], target[n:]


def new_gatree(metric: str, **parameters) -> GATreeClassifier | GATreeRegressor:
    """Return the estimator for a metric, with its defaults."""
    if metric == "r2":
        return GATreeRegressor(n_jobs=1, random_state=0, **parameters)
    return GATreeClassifier(objective=metric, n_jobs=1, random_state=0, **parameters)


def scores(model, X: pd.DataFrame, y: np.ndarray, metric: str) -> list[float]:
    """Return the accuracy or R² in points, or else the log loss and the AUC."""
    if metric != "log_loss":
        return [100 * model.score(X, y)]
    risk = model.predict_proba(X)[:, 1]
    return [log_loss(y, risk), roc_auc_score(y, risk)]


def held_out(learner: str, depth: int, folder: Path, name: str, metric: str, *draws) -> np.ndarray:
    """Return the mean scores of "cart" or "gatree" on a set's trials, and its mean leaves."""
    warnings.filterwarnings("ignore", "The tree is a single leaf")
    results = []
    for X, y, X_test, y_test in trials(folder, name, metric, *draws):
        if learner == "cart":
            model = fit_tuned_cart(X, y, metric, depth)
            tree = model[-1]
        else:
            model = tree = new_gatree(metric, max_depth=depth).fit(X, y)
        results.append([*scores(model, X_test, y_test, metric), tree.get_n_leaves()])
    return np.mean(results, axis=0)


def frontier_ratios(folder: Path, name: str) -> np.ndarray:
    """Return the training loss of each frontier model over that of CART with as many leaves."""
    X, y = read(folder, name)
    metric = "r2" if name.startswith("regression") else "accuracy"
    plain = {"smoothing": 0} if metric == "r2" else {}
    model = new_gatree(metric, max_depth=4, **plain).fit(X, y)
    cells = one_hot(X).fit_transform(X)
    cart = new_cart(metric, max_depth=4, max_leaf_nodes=16)
    cart.set_params(min_samples_leaf=model.min_samples_leaf_).fit(cells, y)
    sizes = [size for size in model.frontier_ if size > 1]
    errors = np.array([model.frontier_[size].predict(X) - y for size in sizes])
    ours = (errors**2 if metric == "r2" else errors != 0).sum(axis=1)
    carts = losses_by_leaves(cart, cells, y, metric).take(np.subtract(sizes, 1), mode="clip")
    return np.divide(ours, carts, out=np.ones(len(sizes)), where=ours != carts)
