"""Tables, missing values and weights, from the user's input to each estimator's output."""

import copy
import datetime as dt
import re
import sqlite3

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from gatree import GATreeClassifier, GATreeRegressor, MultiwayTreeClassifier, load

QUICK = {"max_depth": 3, "effort": 0.2, "random_state": 0}
BINARY = {
    "classifier": lambda **options: GATreeClassifier(**QUICK, **options),
    "regressor": lambda **options: GATreeRegressor(**QUICK, smoothing=0, **options),
    "smoothed regressor": lambda **options: GATreeRegressor(**QUICK, **options),
}
ALL = BINARY | {"multiway": MultiwayTreeClassifier}


@pytest.fixture(params=ALL)
def make(request):
    return ALL[request.param]


@pytest.fixture(params=BINARY)
def make_binary(request):
    return BINARY[request.param]


def labels(model, X):
    """The targets here are 0 and 1, so a regressor's labels are its rounded predictions."""
    return model.predict(X).round().tolist()


def noisy_table(n_rows=200):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=n_rows), "c": rng.choice(list("abcde"), n_rows)})
    y = ((X.x > 0.3) | (X.c == "b")) ^ (rng.random(n_rows) < 0.1)
    return X.mask(rng.random(X.shape) < 0.15), y.to_numpy().astype(int), rng


def exported_leaves(model, rows):
    """Return the leaves of some rows by the exported Python, once the SQL has agreed."""
    namespace = {}
    exec(model.export("python", output="leaf"), namespace)  # noqa: S102
    leaves = [namespace["predict"](row) for row in rows]
    database = sqlite3.connect(":memory:")
    names = ", ".join('? AS "' + name.replace('"', '""') + '"' for name in rows[0])
    query = f"SELECT {model.export('sql', output='leaf')} FROM (SELECT {names})"
    assert [database.execute(query, [*row.values()]).fetchone()[0] for row in rows] == leaves
    database.close()
    return leaves


@pytest.mark.parametrize(("common", "expected"), [("a", 0), ("b", 1)])
def test_an_unseen_category_follows_the_larger_child(make_binary, common, expected):
    X = pd.DataFrame({"c": ["a", "b"] * 20 + [common] * 30})
    model = make_binary().fit(X, (X.c == "b").astype(int))
    assert labels(model, pd.DataFrame({"c": ["new"]})) == [expected]


def test_an_unseen_category_goes_with_the_rare_ones(make):
    X = pd.DataFrame({"c": ["a", "b"] * 60 + [f"rare {i}" for i in range(40)]})
    model = make().fit(X, [0] * 120 + [1] * 40)
    assert labels(model, pd.DataFrame({"c": ["new", "a"]})) == [1, 0]


def test_exports_send_an_unseen_category_where_the_model_does(make):
    X, y, _ = noisy_table()
    model = make().fit(X, y)
    rows = [{"x": x, "c": "new"} for x in (-1.0, 1.0, None)]
    assert exported_leaves(model, rows) == model.apply(pd.DataFrame(rows)).tolist()


def test_categories_are_matched_by_label_and_not_by_code(make):
    values = ["a", "b", "c"] * 20
    model = make().fit(pd.DataFrame({"c": pd.Categorical(values)}), [0, 1, 0] * 20)
    recoded = pd.DataFrame({"c": pd.Categorical(values, categories=["b", "z", "c", "a"])})
    assert labels(model, recoded) == [0, 1, 0] * 20
    assert labels(model, pl.DataFrame({"c": pl.Series(["b"], dtype=pl.Categorical)})) == [1]


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"c": [1.0, 2.0, np.nan] * 20}),
        pd.DataFrame({"c": pd.array([1, 2, None] * 20, dtype="Int64")}),
        pd.DataFrame({"c": pd.array([True, False, None] * 20, dtype="boolean")}),
        pd.DataFrame({"c": pd.array(["a", "b", None] * 20, dtype="string")}),
        pd.DataFrame({"c": ["a", "b", None] * 20}, dtype=object),
        pd.DataFrame({"c": [1, 2, pd.NA] * 20}, dtype=object),
        pd.DataFrame({"c": pd.to_datetime(["2020-01-01", "2021-01-01", None] * 20)}),
        pl.DataFrame({"c": [1, 2, None] * 20}),
        pl.DataFrame({"c": ["a", "b", None] * 20}),
        pa.table({"c": [True, False, None] * 20}),
    ],
)
def test_a_class_that_is_missingness_takes_one_split_that_says_so(make, X):
    model = make().fit(X, [0, 0, 1] * 20)
    assert labels(model, X) == [0, 0, 1] * 20
    assert model.get_depth() == 1
    for form in "text", "rules":
        assert "c is missing" in model.export(form)
        assert not re.search(r"\b(inf|nan)\b", model.export(form))


