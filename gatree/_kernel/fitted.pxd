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
    if value != value:
        return split.missing_left
    if split.subset >= 0:
        return subsets[split.subset + <Py_ssize_t>value]
    return value < split.threshold
