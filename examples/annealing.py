"""Someone else's search on gatree's backend: many chains of simulated annealing, side by side."""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.tree import DecisionTreeClassifier

from gatree import GATreeClassifier
from gatree.backend import Dataset

DEPTH, N_CHAINS, N_STEPS = 3, 64, 1500

X, y = load_breast_cancer(return_X_y=True)
data, rng = Dataset(X, y), np.random.default_rng(0)


def errors(features, thresholds):
    return len(y) - data.leaf_counts(features, thresholds).max(axis=2).sum(axis=1)


def random_splits(shape):
    features = rng.integers(data.n_features, size=shape)
    return features, X[rng.integers(data.n_rows, size=shape), features]


features, thresholds = random_splits((N_CHAINS, 2**DEPTH - 1))
energy = errors(features, thresholds)
for temperature in np.geomspace(5, 0.1, N_STEPS):
    at = np.arange(N_CHAINS), rng.integers(2**DEPTH - 1, size=N_CHAINS)
    new_features, new_thresholds = features.copy(), thresholds.copy()
    new_features[at], new_thresholds[at] = random_splits(N_CHAINS)
    new_energy = errors(new_features, new_thresholds)
    moves = new_energy - energy < rng.exponential(temperature, N_CHAINS)
    features[moves], thresholds[moves] = new_features[moves], new_thresholds[moves]
    energy[moves] = new_energy[moves]

features, thresholds = data.polish(features, thresholds)
best = errors(features, thresholds).argmin()
model = GATreeClassifier.from_chromosome([features[best], thresholds[best]], X, y)
cart = DecisionTreeClassifier(max_depth=DEPTH, random_state=0).fit(X, y)
print(model.export("text"))
print(f"Training accuracy: {model.score(X, y):.3f}; CART's: {cart.score(X, y):.3f}")
