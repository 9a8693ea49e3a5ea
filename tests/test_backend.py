"""To fuzz for ten minutes, set GATREE_FUZZ_SECONDS=600 and run pytest here with `-k fuzz`."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from gatree.backend import Dataset

ODD_VALUES = [np.nan, np.inf, -np.inf, 0.0, -0.0, 5e-324, 1.0, np.nextafter(1, 2), 1.7e308]


def walk(X, features, thresholds):
    """Each row's leaf in each tree, a level at a time."""
    nodes = np.zeros((len(features), len(X)), int)
    leaves = np.zeros_like(nodes)
    for height in range(features.shape[1].bit_length(), 0, -1):
        values = X[np.arange(len(X)), np.take_along_axis(features, nodes, 1)]
        right = ~(values < np.take_along_axis(thresholds, nodes, 1))
        nodes += np.where(right, 2 ** (height - 1), 1)
        leaves = 2 * leaves + right
    return leaves


def tally(X, y, features, thresholds):
    classes, codes = np.unique(y, return_inverse=True)
    counts = np.zeros((len(features), features.shape[1] + 1, len(classes)), int)
    np.add.at(counts, (np.arange(len(features))[:, None], walk(X, features, thresholds), codes), 1)
    return counts


def errors(X, y, *trees):
    return len(y) - tally(X, y, *trees).max(axis=2).sum(axis=1)