def test_columns_are_matched_by_name_and_an_absent_one_is_named(make):
    X, y, _ = noisy_table()
    model = make().fit(X, y)
    assert_array_equal(model.predict(X.assign(extra=0)[["c", "extra", "x"]]), model.predict(X))
    with pytest.raises(ValueError, match="'c'"):
        model.predict(X[["x"]])


def test_every_frame_library_gives_the_same_tree(make):
    X, y, _ = noisy_table()
    expected = make().fit(X, y).export("text")
    for frame in pl.from_pandas(X), pa.table(X), X.convert_dtypes(), X.astype({"c": "category"}):
        assert make().fit(frame, y).export("text") == expected


def test_every_layout_of_an_array_gives_the_same_tree_and_is_left_unchanged(make, tmp_path):
    X = np.random.default_rng(0).integers(-2, 3, (120, 3)).astype(float)
    y = (X[:, 0] + X[:, 2] > 0).astype(int)
    expected = make().fit(X, y)
    np.save(tmp_path / "X.npy", X)
    for given in (
        X.copy(),
        X.astype(np.int8),
        X.astype(np.float32),
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        X[::-1].copy()[::-1],
        np.broadcast_to(X, X.shape),
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        sparse.csr_array(X),
        sparse.csc_matrix(X),
    ):
        model = make().fit(given, y)
        assert model.export("text") == expected.export("text")
        assert_array_equal(model.predict(given), expected.predict(X))
        assert_array_equal(given.toarray() if sparse.issparse(given) else given, X)


def test_a_fit_leaves_a_frame_its_targets_and_its_weights_unchanged(make):
    X, y, rng = noisy_table()
    given = X, y.astype(float), rng.integers(0, 3, len(y)).astype(float)
    before = copy.deepcopy(given)
    make().fit(*given[:2], sample_weight=given[2])
    pd.testing.assert_frame_equal(X, before[0])
    assert_array_equal(given[1:], before[1:])


@pytest.mark.parametrize("n_rows", [12, 300])
def test_an_id_is_never_split_on(make, n_rows):
    X = pd.DataFrame({"id": [f"row {i:03}" for i in range(n_rows)]})
    assert make().fit(X, np.arange(n_rows) >= n_rows / 2).get_n_leaves() == 1


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    ("start", "printed"),
    [
        (dt.date(2020, 2, 1), "2020-03-02"),
        (dt.datetime(2020, 2, 1), "2020-03-02"),
        (dt.datetime(2020, 2, 1, tzinfo=dt.UTC), "2020-03-02 00:00:00+00:00"),
        (dt.timedelta(0), "30d"),
    ],
)
def test_times_are_split_in_order_and_printed_as_times(make, frame, start, printed):
    def table(days):
        return frame({"when": [start + dt.timedelta(day) for day in days]})

    model = make().fit(table([29, 31] * 30), [0, 1] * 30)
    assert labels(model, table([-900, 29, 30, 900])) == [0, 0, 1, 1]
    assert f"when < {printed}" in model.export("text")


@pytest.mark.parametrize(
    "text",
    ["a b", "it's", 'say "x"', "[0]", "$x$", "two\nlines", "日本語", "select", "\\", "*/ --"],
)
def test_odd_names_and_levels_stay_as_they_are(make, text, tmp_path):
    X = pd.DataFrame({text: [text, "plain"] * 20})
    make().fit(X, [1, 0] * 20).save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    assert model.feature_names_in_.tolist() == [text]
    assert labels(model, X[:2]) == [1, 0]
    assert exported_leaves(model, X[:2].to_dict("records")) == model.apply(X[:2]).tolist()


