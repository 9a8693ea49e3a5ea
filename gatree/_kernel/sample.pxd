# A node's rows, made ready for a split search.

from libc.math cimport INFINITY
from libc.stdint cimport UINT64_MAX, uint32_t, uint64_t

from gatree._kernel.loss cimport Loss
from gatree._kernel.nodes cimport LEAF, Question, subset_question
from gatree._kernel.rng cimport random_below, random_bits
from gatree._kernel.route cimport first_row, tally
from gatree._kernel.simd cimport SQUARED, Chunk, popcount
from gatree._kernel.work cimport MAX_SAMPLE, Rows, Sample, Work


cdef struct Proposal:
    Question question
    double loss  # of its two sides as leaves, with the surcharge for a subset


cdef inline Proposal no_proposal() noexcept nogil:
    cdef Proposal proposal
    proposal.question = subset_question(LEAF)
    proposal.loss = INFINITY
    return proposal


cdef inline void open_channels(Work* work, const Loss* loss, const Rows* rows) noexcept nogil:
    """Give a channel to each sum that these rows add to, so that absent classes cost nothing."""
    cdef Sample* sample = &work.sample
    cdef int k, n = 0
    tally(work, loss, rows, NULL, work.sides)
    for k in range(loss.n_sums):
        sample.channel_of[k] = -1
        if work.sides[k] != 0 or loss.kind == SQUARED or loss.cost != NULL:
            sample.channel_of[k] = n
            sample.factor[n] = loss.factor[k]
            sample.total[n] = work.sides[k] * loss.factor[k]
            n += 1
    sample.n_channels = n


cdef inline double mass_of(const Loss* loss, const double* sums, int n) noexcept nogil:
    cdef double mass = 0
    cdef int k
    for k in range(1 if loss.kind == SQUARED else n):
        mass += sums[k]
    return mass


cdef inline void list_rows(
    Work* work, const Chunk* chunk, const Chunk* end, int halvings
) noexcept nogil:
    """Append to the sample about one in 2**halvings of the chunks' rows."""
    cdef uint32_t* rows = work.sample.row
    cdef int n = work.sample.n_rows, period = 1 << min(halvings, 6)
    cdef int stride = 1 << max(0, halvings - 6)
    cdef uint64_t bits, comb = 1 if period == 64 else UINT64_MAX // ((1ULL << period) - 1)
    cdef uint64_t phase = random_bits(&work.random)
    chunk += random_below(&work.random, stride)
    while chunk < end:
        phase *= 0xD1342543DE82EF95ULL
        bits = chunk.bits & comb << (phase >> 58 & period - 1)
        if n + popcount(bits) > MAX_SAMPLE:
            break
        while bits:
            rows[n] = first_row(chunk, bits)
            n += 1
            bits &= bits - 1
        chunk += stride
    work.sample.n_rows = n


cdef inline void weigh_rows(Work* work, const Loss* loss, int channel) noexcept nogil:
    cdef Sample* sample = &work.sample
    cdef int i
    cdef double mean, scale = sample.factor[channel] * sample.step[channel] / sample.unit
    for i in range(sample.starts[channel], sample.n_rows):
        sample.weight[i] = scale if loss.weight == NULL else scale * loss.weight[sample.row[i]]
    if loss.kind == SQUARED:
        # Less the node's mean, or single precision would lose a small signal.
        scale = sample.factor[1] * sample.step[0] / sample.unit
        mean = sample.total[1] / sample.total[0]
        for i in range(sample.n_rows):
            sample.target[i] = scale * loss.target[sample.row[i]] - mean * sample.weight[i]


cdef inline void draw_sample(Work* work, const Loss* loss, const Rows* rows) noexcept nogil:
    """List the rows by channel. Large classes are thinned: it is faster, and varies the search."""
    cdef Sample* sample = &work.sample
    cdef const Chunk* chunk = rows.chunks
    cdef const Chunk* last = chunk + rows.n_chunks
    cdef const Chunk* end
    cdef int channel, count, halvings
    cdef int n_classes = 1 if loss.kind == SQUARED else sample.n_channels
    cdef int size = max(rows.count >> work.thinning, 384 + 64 * n_classes)
    cdef int quota = max(1, min(size, MAX_SAMPLE * 7 // 8) // n_classes)
    if work.thinning == 0 and rows.count <= MAX_SAMPLE:
        quota = rows.count
    sample.unit = mass_of(loss, sample.total, sample.n_channels) / rows.count
    sample.n_rows = sample.starts[0] = 0
    for channel in range(sample.n_channels):
        end, count, halvings = chunk, 0, 0
        while end < last and sample.channel_of[end.label] == channel:
            count += popcount(end.bits)
            end += 1
        while count >> halvings > quota:
            halvings += 1
        list_rows(work, chunk, end, halvings)
        sample.starts[channel + 1], chunk = sample.n_rows, end
        if sample.n_rows > sample.starts[channel]:
            sample.step[channel] = count / <float>(sample.n_rows - sample.starts[channel])
            weigh_rows(work, loss, channel)
    work.spent += 60 * n_classes + 14 * rows.n_chunks + 3 * sample.n_rows