def case(n_rows, depth, n_classes=3, n_trees=6, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    y = (X[:, 0] * X[:, 1] > 0) + (X[:, 2] > 0.5) * rng.integers(n_classes - 1, size=n_rows)
    X[:, 2] = X[:, 2].round(1)
    X[::3, 3] = rng.choice(ODD_VALUES, len(X[::3]))
    features = rng.integers(4, size=(n_trees, 2**depth - 1))
    thresholds = X[rng.integers(n_rows, size=features.shape), features]
    thresholds = np.nextafter(thresholds, thresholds + rng.integers(-1, 2, features.shape))
    return X, y, features, np.where(np.isnan(thresholds), np.inf, thresholds)


@pytest.mark.parametrize(
    ("n_rows", "depth", "n_classes"),
    [(1, 1, 2), (64, 2, 2), (65, 3, 3), (5000, 5, 300), (300, 11, 2), (20, 16, 2), (140_000, 3, 3)],
)
def test_counts_and_routes_are_exact(instruction_set, n_rows, depth, n_classes):
    X, y, *trees = case(n_rows, depth, n_classes, n_trees=2 if depth > 8 else 6)
    data = Dataset(X, y, n_jobs=2)
    np.testing.assert_array_equal(data.leaf_counts(*trees), tally(X, y, *trees))
    np.testing.assert_array_equal(data.route(*trees), walk(X, *trees))


def test_many_trees_on_several_threads_are_counted_and_routed_in_order():
    X, y, *trees = case(9000, 3, n_trees=301)
    data = Dataset(X, y, n_jobs=3)
    np.testing.assert_array_equal(data.leaf_counts(*trees), tally(X, y, *trees))
    np.testing.assert_array_equal(data.route(*trees), walk(X, *trees))


@pytest.mark.parametrize(("n_rows", "depth"), [(1, 2), (400, 1), (400, 4), (100, 10), (120_000, 2)])
def test_polishing_never_adds_errors_and_leaves_its_input_alone(n_rows, depth):
    X, y, *trees = case(n_rows, depth)
    before = [array.copy() for array in trees]
    gains = errors(X, y, *trees) - errors(X, y, *Dataset(X, y).polish(*trees))
    assert gains.min() >= 0
    assert gains.max() > 0 or n_rows == 1
    np.testing.assert_array_equal(trees, before)


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_no_single_split_betters_a_polished_tree_under_its_labels(depth):
    X, y, *trees = case(50, depth, n_trees=8, seed=depth)
    splits = [(j, t) for j in range(4) for t in np.unique(np.fmin(X[:, j], np.inf))]
    codes = np.unique(y, return_inverse=True)[1]
    for tree in zip(*Dataset(X, y).polish(*trees), strict=True):
        counts = tally(X, y, *(array[None] for array in tree))[0]
        # An empty leaf has no label, so a row that is moved to it counts as an error.
        labels = np.where(counts.any(axis=1), counts.argmax(axis=1), -1)
        for node in range(2**depth - 1):
            features, thresholds = (np.tile(array, (len(splits), 1)) for array in tree)
            features[:, node], thresholds[:, node] = zip(*splits, strict=True)
            correct = (labels[walk(X, features, thresholds)] == codes).sum(axis=1)
            assert correct.max() <= counts.max(axis=1).sum()


def test_polishing_obeys_its_limits():
    X, y, *trees = case(400, 3)
    data = Dataset(X, y)
    sizes = tally(X, y, *data.polish(*trees, min_samples_leaf=60)).sum(axis=2)
    assert 60 <= sizes[sizes > 0].min() < 400
    assert (data.polish(*trees, split_cost=400)[1] == -np.inf).all()


def test_a_trees_polish_depends_on_no_other_tree_or_thread():
    X, y, features, thresholds = case(2000, 3, n_trees=12)
    data = Dataset(X, y, n_jobs=2)

    def alone(i):
        tree = features[i : i + 1], thresholds[i : i + 1]
        return *data.polish(*tree), data.leaf_counts(*tree), data.route(*tree)

    with ThreadPoolExecutor(4) as threads:
        results = map(np.concatenate, zip(*threads.map(alone, range(12)), strict=True))
    trees = features, thresholds
    expected = *data.polish(*trees), tally(X, y, *trees), walk(X, *trees)
    for result, right in zip(results, expected, strict=True):
        np.testing.assert_array_equal(result, right)


def test_later_changes_to_the_input_do_not_reach_it():
    X = np.array([[0.0], [1.0]])
    data = Dataset(X, ["b", "a"])
    X[:] = 5
    assert data.leaf_counts([[0]], [[0.5]]).tolist() == [[[0, 1], [1, 0]]]
    assert data.classes.tolist() == ["a", "b"]


def test_an_empty_population_gives_empty_results():
    data, none = Dataset([[0], [1]], [0, 1]), np.empty((0, 3))
    assert data.leaf_counts(none, none).shape == (0, 4, 2)
    assert data.route(none, none).shape == (0, 2)
    assert data.polish(none, none)[1].shape == (0, 3)


def test_booleans_count_as_numbers_and_text_is_refused():
    frame = pd.DataFrame({"flag": pd.array([True, False, None, True], "boolean")})
    assert Dataset(frame, [0, 1, 0, 1]).route([[0], [0]], [[1], [2]]).tolist() == [
        [1, 0, 1, 1],
        [0, 0, 1, 0],
    ]
    with pytest.raises(ValueError, match="'town' is categorical"):
        Dataset(frame.assign(town=list("abab")), [0, 1, 0, 1])


@pytest.mark.parametrize(
    ("features", "thresholds", "message"),
    [
        ([0], [0.5], "shape"),
        ([[0, 0]], [[0.5, 0.5]], "2\\*\\*depth - 1"),
        ([[0]], [[0.5], [0.5]], "thresholds has shape"),
        ([[-1]], [[0.5]], "holds -1"),
        ([[1]], [[0.5]], "holds 1"),
        ([[2**32]], [[0.5]], "not the zero-based index"),
        ([[0.5]], [[0.5]], "holds 0.5"),
        ([[0]], [[np.nan]], "NaN"),
        ([[0]], np.array([[1j]]), "complex"),
        ([["a"]], [[0.5]], "numbers"),
    ],
)
def test_bad_trees_are_refused_in_words(features, thresholds, message):
    data = Dataset([[0], [1]], [0, 1])
    for call in data.leaf_counts, data.route, data.polish:
        with pytest.raises(ValueError, match=message):
            call(features, thresholds)


@st.composite
def suspect_trees(draw):
    shape = draw(st.integers(0, 3)), draw(st.sampled_from([1, 3, 7, 15]))
    anything = arrays.arrays(
        arrays.scalar_dtypes(), st.just(shape) | arrays.array_shapes(min_dims=0, min_side=0)
    ) | st.recursive(st.none() | st.integers() | st.floats() | st.just("a"), st.lists, max_leaves=4)
    features = arrays.arrays(arrays.integer_dtypes(), shape, elements=st.integers(0, 3))
    thresholds = arrays.arrays(np.float64, shape, elements=st.floats(allow_nan=False))
    trees = [
        draw(good if draw(st.integers(0, 3)) < 3 else anything) for good in (features, thresholds)
    ]
    return [np.asfortranarray(a)[::-1] if getattr(a, "ndim", 0) else a for a in trees]


def test_fuzzed_trees_get_a_clear_error_or_the_right_answer():
    end, round_ = time.monotonic() + float(os.environ.get("GATREE_FUZZ_SECONDS", "0")), 0
    while not round_ or time.monotonic() < end:
        fuzz(round_ := round_ + 1)


def fuzz(round_):
    X, y, _, _ = case(1 + 131 * round_ % 5000, 1, seed=round_)
    data = Dataset(X, y)

    @seed(round_)
    @settings(max_examples=50, deadline=None, database=None)
    @given(suspect_trees())
    def check(trees):
        try:
            counts = data.leaf_counts(*trees)
        except ValueError as error:
            assert str(error).startswith(("features", "thresholds"))
            return
        plain = np.array(trees[0], float).astype(int), np.array(trees[1], float)
        np.testing.assert_array_equal(counts, tally(X, y, *plain))
        np.testing.assert_array_equal(data.route(*trees), walk(X, *plain))
        assert (errors(X, y, *data.polish(*trees)) <= errors(X, y, *plain)).all()

    check()


def test_using_it_loads_no_heavy_library():
    code = (
        "import sys; from gatree.backend import Dataset; Dataset([[0]], [0]).polish([[0]], [[0]]);"
        "print({'matplotlib', 'duckdb', 'sklearn'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code]
    assert subprocess.check_output(command, cwd=Path(__file__).parents[1], text=True) == "set()\n"
