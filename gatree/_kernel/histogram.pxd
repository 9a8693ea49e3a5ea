# The coarse step of a split search: bin a sample for up to LANES features at once, over the range
# that each takes at this node, and score every cut between two bins.

from libc.stdint cimport int32_t, uint16_t
from libc.string cimport memset

from gatree._kernel.loss cimport Loss
from gatree._kernel.nodes cimport TOP_RANK
from gatree._kernel.rng cimport random_below
from gatree._kernel.simd cimport (
    LANES, LOG, MAX_CHANNELS, SQUARED, Grid, Histogram, gt_bin, gt_range, gt_scan,
)
from gatree._kernel.work cimport MAX_BINS, MAX_CELLS, Sample, Work, column_of


cdef struct Bins:
    Histogram histogram
    int32_t feature[LANES]
    const uint16_t* ranks  # of the first lane, by row; NULL once the sample's cells have them
    Grid grid
    bint trimmed
    float total[MAX_CHANNELS]


cdef struct Scores:  # the best cut of each lane
    float score[LANES]
    float last_bin[LANES]
    bint missing_left[LANES]


cdef inline float add_floats(const float* values, int start, int end) noexcept nogil:
    cdef float parts[4]
    cdef int i, j
    parts[0] = parts[1] = parts[2] = parts[3] = 0
    for i in range(start, end - 3, 4):
        for j in range(4):
            parts[j] += values[i + j]
    for i in range(end - (end - start) % 4, end):
        parts[0] += values[i]
    return parts[0] + parts[1] + parts[2] + parts[3]


cdef inline void plan_bins(Work* work, const Loss* loss, Bins* bins, int n_bins) noexcept nogil:
    cdef Histogram* histogram = &bins.histogram
    cdef const Sample* sample = &work.sample
    cdef int channel, start, end
    cdef float weight, lightest = 1
    histogram.kind = loss.kind
    histogram.n_channels = min(sample.n_channels, MAX_CHANNELS)
    histogram.n_bins = max(8, min(n_bins, MAX_BINS, MAX_CELLS // LANES // histogram.n_channels))
    histogram.counts = work.histograms
    histogram.less = work.histograms + 2 * MAX_CELLS
    histogram.total = bins.total
    memset(bins.total, 0, histogram.n_channels * sizeof(float))
    for channel in range(sample.n_channels):
        start, end = sample.starts[channel], sample.starts[channel + 1]
        weight = add_floats(sample.weight, start, end)
        bins.total[channel % MAX_CHANNELS] += weight
        if end > start:
            lightest = min(lightest, weight / (sample.step[channel] * (end - start)))
    # The lightest class's weight stands in for a count of rows here; the exact step counts.
    histogram.least = max(1e-3, (loss.min_leaf - 0.5) * lightest if loss.min_leaf > 1 else 0)
    if loss.kind == SQUARED:
        bins.total[1] = add_floats(sample.target, 0, sample.n_rows)
    # No best cut lies inside a tail of one class, unless the other side needs its rows.
    bins.trimmed = loss.kind != SQUARED and (loss.min_leaf == 1 or random_below(&work.random, 2))
    work.spent += sample.n_rows


cdef inline void take_neighbours(Work* work, Bins* bins, int first) noexcept nogil:
    """Give the lanes to the features from `first` on."""
    cdef int lane
    bins.histogram.n_lanes = min(LANES, work.ranks.n_features - first)
    for lane in range(bins.histogram.n_lanes):
        bins.feature[lane] = first + lane
    if work.ranks.by_row == NULL:
        gather_lanes(work, bins)
    else:
        bins.ranks = work.ranks.by_row + first


cdef inline void gather_lanes(Work* work, Bins* bins) noexcept nogil:
    cdef Sample* sample = &work.sample
    cdef const uint16_t* column
    cdef int i, lane
    bins.ranks = NULL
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
            cells = sample.cells + row * LANES
            weight, target = sample.weight[row], sample.target[row]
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


cdef inline void find_range(Work* work, Bins* bins) noexcept nogil:
    """Set the grid to the sample's ranks or, trimmed, to those that two classes reach."""
    cdef const Sample* sample = &work.sample
    cdef Grid one, first, second  # of one class; the widest of all, and the next
    cdef int channel, lane, start
    for lane in range(LANES):
        first.under[lane] = second.under[lane] = TOP_RANK
        first.top[lane] = second.top[lane] = 0
    for channel in range(sample.n_channels):
        start = sample.starts[channel]
        gt_range(
            bins.ranks, work.ranks.n_features, sample.row + start,
            sample.starts[channel + 1] - start, sample.cells + start * LANES, one.under, one.top,
        )
        for lane in range(LANES):
            second.under[lane] = min(second.under[lane], max(first.under[lane], one.under[lane]))
            first.under[lane] = min(first.under[lane], one.under[lane])
            second.top[lane] = max(second.top[lane], min(first.top[lane], one.top[lane]))
            first.top[lane] = max(first.top[lane], one.top[lane])
    bins.grid = first
    for lane in range(LANES if bins.trimmed else 0):
        if second.top[lane]:
            bins.grid.under[lane] = min(second.under[lane], second.top[lane])
            bins.grid.top[lane] = max(second.under[lane], second.top[lane])


cdef inline void fill_bins(Work* work, Bins* bins) noexcept nogil:
    """Count the sample. The bins' width varies at random, so that no cut is always hidden."""
    cdef const Sample* sample = &work.sample
    cdef Grid* grid = &bins.grid
    cdef int lane, channel, start, n_channels = bins.histogram.n_channels
    cdef float extent = (bins.histogram.n_bins - 3 << 16) - 2 - random_below(&work.random, 1 << 16)
    find_range(work, bins)
    for lane in range(LANES):
        grid.under[lane] = min(grid.under[lane], grid.top[lane])
        grid.scale[lane] = <uint16_t>min(
            <float>65535, extent / (grid.top[lane] - grid.under[lane] + 1)
        )
    for channel in range(sample.n_channels):
        start = sample.starts[channel]
        gt_bin(
            sample.cells + start * LANES, sample.starts[channel + 1] - start, grid,
            n_channels * LANES, channel % MAX_CHANNELS * LANES,
        )
    work.spent += 200 + 50 * sample.n_channels + 6 * sample.n_rows
    clear(work, bins, work.histograms)
    add_rows(work, bins, NULL, 0, sample.n_rows, work.histograms)


cdef inline int first_rank(const Bins* bins, int lane, int bin) noexcept nogil:
    """The lowest rank in or above a bin."""
    cdef int under = bins.grid.under[lane], top = bins.grid.top[lane], scale = bins.grid.scale[lane]
    cdef int bin_of_top = 1 + (top > under) + (<unsigned int>(top - under) * scale >> 16)
    if bin <= 1:
        return 1
    if bin > bin_of_top:
        return top + 1 if bin == bin_of_top + 1 else TOP_RANK
    return under + max(1, ((bin - 2 << 16) + scale - 1) // scale)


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
