"""The rival of the studies: scikit-learn's CART on one-hot data, tuned by an inner search."""

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

LEAF_SIZES = {"accuracy": (20, 5, 1), "r2": (20, 5, 1), "log_loss": (100, 50, 20, 5)}


def one_hot(X: pd.DataFrame) -> ColumnTransformer:
    """Return an encoder of the text columns, in which levels of under 5 rows share a column."""
    text = X.select_dtypes(exclude="number").columns.tolist()
    encoder = OneHotEncoder(
        handle_unknown="infrequent_if_exist", min_frequency=5, sparse_output=False
    )
    return ColumnTransformer([("text", encoder, text)], remainder="passthrough")


def new_cart(metric: str, **limits: int) -> DecisionTreeClassifier | DecisionTreeRegressor:
    """Return the CART that suits "accuracy", "log_loss" or "r2"."""
    if metric == "r2":
        return DecisionTreeRegressor(random_state=0, **limits)
    criterion = "gini" if metric == "accuracy" else "log_loss"
    return DecisionTreeClassifier(criterion=criterion, random_state=0, **limits)


def fit_tuned_cart(X: pd.DataFrame, y: np.ndarray, metric: str, depth: int) -> Pipeline:
    """Choose the leaf size and number of leaves by five inner folds; ties go to the simplest."""
    encoder = one_hot(X)
    cells, sizes = encoder.fit_transform(X).astype(np.float32), LEAF_SIZES[metric]
    losses = np.zeros((2**depth - 1, len(sizes)))
    for train, test in KFold(5, shuffle=True, random_state=0).split(cells):
        for i, size in enumerate(sizes):
            cart = new_cart(metric, max_depth=depth, max_leaf_nodes=2**depth, min_samples_leaf=size)
            cart.fit(cells[train], y[train])
            by_leaves = losses_by_leaves(cart, cells[test], y[test], metric)
            losses[:, i] += by_leaves.take(np.arange(1, 2**depth), mode="clip")
    splits, i = np.unravel_index(losses.argmin(), losses.shape)
    cart = new_cart(metric, max_depth=depth, max_leaf_nodes=splits + 2, min_samples_leaf=sizes[i])
    return make_pipeline(encoder, cart.fit(cells, y))


def losses_by_leaves(cart, cells: np.ndarray, y: np.ndarray, metric: str) -> np.ndarray:
    """Return the summed loss that ``max_leaf_nodes`` of 1, 2, ... would give, from one fit.

    With that limit, CART grows best first and numbers its nodes as it goes, so the tree of k
    leaves is the first 2k - 1 nodes.
    """
    rows, nodes = cart.decision_path(cells).nonzero()
    values = cart.tree_.value[:, 0]
    if metric == "r2":
        losses = (values[nodes, 0] - y[rows]) ** 2
    elif metric == "accuracy":
        losses = cart.classes_[values.argmax(axis=1)][nodes] != y[rows]
    else:
        losses = -np.log(values[nodes, y[rows]].clip(np.finfo(float).eps))
    at_node = np.bincount(nodes, losses, len(values))
    parents = np.argsort(cart.tree_.children_left)[cart.get_n_leaves() :]
    return np.append(at_node[0], at_node[1::2] + at_node[2::2] - at_node[parents]).cumsum()
