# A node's rows, made ready for a split search.

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from gatree._kernel.loss cimport Loss
from gatree._kernel.nodes cimport LEAF, Question, subset_question
from gatree._kernel.rng cimport random_below
from gatree._kernel.route cimport first_row, tally
from gatree._kernel.simd cimport MAX_CHANNELS, SQUARED, Chunk, popcount
from gatree._kernel.work cimport Rows, Sample, Work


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


cdef inline void draw_sample(Work* work, const Loss* loss, const Rows* rows, int size) noexcept nogil:
    """List the rows, or about `size` of them. Only large classes are thinned."""
    cdef Sample* sample = &work.sample
    cdef const Chunk* chunk = rows.chunks
    cdef const Chunk* last = chunk + rows.n_chunks
    cdef const Chunk* end
    cdef int i, start, count, channel, step, skip, n = 0
    cdef int n_classes = 1 if loss.kind == SQUARED else sample.n_channels
    cdef int quota = rows.count if rows.count <= size else max(1, size // n_classes)
    cdef uint64_t bits
    cdef double scale, mean
    sample.unit = mass_of(loss, sample.total, sample.n_channels) / rows.count
    while chunk < last:
        end, count, start = chunk, 0, n
        while end < last and end.label == chunk.label:
            count += popcount(end.bits)
            end += 1
        channel = sample.channel_of[chunk.label]
        step = sample.step[channel] = (count - 1) // quota + 1
        skip = random_below(&work.random, step)
        while chunk < end:
            bits = chunk.bits
            if step == 1:
                while bits:
                    sample.row[n] = first_row(chunk, bits)
                    n += 1
                    bits &= bits - 1
            elif skip >= popcount(bits):
                skip -= popcount(bits)
            else:
                while bits:
                    sample.row[n] = first_row(chunk, bits)
                    n += skip == 0
                    skip = skip - 1 if skip else step - 1
                    bits &= bits - 1
            chunk += 1
        scale = sample.factor[channel] * step / sample.unit
        for i in range(start, n):
            sample.channel[i] = channel % MAX_CHANNELS
        for i in range(start, n):
            sample.weight[i] = scale if loss.weight == NULL else scale * loss.weight[sample.row[i]]
        if loss.kind == SQUARED:
            # Less the node's mean, or single precision would lose a small signal.
            scale = sample.factor[1] * step / sample.unit
            mean = sample.total[1] / sample.total[0]
            for i in range(n):
                sample.target[i] = scale * loss.target[sample.row[i]] - mean * sample.weight[i]
    sample.n_rows = n
    work.spent += 100 + 14 * rows.n_chunks + 3 * n + 2 * min(rows.count, 32 * n)
