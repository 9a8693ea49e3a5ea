# The interpreter of a fitted tree, which compares values in the user's units.

from libc.stdint cimport int32_t, uint8_t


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
