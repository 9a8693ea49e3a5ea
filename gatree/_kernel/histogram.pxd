# The coarse step of a split search: bin a sample for up to LANES features at once, over the range
# that each takes at this node, and score every cut between two bins.

from libc.stdint cimport int32_t, uint16_t
from libc.string cimport memcpy, memset

from gatree._kernel.loss cimport Loss
from gatree._kernel.nodes cimport TOP_RANK
from gatree._kernel.rng cimport random_below
from gatree._kernel.simd cimport (
    LANES, LOG, MAX_CHANNELS, SQUARED, Histogram, gt_bin, gt_range, gt_scan,
)
from gatree._kernel.work cimport MAX_BINS, MAX_CELLS, Sample, Work, column_of


cdef struct Bins:
    Histogram histogram
    int32_t feature[LANES]
    uint16_t under[LANES]
    uint16_t scale[LANES]
    float total[MAX_CHANNELS]


cdef struct Scores:  # the best cut of each lane
    float score[LANES]
    float last_bin[LANES]
    bint missing_left[LANES]


cdef inline void plan_bins(Work* work, const Loss* loss, Bins* bins, int n_bins) noexcept nogil:
    cdef Histogram* histogram = &bins.histogram
    cdef const Sample* sample = &work.sample
    cdef int i = 0, channel
    cdef float weight
    histogram.kind = loss.kind
    histogram.n_channels = min(sample.n_channels, MAX_CHANNELS)
    histogram.n_bins = max(4, min(n_bins, MAX_BINS, MAX_CELLS // LANES // histogram.n_channels))
    histogram.counts = work.histograms
    histogram.less = work.histograms + 2 * MAX_CELLS
    histogram.total = bins.total
    # Weight stands in for a count of rows here; the exact step counts.
    histogram.least = loss.min_leaf - 0.5 if loss.min_leaf > 1 else 1e-3
    memset(bins.total, 0, histogram.n_channels * sizeof(float))
    while i < sample.n_rows:
        channel, weight = sample.channel[i], 0
        while i < sample.n_rows and sample.channel[i] == channel:
            weight += sample.weight[i]
            i += 1
        bins.total[channel] += weight
    if loss.kind == SQUARED:
        weight = 0
        for i in range(sample.n_rows):
            weight += sample.target[i]
        bins.total[1] = weight
    work.spent += 3 * sample.n_rows


cdef inline void gather_neighbours(Work* work, Bins* bins, int first) noexcept nogil:
    """Fill the lanes with the features from `first` on."""
    cdef Sample* sample = &work.sample
    cdef Py_ssize_t i, width = work.ranks.n_features
    cdef const uint16_t* ranks = work.ranks.by_row
    cdef uint16_t* cells = sample.cells
    bins.histogram.n_lanes = min(LANES, width - first)
    for i in range(bins.histogram.n_lanes):
        bins.feature[i] = first + i
    if ranks == NULL:
        gather_lanes(work, bins)
        return
    for i in range(sample.n_rows):
        memcpy(cells + i * LANES, ranks + sample.row[i] * width + first, 2 * LANES)
    work.spent += 3 * sample.n_rows


cdef inline void gather_lanes(Work* work, Bins* bins) noexcept nogil:
    cdef Sample* sample = &work.sample
    cdef const uint16_t* column
    cdef int i, lane
    for lane in range(bins.histogram.n_lanes):
        column = column_of(work, bins.feature[lane])
        for i in range(sample.n_rows):
            sample.cells[i * LANES + lane] = column[sample.row[i]]
    work.spent += 2 * sample.n_rows * bins.histogram.n_lanes


cdef inline void add_rows(
    Work* work, const Bins* bins, const uint16_t* order, int start, int end, float* counts
) noexcept nogil:
    """Add the sample's rows `order[start:end]`. Most of a fit's time is spent here."""
    cdef const Sample* sample = &work.sample
    cdef int i, row, lane, n_lanes = bins.histogram.n_lanes
    cdef const uint16_t* cells
    cdef float weight, target
    if bins.histogram.kind == SQUARED:
        for i in range(start, end):
            row = i if order == NULL else order[i]
            cells, weight, target = sample.cells + row * LANES, sample.weight[row], sample.target[row]
            for lane in range(n_lanes):
                counts[cells[lane]] += weight
                counts[cells[lane] + LANES] += target
    else:
        for i in range(start, end):
            row = i if order == NULL else order[i]
            cells, weight = sample.cells + row * LANES, sample.weight[row]
            for lane in range(0, n_lanes, 2):
                counts[cells[lane]] += weight
                counts[cells[lane + 1]] += weight
    work.spent += (end - start) * (3 + n_lanes * (5 if bins.histogram.kind == SQUARED else 3) // 2)


cdef inline void clear(Work* work, const Bins* bins, float* counts) noexcept nogil:
    cdef int size = bins.histogram.n_bins * bins.histogram.n_channels * LANES
    memset(counts, 0, size * sizeof(float))
    work.spent += size // 8


cdef inline void fill_bins(Work* work, Bins* bins) noexcept nogil:
    """Count the gathered ranks. The bins start at random, so that no cut is always hidden."""
    cdef Sample* sample = &work.sample
    cdef uint16_t top[LANES]
    cdef int lane, width, n_bins = bins.histogram.n_bins - 1
    cdef int shift = random_below(&work.random, 256)
    gt_range(sample.cells, sample.n_rows, bins.under, top)
    for lane in range(LANES):
        bins.scale[lane] = 0
        if lane < bins.histogram.n_lanes and top[lane] > bins.under[lane]:
            width = top[lane] - bins.under[lane]
            bins.under[lane] -= min(bins.under[lane], width // n_bins * shift >> 8)
            bins.scale[lane] = min(65535, (n_bins << 16) // (top[lane] - bins.under[lane] + 1))
    gt_bin(
        sample.cells, sample.n_rows, bins.under, bins.scale, bins.histogram.n_channels * LANES,
        sample.channel,
    )
    work.spent += 300 + 3 * sample.n_rows
    clear(work, bins, work.histograms)
    add_rows(work, bins, NULL, 0, sample.n_rows, work.histograms)


cdef inline int first_rank(const Bins* bins, int lane, int bin) noexcept nogil:
    """The lowest rank in or above a bin."""
    if bin <= 1:
        return 1
    if bins.scale[lane] == 0 or bin >= bins.histogram.n_bins:
        return TOP_RANK
    return min(TOP_RANK, bins.under[lane] + (((bin - 1) << 16) - 1) // bins.scale[lane] + 1)


cdef inline void score_cuts(Work* work, Histogram* histogram, Scores* best) noexcept nogil:
    cdef Scores other
    cdef int lane
    histogram.first_bin = 1
    gt_scan(histogram, best.score, best.last_bin)
    memset(best.missing_left, 0, sizeof(best.missing_left))
    if work.ranks.any_missing:
        histogram.first_bin = 0
        gt_scan(histogram, other.score, other.last_bin)
        for lane in range(histogram.n_lanes):
            if other.score[lane] > best.score[lane]:
                best.score[lane], best.last_bin[lane] = other.score[lane], other.last_bin[lane]
                best.missing_left[lane] = True
    work.spent += (1 + work.ranks.any_missing) * (
        60 + histogram.n_bins * (histogram.n_lanes + 7 >> 3)
        * (2 + 2 * histogram.n_channels) * (5 if histogram.kind == LOG else 1)
    )
