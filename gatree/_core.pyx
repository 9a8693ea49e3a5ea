"""The kernels' entry points."""

from cython cimport floating
from libc.stdint cimport uint8_t

from gatree._kernel.fitted cimport Split, value_goes_left

import numpy as np


def split_dtype():
    cdef Split split
    return np.asarray(<Split[:1]>&split).dtype


def find_leaves(
    const Split[::1] splits,
    const uint8_t[::1] subsets,
    const floating[:, :] cells,
    const Py_ssize_t[::1] positions,
    Py_ssize_t[::1] leaves,
):
    cdef Py_ssize_t row, node
    with nogil:
        for row in range(cells.shape[0]):
            node = 0
            while splits[node].feature >= 0:
                if value_goes_left(
                    &splits[node], &subsets[0], cells[row, positions[splits[node].feature]]
                ):
                    node += 1
                else:
                    node = splits[node].right
            leaves[row] = node
