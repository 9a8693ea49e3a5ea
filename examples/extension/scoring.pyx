"""Another package's extension, which predicts with gatree's models without the GIL.

Build it with `cythonize -i scoring.pyx`, where gatree is installed.
"""

from gatree.interpreter cimport (
    TreeView, check_version, find_leaf, predict_label, predict_values, view_tree,
)

import numpy as np

check_version()


def score(model, const double[:, ::1] X):
    """Return each row's leaf, the position of its class, and its leaf's last output."""
    _owner = model.tree_  # The arrays must outlive the view, even if the model is fitted again.
    cdef TreeView tree = view_tree(model)
    if X.shape[1] != tree.n_features:
        raise ValueError(f"X has {X.shape[1]} columns, but the model has {tree.n_features}.")
    cdef double[:, ::1] results = np.empty((3, X.shape[0]))
    cdef Py_ssize_t i
    with nogil:
        for i in range(X.shape[0]):
            results[0, i] = find_leaf(&tree, &X[i, 0])
            results[1, i] = predict_label(&tree, &X[i, 0])
            results[2, i] = predict_values(&tree, &X[i, 0])[tree.n_outputs - 1]
    return np.asarray(results)
