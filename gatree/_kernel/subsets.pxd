# The best subset of a categorical feature's levels. Missing is one more level, with the code 0.

from libc.stdint cimport uint8_t, uint16_t
from libc.string cimport memset

from gatree._kernel.loss cimport Loss, best_label, leaf_loss
from gatree._kernel.nodes cimport N_CODES, Question, flip_code, subset_question
from gatree._kernel.rng cimport random_below
from gatree._kernel.sample cimport Proposal, mass_of
from gatree._kernel.simd cimport ERROR, MAX_CHANNELS, SQUARED, popcount
from gatree._kernel.work cimport Sample, Work, column_of


cdef enum:
    N_ORDERS = 4  # with many classes, how many of them the levels are sorted by


cdef struct Levels:  # those that the node's rows have
    int feature, n, n_channels
    float n_rows
    uint8_t code[N_CODES]
    float count[N_CODES]  # by code
    double* sums  # [code][channel]
    double* total


cdef inline double cost_of_size(
    const Work* work, const Loss* loss, int feature, int size
) noexcept nogil:
    """More subsets fit noise better: charge for the log of their number, beyond single levels."""
    cdef const double* log_factorial = work.ranks.log_factorial
    cdef int n = work.ranks.n_levels[feature] + work.ranks.has_missing[feature]
    if size <= 1 or size >= n - 1:
        return 0
    return loss.subset_cost * (log_factorial[n - 1] - log_factorial[size] - log_factorial[n - size])


cdef inline double surcharge(
    const Work* work, const Loss* loss, const Question* question
) noexcept nogil:
    cdef int i, size = 0
    if question.cut:
        return 0
    for i in range(4):
        size += popcount(question.subset[i])
    return cost_of_size(work, loss, question.feature, size)


cdef inline void try_subset(
    Work* work, const Loss* loss, const Levels* levels, const double* left, float n_left, int start,
    int end, Proposal* best,
) noexcept nogil:
    """Score `levels.code[start:end]`, whose sums are `left`, against the other levels."""
    cdef double* right = work.sides + levels.n_channels
    cdef double value
    cdef int i
    cdef bint inverted = 2 * (end - start) > levels.n
    if min(n_left, levels.n_rows - n_left) < loss.min_leaf:
        return
    for i in range(levels.n_channels):
        right[i] = levels.total[i] - left[i]
    value = (
        leaf_loss(loss, left, levels.n_channels) + leaf_loss(loss, right, levels.n_channels)
        + cost_of_size(work, loss, levels.feature, min(end - start, levels.n - end + start))
    )
    if value < best.loss:
        best.loss, best.question = value, subset_question(levels.feature)
        for i in range(levels.n):
            if (start <= i < end) != inverted:
                flip_code(best.question.subset, levels.code[i])


cdef inline void try_order(
    Work* work, const Loss* loss, Levels* levels, int plus, int minus, Proposal* best
) noexcept nogil:
    """Sort the levels by channel `plus`, less channel `minus` if any, and try each cut."""
    cdef double keys[N_CODES]
    cdef double* left = work.sides
    cdef const double* sums
    cdef double key
    cdef float n_left = 0
    cdef int i, j, code, n = levels.n_channels
    for i in range(levels.n):
        code = levels.code[i]
        sums = levels.sums + code * n
        key = sums[plus] - sums[minus] if minus >= 0 else sums[plus] / mass_of(loss, sums, n)
        j = i
        while j and keys[j - 1] > key:
            keys[j], levels.code[j] = keys[j - 1], levels.code[j - 1]
            j -= 1
        keys[j], levels.code[j] = key, code
    memset(left, 0, n * sizeof(double))
    for i in range(levels.n - 1):
        code = levels.code[i]
        n_left += levels.count[code]
        for j in range(n):
            left[j] += levels.sums[code * n + j]
        try_subset(work, loss, levels, left, n_left, 0, i + 1, best)
    work.spent += levels.n * (50 + 8 * n + levels.n // 2)


cdef inline void count_levels(Work* work, const Loss* loss, Levels* levels) noexcept nogil:
    cdef const Sample* sample = &work.sample
    cdef const uint16_t* column = column_of(work, levels.feature)
    cdef int i, code, channel, n = levels.n_channels
    cdef int n_codes = work.ranks.n_levels[levels.feature] + 1
    cdef float step
    cdef double* sums
    memset(levels.count, 0, n_codes * sizeof(float))
    memset(levels.sums, 0, n_codes * n * sizeof(double))
    memset(levels.total, 0, n * sizeof(double))
    for channel in range(sample.n_channels):
        sums, step = levels.sums + channel % MAX_CHANNELS, sample.step[channel]
        for i in range(sample.starts[channel], sample.starts[channel + 1]):
            code = column[sample.row[i]]
            levels.count[code] += step
            sums[code * n] += sample.weight[i]
            if loss.kind == SQUARED:
                sums[code * n + 1] += sample.target[i]
    levels.n, levels.n_rows = 0, 0
    for code in range(n_codes):
        if levels.count[code]:
            levels.code[levels.n] = code
            levels.n += 1
            levels.n_rows += levels.count[code]
            sums = levels.sums + code * n
            for i in range(n):
                sums[i] *= sample.unit
                levels.total[i] += sums[i]
    work.spent += 100 + 6 * sample.n_rows + 3 * n_codes * n


cdef inline void best_subset(
    Work* work, const Loss* loss, int feature, Proposal* best
) noexcept nogil:
    """Exact for two classes and for regression; with more classes, the best of a few orders."""
    cdef Levels levels
    cdef Proposal found = best[0]
    cdef int i, first, lead, n = min(work.sample.n_channels, MAX_CHANNELS)
    cdef double offset
    cdef Loss folded = loss[0]
    if n < work.sample.n_channels:
        folded.cost = NULL
        loss = &folded
    levels.feature, levels.n_channels = feature, n
    levels.total, levels.sums = work.level_sums, work.level_sums + n
    count_levels(work, loss, &levels)
    if levels.n < 2:
        return
    # The sample is thinned, and its targets centred: carry over only what a subset saves.
    offset = leaf_loss(loss, levels.total, n) - leaf_loss(
        loss, work.sample.total, work.sample.n_channels
    )
    found.loss += offset
    found.question.feature = -1
    for i in range(levels.n):
        try_subset(
            work, loss, &levels, levels.sums + levels.code[i] * n, levels.count[levels.code[i]],
            i, i + 1, &found,
        )
    work.spent += levels.n * (20 + 5 * n)
    if levels.n > 3 and n == 2:
        try_order(work, loss, &levels, 1, 0 if loss.kind == ERROR and not loss.cost else -1, &found)
    elif levels.n > 3:
        lead = best_label(loss, levels.total, n)
        try_order(work, loss, &levels, lead, -1, &found)
        first = random_below(&work.random, n)
        for i in range(first, first + min(n, N_ORDERS)):
            if i % n != lead:
                try_order(work, loss, &levels, i % n, lead if loss.kind == ERROR else -1, &found)
    if found.question.feature >= 0:
        best.question, best.loss = found.question, found.loss - offset
