# What a leaf costs. Weights and targets are whole numbers whose sums stay below 2**53, so a
# double adds them exactly and in any order.

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from gatree._kernel.simd cimport BRIER, ERROR, LOG, SQUARED


cdef struct Loss:
    int kind
    int n_sums  # one for each class; in regression, the weight and the weighted target
    const double* weight  # by row; NULL if each row counts as 1
    const double* target  # by row, times the weight; NULL in classification
    const double* factor  # what each sum is multiplied by
    const double* cost  # [true, predicted]; NULL if all errors cost the same
    int min_leaf
    double subset_cost  # for each nat that it takes to name a subset


cdef inline double natural_log(double x) noexcept nogil:
    """The C library's logarithm rounds differently from one processor to the next."""
    cdef uint64_t bits
    cdef double mantissa, z, square
    cdef int exponent
    memcpy(&bits, &x, 8)
    exponent = <int>((bits + 0x95F619980C433ULL) >> 52) - 1023  # mantissa in [√½, √2)
    bits -= <uint64_t>exponent << 52
    memcpy(&mantissa, &bits, 8)
    z = (mantissa - 1) / (mantissa + 1)
    square = z * z
    return exponent * 0.6931471805599453 + z * (2 + square * (2.0 / 3 + square * (
        2.0 / 5 + square * (2.0 / 7 + square * (2.0 / 9 + square * (2.0 / 11 + square * (
            2.0 / 13 + square * (2.0 / 15 + square * (2.0 / 17 + square * (2.0 / 19))))))))))


cdef inline double cost_of_label(
    const double* cost, const double* sums, int n_sums, int label
) noexcept nogil:
    cdef double total = 0
    cdef int k
    for k in range(n_sums):
        total += sums[k] * cost[k * n_sums + label]
    return total


cdef inline int best_label(const Loss* loss, const double* sums, int n_sums) noexcept nogil:
    cdef int k, label = 0
    cdef double value, best = 0
    if loss.kind == SQUARED:
        return 0
    for k in range(n_sums):
        value = -sums[k] if loss.cost == NULL else cost_of_label(loss.cost, sums, n_sums, k)
        if k == 0 or value < best:
            best, label = value, k
    return label


cdef inline double leaf_loss(const Loss* loss, const double* sums, int n_sums) noexcept nogil:
    """The squared error leaves out the sum of squares, which is the same for every tree."""
    cdef double mass = 0, term = 0
    cdef int k
    if loss.kind == SQUARED:
        return -sums[1] * sums[1] / sums[0] if sums[0] > 0 else 0
    if loss.kind == ERROR and loss.cost != NULL:
        return cost_of_label(loss.cost, sums, n_sums, best_label(loss, sums, n_sums))
    if loss.kind == ERROR:
        for k in range(n_sums):
            mass += sums[k]
            term = sums[k] if sums[k] > term else term
        return mass - term
    if loss.kind == BRIER:
        for k in range(n_sums):
            mass += sums[k]
            term += sums[k] * sums[k]
        return mass - term / mass if mass > 0 else 0
    for k in range(n_sums):
        mass += sums[k]
    for k in range(n_sums):
        if 0 < sums[k] < mass:
            term += sums[k] * natural_log(mass / sums[k])
    return term


cdef inline int64_t work_of_leaf(const Loss* loss, int n_sums) noexcept nogil:
    """Roughly the cycles of `leaf_loss`, twice over."""
    if loss.cost != NULL:
        return 12 + n_sums * max(3, n_sums)
    return (12 + 3 * n_sums) * (4 if loss.kind == LOG else 1)


cdef inline Loss impurity_of(const Loss* loss) noexcept nogil:
    """The loss for greedy growth: a count of errors is flat wherever one class leads."""
    cdef Loss smooth = loss[0]
    if loss.kind == ERROR:
        smooth.kind = BRIER
        smooth.cost = NULL
    return smooth
