# The interpreter of a fitted tree, which compares values in the user's units.

from cython cimport floating
from libc.stdint cimport int32_t, uint8_t


cdef enum:
    BATCH = 128  # rows that step down together, so that their reads from memory overlap


cdef struct Split:
    double threshold
    int32_t feature
    int32_t right
    int32_t subset
    int32_t missing_left


cdef inline bint value_goes_left(
    const Split* split, const uint8_t* subsets, double value
) noexcept nogil:
    if split.subset >= 0 and value == value:
        return subsets[split.subset + <Py_ssize_t>value]
    return (value < split.threshold) | ((value != value) & (split.missing_left != 0))


cdef inline int32_t next_node(
    const Split* splits, const uint8_t* subsets, int32_t node, double value
) noexcept nogil:
    cdef int32_t right = splits[node].right
    return right + ((node + 1 - right) & -value_goes_left(splits + node, subsets, value))


cdef inline void descend_batch(
    const Split* splits, const uint8_t* subsets, const floating[:, :] cells,
    const Py_ssize_t* positions, Py_ssize_t start, Py_ssize_t* nodes,
) noexcept nogil:
    """Move up to BATCH rows from their nodes to their leaves, with no branch on the data."""
    cdef int moving[BATCH]
    cdef int i, row, node, n = 0, still
    nodes += start
    for row in range(min(BATCH, cells.shape[0] - start)):
        moving[n] = row
        n += splits[nodes[row]].feature >= 0
    while n:
        still = 0
        for i in range(n):
            row = moving[i]
            node = nodes[row]
            node = next_node(
                splits, subsets, node, cells[start + row, positions[splits[node].feature]]
            )
            nodes[row] = node
            moving[still] = row
            still += splits[node].feature >= 0
        n = still
