"""Awkward numbers, and data that is small or degenerate."""

import numpy as np
import pytest
from sklearn.base import clone

from gatree import GATreeClassifier, GATreeRegressor, load
from gatree.search import EvolutionaryProgramming, Genetic

MODELS = [GATreeClassifier(random_state=0, effort=0.1), GATreeRegressor(random_state=0, effort=0.1)]
BLIND = [
    GATreeClassifier(2, search=search, random_state=0)
    for search in (Genetic(n_runs=2), EvolutionaryProgramming(n_generations=20))
]
PLAIN = {"split_cost": 0, "min_samples_leaf": 1, "random_state": 0}
HALVES = np.repeat([0, 1], 10)


@pytest.fixture(params=MODELS, ids=["classifier", "regressor"])
def model(request):
    return clone(request.param)


@pytest.mark.parametrize("model", MODELS + BLIND, ids=["classifier", "regressor", "ga", "ep"])
@pytest.mark.parametrize(
    ("low", "high"),
    [
        (0, 1e-7),
        (0, 5e-324),
        (1, np.nextafter(1, 2)),
        (2**24, 2**24 + 1),
        (-1.7e308, 1.7e308),
        (1.7e308, 1.79e308),
        (-np.inf, np.inf),
        (-np.inf, -1.7e308),
        (1.7e308, np.inf),
        (-1, 0),
        (-1, -0.0),
    ],
)
def test_any_two_different_numbers_are_told_apart(model, low, high):
    X = np.array([low, high])[HALVES, None]
    model = clone(model).fit(X, HALVES)
    assert np.array_equal(model.predict(X), HALVES)
    assert low < model.tree_.splits["threshold"][0] <= high


def test_the_two_zeros_are_one_value(model):
    assert model.fit(np.array([-0.0, 0.0])[HALVES, None], HALVES).get_n_leaves() == 1


def test_integers_that_floats_cannot_tell_apart_are_refused_by_column(model):
    with pytest.raises(ValueError, match="'ticket'"):
        model.fit({"ticket": 2**60 + HALVES}, HALVES)


def test_a_value_at_the_threshold_goes_right(model):
    threshold = model.fit(HALVES[:, None] * 0.3, HALVES).tree_.splits["threshold"][0]
    assert model.predict([[np.nextafter(threshold, 0)], [threshold]]).tolist() == [0, 1]


def test_a_threshold_lies_midway_between_the_rows_of_its_own_node(model):
    X = np.repeat([[0, 0], [0, 100], [1, 1], [1, 2], [1, 99], [1, 0], [1, 100]], 10, axis=0)
    splits = model.fit(X, np.repeat([0, 1, 2, 2, 2, 2, 2], 10)).tree_.splits
    assert splits["threshold"][splits["feature"] == 1] == pytest.approx([50], abs=20)


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1, 1e9), (1e150, 0), (1e-200, 0)])
def test_the_units_of_the_target_do_not_change_the_splits(scale, shift):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    y = 2.0 * (X[:, 0] > 0) + (X[:, 1] > 0.5) + rng.normal(0, 0.2, 200)
    usual, other = (GATreeRegressor(2, random_state=0).fit(X, t) for t in (y, y * scale + shift))
    assert usual.get_n_leaves() == 4
    assert np.array_equal(usual.apply(X), other.apply(X))
    np.testing.assert_allclose((other.predict(X) - shift) / scale, usual.predict(X), atol=1e-2)


def test_the_largest_targets_are_predicted():
    y = np.array([-1.7e308, 1.7e308])[HALVES]
    np.testing.assert_allclose(
        GATreeRegressor().fit(HALVES[:, None], y).predict(HALVES[:, None]), y
    )


def test_one_far_target_leaves_the_others_told_apart():
    X, y = np.arange(300.0)[:, None], np.repeat([0.0, 1.0, 2.0], 100)
    y[-1] = 1e6
    model = GATreeRegressor(3, smoothing=0, **PLAIN).fit(X, y)
    np.testing.assert_allclose(model.predict(X), y, atol=1e-6)
    assert model.get_n_leaves() == 4


