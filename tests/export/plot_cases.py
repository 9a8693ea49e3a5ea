"""Trees that are hard to draw. `python tests/export/plot_cases.py FOLDER` saves their pictures."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from random_models import random_model
from sklearn.datasets import load_diabetes, load_wine

from gatree import MultiwayTreeClassifier

RNG = np.random.default_rng(0)
N = 600


def wine(depth):
    data = load_wine(as_frame=True)
    return random_model(data.data, data.target_names[data.target], depth, seed=3)


def full_tree():
    X = pd.DataFrame(RNG.normal(size=(N, 3)), columns=["worst concave points", "age", "texture"])
    return random_model(X, np.where(X.sum(axis=1) > 0, "malignant", "benign"), 5)


def many_classes(n_classes):
    X = RNG.normal(size=(N, 2))
    return random_model(X, np.argsort(np.argsort(X.sum(axis=1))) * n_classes // N, 4)


def long_names():
    name = "How many times in the past twelve months did the applicant miss a payment on "
    X = pd.DataFrame({name * 2 + kind: RNG.normal(size=N) for kind in ("a card", "a loan")})
    X["W" * 90] = np.where(RNG.random(N) < 0.2, np.nan, RNG.normal(size=N))
    X["opened"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.integers(999, size=N), "D")
    labels = ["referred to a senior underwriter for a second opinion " * 2, "no"]
    return random_model(X, RNG.choice(labels, N), 3, seed=1)


def long_level_lists():
    towns = [f"Saint-Martin {i}" for i in range(60)]
    X = pd.DataFrame({"town": RNG.choice(towns, N), "grade": RNG.choice(list("ABCDEFGH"), N)})
    return random_model(X, RNG.random(N) < 0.4, 3)


def odd_text():
    X = pd.DataFrame({r"$\frac{a$ to $9": RNG.normal(size=N), "доход\nεισόδημα": RNG.random(N)})
    X["a >= b"] = RNG.choice(["$5 or $6", "x^2_", "שלום", ""], N)
    return random_model(X, RNG.choice(["$1-$2", "_hidden", "Ünï"], N), 3)


def regression(offset=0.0, scale=1.0, depth=3):
    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    return random_model(X[["bmi", "s5"]], offset + scale * y, depth, classify=False)


def multiway():
    X = pd.DataFrame({"outlook": RNG.choice(["sun", "cloud", "rain", "snow", None], N)})
    X["wind"] = RNG.gamma(2, 8, N)
    y = X["outlook"].isin(["sun", "cloud"]) & (X["wind"] < 20) | X["outlook"].eq("snow")
    return MultiwayTreeClassifier(max_bins=3).fit(X, np.where(y, "go out", "stay in"))


def policy():
    model = random_model(RNG.normal(size=(N, 4)), RNG.integers(3, size=N), 2)
    tree = model.tree_
    model.tree_ = replace(tree, n_rows=0 * tree.n_rows, weight=0 * tree.weight)
    return model


CASES = {
    "small": lambda: wine(2),
    "one leaf": lambda: wine(0),
    "32 leaves": full_tree,
    "12 classes": lambda: many_classes(12),
    "300 classes": lambda: many_classes(300),
    "long names": long_names,
    "long level lists": long_level_lists,
    "odd text": odd_text,
    "regression": regression,
    "regression far from 0": lambda: regression(1e9, 1e-3, 2),
    "tiny regression": lambda: regression(0, 1e-9, 2),
    "constant regression": lambda: regression(5, 0, 0),
    "multiway": multiway,
    "policy": policy,
}

if __name__ == "__main__":
    for name, case in CASES.items():
        case().plot().figure.savefig(f"{sys.argv[1]}/{name}.png")
