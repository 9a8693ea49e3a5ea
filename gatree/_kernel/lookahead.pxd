# The split that is best once both of its sides are split again: a solver for two levels, over
# coarse bins and up to LANES features. It finds what no greedy step can see, such as XOR.

from libc.stdint cimport uint16_t
from libc.string cimport memset

from gatree._kernel.histogram cimport (
    Bins, Scores, add_rows, clear, fill_bins, first_rank, gather_lanes, take_neighbours,
    plan_bins, score_cuts,
)
from gatree._kernel.loss cimport Loss, leaf_loss
from gatree._kernel.nodes cimport (
    LEAF, Node, Question, flip_code, is_leaf, left_of, right_of, subset_question,
    threshold_question,
)
from gatree._kernel.rng cimport random_below
from gatree._kernel.sample cimport draw_sample, mass_of, open_channels
from gatree._kernel.simd cimport LANES, LOG, MAX_CHANNELS, SQUARED, Histogram
from gatree._kernel.work cimport MAX_BINS, MAX_CELLS, Rows, Work


cdef inline void add_lane(Bins* bins, int feature) noexcept nogil:
    cdef int lane
    for lane in range(bins.histogram.n_lanes):
        if bins.feature[lane] == feature:
            return
    bins.feature[bins.histogram.n_lanes] = feature
    bins.histogram.n_lanes += 1


cdef inline void choose_lanes(Work* work, Bins* bins, const Node* hint) noexcept nogil:
    """Take all features if they fit, or else some that `hint` uses and the rest at random."""
    cdef const Node* node
    cdef int level, _attempt
    if work.ranks.n_features <= LANES:
        take_neighbours(work, bins, 0)
        return
    bins.histogram.n_lanes = 0
    for _attempt in range(LANES // 4):
        node, level = hint, work.height
        while not is_leaf(node) and bins.histogram.n_lanes < LANES // 2:
            add_lane(bins, node.question.feature)
            node = right_of(node, level) if random_below(&work.random, 2) else left_of(node)
            level -= 1
    while bins.histogram.n_lanes < LANES:
        add_lane(bins, random_below(&work.random, work.ranks.n_features))
    gather_lanes(work, bins)


cdef inline double best_score(
    Work* work, const Loss* loss, Histogram* side, float* mass
) noexcept nogil:
    """The score of one side: of its best split, or of a leaf if no split pays."""
    cdef Scores scores
    cdef double* sums = work.sides
    cdef double best, cost = work.split_cost / work.sample.unit
    cdef int k
    cdef Loss plain = loss[0]
    plain.cost = NULL
    for k in range(side.n_channels):
        sums[k] = side.total[k]
    mass[0] = mass_of(loss, sums, side.n_channels)
    best = -leaf_loss(&plain, sums, side.n_channels)
    # The vector scan counts what a leaf gets right, and in bits.
    if loss.kind == LOG:
        best, cost = best * 1.4426950408889634, cost * 1.4426950408889634
    elif loss.kind != SQUARED:
        best += mass[0]
    if mass[0] >= 2 * side.least:
        score_cuts(work, side, &scores)
        for k in range(side.n_lanes):
            best = max(best, scores.score[k] - cost)
    return best


cdef inline void sort_by_bin(Work* work, const Bins* bins, int lane, int* ends) noexcept nogil:
    cdef const uint16_t* cells = work.sample.cells + lane
    cdef unsigned int reciprocal = (1 << 20) // bins.histogram.n_channels + 1
    cdef int i, bin, total = 0
    memset(ends, 0, MAX_BINS * sizeof(int))
    for i in range(work.sample.n_rows):
        ends[(cells[i * LANES] >> 4) * reciprocal >> 20] += 1
    for bin in range(bins.histogram.n_bins):
        ends[bin], total = total, total + ends[bin]
    for i in range(work.sample.n_rows):
        bin = (cells[i * LANES] >> 4) * reciprocal >> 20
        work.order[ends[bin]] = i
        ends[bin] += 1
    work.spent += 100 + 6 * work.sample.n_rows


cdef inline Question question_at(Work* work, int feature, int cut) noexcept nogil:
    """Missing values and ranks below `cut` go left. Codes are ordered by their mean target."""
    cdef Question question = subset_question(feature)
    cdef int code
    if not work.ranks.n_levels[feature]:
        return threshold_question(feature, cut, True)
    cut = min(cut, work.ranks.n_levels[feature] + 1)
    for code in range(not work.ranks.has_missing[feature], cut):
        flip_code(question.subset, code)
    return question


cdef inline Question look_ahead(
    Work* work, const Loss* loss, const Rows* rows, const Node* hint, int n_roots
) noexcept nogil:
    """Try `n_roots` features for the upper split."""
    cdef Bins bins
    cdef Histogram left, right
    cdef float left_total[MAX_CHANNELS]
    cdef float right_total[MAX_CHANNELS]
    cdef int ends[MAX_BINS]
    cdef int roots[LANES]
    cdef float* counts = work.histograms + MAX_CELLS
    cdef Question question = subset_question(LEAF)
    cdef int i, k, n, lane, bin, added, phase
    cdef float left_mass, right_mass
    cdef double score, best = -1e300
    open_channels(work, loss, rows)
    if work.sample.n_channels < 2:
        return question
    draw_sample(work, loss, rows)
    plan_bins(work, loss, &bins, min(32, 8 + work.sample.n_rows // (10 * work.sample.n_channels)))
    choose_lanes(work, &bins, hint)
    fill_bins(work, &bins)
    n = bins.histogram.n_channels
    left = right = bins.histogram
    left.counts = right.less = counts
    left.total, right.total = left_total, right_total
    for i in range(left.n_lanes):
        k = random_below(&work.random, i + 1)
        roots[i] = i
        roots[i], roots[k] = roots[k], roots[i]
    for i in range(min(n_roots, left.n_lanes)):
        lane, added = roots[i], 0
        phase = random_below(&work.random, 2)
        sort_by_bin(work, &bins, lane, ends)
        clear(work, &bins, counts)
        memset(left_total, 0, n * sizeof(float))
        for bin in range(left.n_bins - 1):
            if ends[bin] == work.sample.n_rows:
                break
            for k in range(n):
                left_total[k] += work.histograms[(bin * n + k) * LANES + lane]
                right_total[k] = bins.total[k] - left_total[k]
            # Skip every other cut, but only for its neighbour: a feature of few values loses none.
            if ends[bin] == added or (
                (bin + phase) % 2 and ends[bin] < ends[bin + 1] < work.sample.n_rows
            ):
                continue
            add_rows(work, &bins, work.order, added, ends[bin], counts)
            added = ends[bin]
            score = best_score(work, loss, &left, &left_mass)
            score += best_score(work, loss, &right, &right_mass)
            if score > best and min(left_mass, right_mass) >= left.least:
                best = score
                question = question_at(work, bins.feature[lane], first_rank(&bins, lane, bin + 1))
    return question
