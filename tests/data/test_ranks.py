"""Ranks keep the order of values, and all of their differences that there is room for."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from gatree.data.dataset import rank_table
from gatree.data.table import learn_table
from gatree.limits import MAX_EXACT_VALUES, MAX_SORTED_ROWS, MAX_SPLIT_LEVELS


def ranked(values, y, n_classes, categorical="auto"):
    data = rank_table(learn_table(values[:, None], categorical), y, n_classes, 1)
    return data.by_column[0, data.places].astype(int), data


def dense(values):
    return np.unique(values, return_inverse=True)[1]


@settings(max_examples=100)
@given(
    arrays(np.float64, st.sampled_from([1, 2, 15, 16, 17, 33, 64, 65]), elements=st.floats()),
    st.sampled_from([None, 1, 2, 5]),
)
def test_ranks_order_and_tie_as_the_values_do(values, n_classes):
    y = np.random.default_rng(0).integers(n_classes or 3, size=len(values))
    ranks, data = ranked(values, y, n_classes)
    known = ~np.isnan(values)
    assert np.array_equal(ranks > 0, known) and data.has_missing[0] != known.all()
    assert np.array_equal(dense(ranks[known]), dense(values[known]))


def test_every_value_has_its_own_rank_up_to_the_stated_number():
    values = np.random.default_rng(0).permutation(MAX_EXACT_VALUES) * 1.0
    ranks, _ = ranked(values, values % 7 == 0, 2)
    assert np.array_equal(dense(ranks), values)


@pytest.mark.parametrize("n_rows", [100_000, MAX_SORTED_ROWS + 1000])
@pytest.mark.parametrize("n_classes", [None, 2])
def test_shared_ranks_know_their_lowest_and_highest_values(n_rows, n_classes):
    rng = np.random.default_rng(0)
    values = np.sort(rng.normal(size=n_rows))
    ranks, data = ranked(values, rng.integers(2, size=n_rows), n_classes)
    assert 0 < ranks[0] and (np.diff(ranks) >= 0).all() and ranks[-1] < 65535
    used, starts = np.unique(ranks, return_index=True)
    scale = data.scales[0]
    assert np.array_equal(scale.ranks, used) and len(used) > MAX_EXACT_VALUES // 2
    assert np.array_equal(scale.lowest, values[starts])
    assert np.array_equal(scale.highest, np.maximum.reduceat(values, starts))


def test_values_never_share_a_rank_across_one_of_a_few_changes_of_class():
    values = np.arange(200_000.0)
    y = (values % 1013 < 3).astype(np.int32)
    ranks, _ = ranked(values, y, 2)
    assert np.diff(ranks)[np.diff(y) != 0].all()


def test_the_rarest_levels_share_a_rank_and_the_others_keep_their_own():
    values = np.repeat(np.arange(400.0), np.where(np.arange(400) < MAX_SPLIT_LEVELS, 6, 5))
    ranks, _ = ranked(values, np.arange(len(values)) % 2, 2, [0])
    pairs = set(zip(values.clip(max=MAX_SPLIT_LEVELS), ranks, strict=True))
    assert len(pairs) == len(set(ranks)) == MAX_SPLIT_LEVELS + 1
    assert 0 < ranks.min() and ranks.max() < 256


def test_a_sample_has_distinct_rows_of_each_class_and_all_of_a_small_one():
    y = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [9000, 12, 1000]))
    _, data = ranked(np.arange(len(y)) * 1.0, y, 3)
    part, rows = data.sample(1000)
    assert len(set(rows)) == len(rows) == pytest.approx(1000, rel=0.05)
    assert np.array_equal(np.bincount(data.arrange(y)[rows]), part.class_sizes)
    assert part.class_sizes[1] == 12
    assert np.array_equal(part.by_column[0, : len(rows)], data.by_column[0, rows])
