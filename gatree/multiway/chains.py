"""A multiway tree stored as a binary `Tree`, so that one kernel and one file format serve both.

Each branch of a question becomes a split that sends its value left and the rest on to the right.
The last branch needs no split if it takes all that remains; otherwise a leaf without rows does.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from gatree.multiway.attributes import Attribute
from gatree.multiway.error_count import Layer
from gatree.tree import LEAF, SPLIT, Tree


def chain(layers: list[Layer], attributes: list[Attribute]) -> tuple[Tree, list[NDArray[np.intp]]]:
    """Return the tree, and where each layer's nodes lie in it."""
    ends = np.cumsum([len(layer.parent) for layer in layers])
    # Below, arrays run over all nodes but the root, or over all the nodes where they say so.
    parent = np.concatenate(
        [layer.parent + start for layer, start in zip(layers, [0, 0, *ends], strict=False)]
    )[1:]
    value = np.concatenate([layer.value for layer in layers])[1:]
    all_n_rows = np.concatenate([layer.n_rows for layer in layers])
    feature = np.concatenate([layer.chosen for layer in layers])[parent]
    is_first = np.diff(parent, prepend=-1) != 0
    is_last = np.diff(parent, append=-1) != 0
    eldest = np.flatnonzero(is_first)[np.cumsum(is_first) - 1]

    ordered = np.array([len(a.edges) > 0 for a in attributes])[feature]
    n_values = np.array([a.n_values for a in attributes])
    has_split = ~(is_last & (ordered | (value == n_values[feature] - 1)))
    has_unseen = is_last & has_split

    below = [slice(start - 1, end - 1) for start, end in pairwise(ends)]
    all_sizes = (np.bincount(parent, minlength=ends[-1]) == 0).astype(np.intp)
    for these in reversed(below):
        span = all_sizes[1:][these] + has_split[these] + has_unseen[these]
        np.add.at(all_sizes, parent[these], span)
    span = all_sizes[1:] + has_split
    offset = np.cumsum(span) - span
    offset += has_split - offset[eldest]
    all_places = np.zeros(ends[-1], dtype=np.intp)
    for these in below:
        all_places[1:][these] = all_places[parent[these]] + offset[these]
    split_at, end_at = all_places[1:] - 1, all_places[1:] + all_sizes[1:]

    # Missing values take their own branch, which is stored first, or else the last largest.
    rank = np.where(value == 0, all_n_rows[0] + 1, all_n_rows[1:])
    takes_missing = np.zeros(len(parent), dtype=np.bool_)
    takes_missing[np.lexsort((rank, parent))[is_last]] = True

    # Every subset is a window on one run of flags with a single 1 in the middle.
    width = int(n_values.max())
    subsets = np.zeros(2 * width + 1, dtype=np.uint8)
    subsets[width] = 1
    edges = np.concatenate([*(a.edges for a in attributes), [-np.inf]])
    first_edge = np.cumsum([0, *(len(a.edges) for a in attributes)])[feature]
    # A range reaches up to the next one that has rows here.
    upper = np.where(ordered & (value > 0), first_edge + np.roll(value, -1) - 1, -1)

    splits = np.zeros(all_sizes[0], dtype=SPLIT)
    splits["feature"] = splits["right"] = splits["subset"] = LEAF
    for name, values in [
        ("feature", feature),
        ("right", end_at),
        ("threshold", edges[np.where(has_split, upper, -1)]),
        ("subset", np.where(ordered, -1, width + 1 - value)),
        ("missing_left", takes_missing),
    ]:
        splits[name][split_at[has_split]] = values[has_split]

    # A link of a chain has no rows of its own, and predicts what its question does.
    source = np.empty(len(splits), dtype=np.intp)
    source[split_at[has_split]] = parent[has_split]
    source[end_at[has_unseen]] = parent[has_unseen]
    source[all_places] = np.arange(ends[-1])
    is_node = np.zeros(len(splits), dtype=np.bool_)
    is_node[all_places] = True
    counts = np.concatenate([layer.counts for layer in layers], axis=1)
    weight = counts.sum(axis=0)
    shares = (counts / weight).T.take(source, axis=0)
    tree = Tree(
        splits,
        subsets,
        n_rows=all_n_rows[source].astype(np.int64) * is_node,
        weight=weight[source] * is_node,
        value=shares,
        observed=shares,
        label=shares.argmax(axis=1).astype(np.int32),
        impurity=1 - np.einsum("ij,ij->i", shares, shares),
        continues=~is_node,
    )
    return tree, np.split(all_places, ends[:-1])