@pytest.mark.parametrize("values", [[1.0, 2.0], ["a", "b"]])
@pytest.mark.parametrize("larger", [0, 1])
def test_values_missing_only_at_predict_follow_the_larger_child(make, values, larger):
    y = [0, 1] * 20 + [larger] * 30
    model = make().fit(pd.DataFrame({"c": np.take(values, y)}), y)
    hole = pd.DataFrame({"c": [None]})
    assert labels(model, hole) == [larger]
    assert exported_leaves(model, [{"c": None}]) == model.apply(hole).tolist()


def test_each_nodes_counts_are_those_of_the_rows_sent_there(make_binary):
    X, y, rng = noisy_table()
    weight = rng.uniform(0.1, 5, len(y))
    model = make_binary().fit(X, y, sample_weight=weight)
    passes, tree = model.decision_path(X).toarray().T, model.tree_
    assert model.get_n_leaves() > 1
    assert_array_equal(tree.n_rows, passes.sum(axis=1))
    assert_allclose(tree.weight, passes @ weight)
    assert_allclose(tree.observed[:, -1], passes @ (weight * y) / (passes @ weight), atol=1e-12)


def test_each_leafs_shares_are_those_of_the_rows_sent_there():
    X, y, rng = noisy_table()
    weight = rng.uniform(0.1, 5, len(y))
    model = MultiwayTreeClassifier().fit(X, y, sample_weight=weight)
    leaves = np.unique(model.apply(X), return_inverse=True)[1]
    shares = np.bincount(leaves, weight * y) / np.bincount(leaves, weight)
    assert_allclose(model.predict_proba(X)[:, 1], shares[leaves], atol=1e-12)


def test_zero_weights_give_the_tree_of_the_other_rows(make):
    X, y, rng = noisy_table()
    weight = rng.integers(0, 3, len(y))
    X.loc[(weight == 0) & (X.c == "a"), "c"] = "weightless"
    kept = weight > 0
    model = make().fit(X, y, sample_weight=weight)
    expected = make().fit(X[kept], y[kept], sample_weight=weight[kept])
    assert model.get_n_leaves() > 1
    assert model.export("text") == expected.export("text")
    assert_array_equal(model.predict(X), expected.predict(X))


def test_weights_of_zero_and_one_are_the_same_as_leaving_rows_out(make):
    X, y, rng = noisy_table()
    kept = rng.random(len(y)) < 0.7
    model = make().fit(X, y, sample_weight=kept)
    assert model.export("python") == make().fit(X[kept], y[kept]).export("python")


@pytest.mark.parametrize("weight", [[0, 0], [1, -1], [1, np.nan], [1, np.inf]])
def test_impossible_weights_are_refused(make, weight):
    with pytest.raises(ValueError, match="sample_weight"):
        make().fit([[0], [1]], [0, 1], sample_weight=weight)


@pytest.mark.filterwarnings("ignore:The tree is a single leaf")
def test_class_weight_and_sample_weight_multiply_once():
    model = GATreeClassifier(class_weight={0: 1, 1: 3}).fit([[0], [0]], [0, 1], [2, 5])
    assert_allclose(model.predict_proba([[0]]), [[2 / 17, 15 / 17]])

    X, y, rng = noisy_table()
    weight = rng.integers(1, 4, len(y))
    both = BINARY["classifier"](class_weight={0: 1, 1: 4}).fit(X, y, sample_weight=weight)
    product = BINARY["classifier"]().fit(X, y, sample_weight=weight * np.where(y, 4, 1))
    assert_allclose(both.predict_proba(X), product.predict_proba(X))


@pytest.mark.parametrize("n_missing", [20, 200])
def test_both_levels_of_a_flag_stay_together_opposite_its_missing_values(n_missing):
    flag = np.array(["no"] * 30 + ["yes"] * 30 + [None] * n_missing, dtype=object)
    y = np.arange(len(flag)) >= 60
    for seed in range(4):
        model = GATreeClassifier(max_depth=1, random_state=seed).fit(flag[:, None], y)
        assert model.score(flag[:, None], y) == 1