def test_one_heavy_row_leaves_the_others_told_apart(model):
    X, y, weight = np.arange(300.0)[:, None], np.repeat([0, 1, 0], 100), np.ones(300)
    y[50], weight[0] = 1, 1e6
    model.set_params(effort=1, **PLAIN | ({"smoothing": 0} if hasattr(model, "smoothing") else {}))
    np.testing.assert_allclose(model.fit(X, y, weight).predict(X), y, atol=1e-9)


@pytest.mark.parametrize("scale", [1e-300, 1e-9, 1e300])
def test_only_the_ratios_of_weights_matter(model, scale):
    rng = np.random.default_rng(0)
    X, weight = rng.normal(size=(200, 2)), rng.uniform(1, 3, 200)
    y = (X[:, 0] + rng.normal(0, 0.5, 200) > 0) * 1
    usual = model.set_params(max_depth=1).fit(X, y, weight).predict(X)
    np.testing.assert_allclose(model.fit(X, y, weight * scale).predict(X), usual)
    assert np.ptp(usual) > 0.5


@pytest.mark.parametrize("n_rows", [2, 4, 12, 20])
@pytest.mark.parametrize("objective", ["accuracy", "balanced_accuracy", "f1", "brier", "log_loss"])
def test_a_few_separable_rows_are_separated(n_rows, objective):
    X, y = np.arange(n_rows)[:, None], np.arange(n_rows) >= n_rows // 2
    assert GATreeClassifier(objective=objective, random_state=0).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("n_rows", [2, 12, 20])
def test_a_few_rows_with_a_step_get_the_step(n_rows):
    X, y = np.arange(n_rows)[:, None], 5.0 * (np.arange(n_rows) >= n_rows // 2)
    np.testing.assert_allclose(GATreeRegressor(random_state=0).fit(X, y).predict(X), y)


def test_a_clean_class_of_four_rows_gets_its_split():
    X, y = np.arange(1000)[:, None], np.arange(1000) < 4
    assert GATreeClassifier(random_state=0, effort=0.1).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    ("X", "y"),
    [
        (np.ones((20, 3)), HALVES),
        (np.full((20, 3), np.nan), HALVES),
        (np.arange(20)[:, None], np.full(20, 7)),
        ([[1.5, 2]], [7]),
    ],
    ids=["constant columns", "all missing", "constant y", "one row"],
)
def test_nothing_to_learn_gives_a_leaf_that_does_all_that_a_tree_does(model, X, y, tmp_path):
    from matplotlib.figure import Figure

    expected = np.mean(y) if isinstance(model, GATreeRegressor) else y[0]
    assert (model.fit(X, y).get_n_leaves(), model.get_depth()) == (1, 0)
    assert np.allclose(model.predict(X), expected) and not model.feature_importances_.any()
    assert f"{expected:g}" in model.export("text") and "x0" not in model.export("sql")
    drawn = model.plot(Figure().add_subplot())
    assert any(f"{expected:g}" in text.get_text() for text in drawn.texts)
    model.save(tmp_path / "model.json")
    assert np.array_equal(load(tmp_path / "model.json").predict(X), model.predict(X))


@pytest.mark.parametrize("labels", [[100, 3, 7], [-5, 0], ["yes", "no", "né"], [True, False]])
def test_predictions_are_in_the_labels_given(labels):
    X, y = np.repeat(range(len(labels)), 10)[:, None], np.repeat(labels, 10)
    predicted = GATreeClassifier(random_state=0, effort=0.1).fit(X, y).predict(X)
    assert np.array_equal(predicted, y) and predicted.dtype == y.dtype


def test_each_of_300_classes_can_have_its_leaf():
    y = np.repeat(np.arange(300), 3) * 7
    X = y[:, None] // 7 >> np.arange(9) & 1
    model = GATreeClassifier(max_depth=None, random_state=0, effort=0.01).fit(X, y)
    assert np.array_equal(model.predict(X), y)


@pytest.mark.parametrize(
    ("X", "y", "problem"),
    [
        (np.empty((0, 2)), [], "no rows"),
        (np.empty((2, 0)), [0, 1], "no columns"),
        ([[0], [1]], [0, 1, 1], "2 rows but y has 3"),
        ([[0], [1]], None, "y is None"),
        ([[0], [1]], [0, np.nan], "y is missing"),
    ],
)
def test_an_impossible_fit_says_why(model, X, y, problem):
    with pytest.raises(ValueError, match=problem):
        model.fit(X, y)
