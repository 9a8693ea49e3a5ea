# The exact step of a split search: every threshold of one feature within a window of ranks.

from libc.stdint cimport uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from gatree._kernel.loss cimport Loss, leaf_loss, work_of_leaf
from gatree._kernel.nodes cimport Question, threshold_question
from gatree._kernel.route cimport first_row, goes_left, tally
from gatree._kernel.sample cimport Proposal
from gatree._kernel.simd cimport SQUARED, Chunk
from gatree._kernel.work cimport Rows, Sample, Work, column_of


# An entry holds a row in its low 32 bits, then its channel, then its rank less the window's first.
cdef inline int rank_in(uint64_t entry) noexcept nogil:
    return entry >> 48


cdef inline int channel_in(uint64_t entry) noexcept nogil:
    return entry >> 32 & 0xFFFF


cdef inline void sort_by_digit(
    const uint64_t* entries, uint64_t* out, int n, int shift, int n_bits
) noexcept nogil:
    cdef int starts[256]
    cdef int i, digit, total = 0, mask = (1 << n_bits) - 1
    memset(starts, 0, sizeof(int) << n_bits)
    for i in range(n):
        starts[entries[i] >> shift & mask] += 1
    for i in range(mask + 1):
        starts[i], total = total, total + starts[i]
    for i in range(n):
        digit = entries[i] >> shift & mask
        out[starts[digit]] = entries[i]
        starts[digit] += 1


cdef inline void sort_by_rank(uint64_t* entries, int n, int width) noexcept nogil:
    cdef int i, j, n_bits = 1
    cdef uint64_t entry
    if n > 16:
        while width - 1 >> 2 * n_bits:
            n_bits += 1
        sort_by_digit(entries, entries + n, n, 48, n_bits)
        sort_by_digit(entries + n, entries, n, 48 + n_bits, n_bits)
        return
    for i in range(1, n):
        entry, j = entries[i], i
        while j and entries[j - 1] > entry:
            entries[j] = entries[j - 1]
            j -= 1
        entries[j] = entry


cdef inline int sums_below(
    Work* work, const Loss* loss, const Rows* rows, int feature, int cut, bint missing_left,
    uint64_t* masks, double* sums,
) noexcept nogil:
    """Mask the rows that a threshold sends left, sum them by channel, and count them."""
    cdef Question question = threshold_question(feature, cut, missing_left)
    cdef int k, count
    goes_left(work, &question, rows, masks)
    count = tally(work, loss, rows, masks, sums)
    for k in range(loss.n_sums):
        if work.sample.channel_of[k] >= 0:
            sums[work.sample.channel_of[k]] = sums[k] * loss.factor[k]
    return count


cdef inline void scan_entries(
    Work* work, const Loss* loss, int n_entries, int n_rows, double* left, int n_left,
    Question question, int end, Proposal* best,
) noexcept nogil:
    """Move the sorted rows left one by one, from the cut of `question` to the rank `end`."""
    cdef const Sample* sample = &work.sample
    cdef const uint64_t* entries = work.entries
    cdef int i, k, n = sample.n_channels, start = question.cut, low = -1, high, n_scored = 0
    cdef double* right = left + n
    cdef double value
    cdef bint wanted = True
    # Inside a run of one class the loss is concave, so only the run's ends can be best.
    cdef int first = max(0, loss.min_leaf - n_left)
    cdef int last = min(n_entries, n_rows - loss.min_leaf - n_left)
    cdef int run_end = 0
    for i in range(last + 1):
        high = rank_in(entries[i]) if i < n_entries else end - start
        if (high > low or i == n_entries) and i >= first:
            if wanted or i == last or run_end <= i or (
                i + 1 < n_entries and rank_in(entries[i + 1]) == high
            ):
                for k in range(n):
                    right[k] = sample.total[k] - left[k]
                value = leaf_loss(loss, left, n) + leaf_loss(loss, right, n)
                n_scored += 1
                if value < best.loss:
                    best.loss, best.question = value, question
                    best.question.cut = start + (low + 1 + high) // 2
            wanted = False
        if i == last:
            break
        k, low = channel_in(entries[i]), high
        value = sample.factor[k]
        left[k] += value if loss.weight == NULL else value * loss.weight[<uint32_t>entries[i]]
        if loss.kind == SQUARED:
            left[1] += sample.factor[1] * loss.target[<uint32_t>entries[i]]
        elif i + 1 < n_entries and channel_in(entries[i + 1]) == k:
            run_end = i + 2
            continue
        wanted = True
    work.spent += 12 * n_entries + n_scored * work_of_leaf(loss, n)


cdef inline void best_threshold(
    Work* work, const Loss* loss, const Rows* rows, int feature, int start, int end, Proposal* best
) noexcept nogil:
    """Try each cut from the rank `start` to the rank `end`, with missing values on either side."""
    cdef const uint16_t* column = column_of(work, feature)
    cdef uint64_t* below = work.masks
    cdef uint64_t* inside = below + rows.n_chunks
    cdef Question question = threshold_question(feature, end, False)
    cdef const Chunk* chunk
    cdef uint64_t bits, channel
    cdef Py_ssize_t row
    cdef int n_below = sums_below(work, loss, rows, feature, start, False, below, work.sides)
    cdef int i, n_left, n = 0
    goes_left(work, &question, rows, inside)
    for i in range(rows.n_chunks):
        chunk, bits = rows.chunks + i, inside[i] & ~below[i]
        channel = <uint64_t>work.sample.channel_of[chunk.label] << 32
        while bits:
            row = first_row(chunk, bits)
            work.entries[n] = <uint64_t>(column[row] - start) << 48 | channel | row
            n += 1
            bits &= bits - 1
    sort_by_rank(work.entries, n, end - start)
    work.spent += 300 + 6 * rows.n_chunks + 16 * n
    question.cut = start
    scan_entries(work, loss, n, rows.count, work.sides, n_below, question, end, best)
    if work.ranks.has_missing[feature]:
        n_left = sums_below(work, loss, rows, feature, start, True, below, work.sides)
        if n_left > n_below:
            question.missing_left = True
            scan_entries(work, loss, n, rows.count, work.sides, n_left, question, end, best)
