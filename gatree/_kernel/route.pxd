# The interpreter's step: ask one question of a set of rows, 64 rows at a time.

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from gatree._kernel.loss cimport Loss
from gatree._kernel.nodes cimport TIED, Question
from gatree._kernel.simd cimport Chunk, gt_among, gt_below, lowest_bit, popcount
from gatree._kernel.work cimport Rows, Work, column_of


cdef inline Py_ssize_t first_row(const Chunk* chunk, uint64_t bits) noexcept nogil:
    return 64 * <Py_ssize_t>chunk.word + lowest_bit(bits)


cdef inline uint32_t number_of(const Chunk* chunk) noexcept nogil:
    """Words and labels rise together, so their sum names a chunk in every subset of the rows."""
    return chunk.word + chunk.label


cdef inline void goes_left(
    Work* work, const Question* question, const Rows* rows, uint64_t* masks
) noexcept nogil:
    cdef bint wraps = not question.missing_left  # rank 0, less 1, is above every cut
    work.spent += 30 + 6 * rows.n_chunks
    if question.cut == 0:
        gt_among(
            rows.chunks, rows.n_chunks, column_of(work, question.feature), question.subset, masks
        )
    else:
        gt_below(
            rows.chunks, rows.n_chunks, column_of(work, question.feature), wraps,
            question.cut - wraps, masks,
        )
    if question.given == TIED:
        break_ties(work, question, rows, masks)


cdef inline void break_ties(
    Work* work, const Question* question, const Rows* rows, uint64_t* masks
) noexcept nogil:
    cdef const double* values = work.ranks.values + question.feature * work.ranks.stride
    cdef double threshold
    cdef uint64_t bits
    cdef int i
    memcpy(&threshold, question.subset, sizeof(double))
    gt_below(
        rows.chunks, rows.n_chunks, column_of(work, question.feature), question.cut, 1, work.ties
    )
    for i in range(rows.n_chunks):
        bits = work.ties[i]
        while bits:
            if values[first_row(rows.chunks + i, bits)] < threshold:
                masks[i] |= bits & -bits
            bits &= bits - 1


cdef inline void divide(
    Work* work, const Rows* rows, const uint64_t* masks, Rows* left, Rows* right
) noexcept nogil:
    cdef int i, count = 0, n = rows.n_chunks
    cdef const Chunk* chunks = rows.chunks
    cdef Chunk* to_left = rows.free
    cdef Chunk* to_right = rows.free + n
    cdef Chunk chunk
    cdef uint64_t mask, rest
    work.spent += 20 + 4 * n
    left.chunks, right.chunks = to_left, to_right
    for i in range(n):
        chunk = chunks[i]
        mask = masks[i]
        rest = chunk.bits ^ mask
        to_left[0] = to_right[0] = chunk
        to_left.bits, to_right.bits = mask, rest
        to_left += mask != 0
        to_right += rest != 0
        count += popcount(mask)
    left.n_chunks, right.n_chunks = to_left - left.chunks, to_right - right.chunks
    left.count, right.count = count, rows.count - count
    left.free = right.free = to_right


cdef inline void split_rows(
    Work* work, const Question* question, const Rows* rows, Rows* left, Rows* right
) noexcept nogil:
    goes_left(work, question, rows, work.masks)
    divide(work, rows, work.masks, left, right)


cdef inline double sum_over(const double* values, const Chunk* chunk, uint64_t bits) noexcept nogil:
    cdef double total = 0
    while bits:
        total += values[first_row(chunk, bits)]
        bits &= bits - 1
    return total


cdef inline int tally(
    Work* work, const Loss* loss, const Rows* rows, const uint64_t* masks, double* sums
) noexcept nogil:
    """Set the loss's sums, before its factors, over the rows or their masks; return the count."""
    cdef const Chunk* chunks = rows.chunks
    cdef int i, count = 0, counted = 0
    cdef uint64_t bits
    for i in range(loss.n_sums):
        sums[i] = 0
    for i in range(rows.n_chunks):
        bits = chunks[i].bits if masks == NULL else masks[i]
        count += popcount(bits)
        if loss.target != NULL:
            sums[1] += sum_over(loss.target, chunks + i, bits)
        if loss.weight != NULL:
            sums[chunks[i].label] += sum_over(loss.weight, chunks + i, bits)
        elif i + 1 == rows.n_chunks or chunks[i + 1].label != chunks[i].label:
            sums[chunks[i].label] = count - counted
            counted = count
    work.spent += 30 + 2 * loss.n_sums + 3 * rows.n_chunks + (
        (loss.target != NULL) + (loss.weight != NULL)
    ) * (12 * rows.n_chunks + 3 * <Py_ssize_t>count)
    return count
