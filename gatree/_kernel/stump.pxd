# The best single split of a set of rows: coarse bins choose a few features, exact ranks decide.

from gatree._kernel.histogram cimport (
    Bins, Scores, fill_bins, first_rank, take_neighbours, plan_bins, score_cuts,
)
from gatree._kernel.loss cimport Loss
from gatree._kernel.nodes cimport LEAF, TOP_RANK, Question
from gatree._kernel.rng cimport random_below, random_share
from gatree._kernel.sample cimport Proposal, draw_sample, no_proposal, open_channels
from gatree._kernel.simd cimport LANES
from gatree._kernel.subsets cimport best_subset
from gatree._kernel.thresholds cimport best_threshold
from gatree._kernel.work cimport Rows, Work, stopped


cdef enum:
    N_FINALISTS = 4
    REACH = 512  # in ranks, to each side of a threshold that is already good
    FEW_ROWS = 16  # so few that a window would save nothing


cdef struct Finalist:
    float score
    int feature, start, end


cdef inline void enter(
    Finalist* finalists, const Bins* bins, const Scores* scores, int lane
) noexcept nogil:
    cdef int i = N_FINALISTS - 1, bin = <int>scores.last_bin[lane]
    while i and finalists[i - 1].score < scores.score[lane]:
        finalists[i] = finalists[i - 1]
        i -= 1
    finalists[i] = Finalist(
        scores.score[lane], bins.feature[lane], first_rank(bins, lane, bin),
        first_rank(bins, lane, bin + 2),
    )


cdef inline void refine(
    Work* work, const Loss* loss, const Rows* rows, const Finalist* finalist, Proposal* best
) noexcept nogil:
    """Try the cuts in a finalist's window, or all cuts if none of those leaves enough rows."""
    cdef Proposal found = no_proposal()
    if rows.count > FEW_ROWS:
        best_threshold(work, loss, rows, finalist.feature, finalist.start, finalist.end, &found)
    if found.question.feature == LEAF:
        best_threshold(work, loss, rows, finalist.feature, 1, TOP_RANK, &found)
    if found.loss < best.loss:
        best[0] = found


cdef inline void search_features(
    Work* work, const Loss* loss, const Rows* rows, double share, int n_finalists,
    Proposal* best
) noexcept nogil:
    """Try a random `share` of the features. The channels must be open."""
    cdef Finalist finalists[N_FINALISTS]
    cdef Bins bins
    cdef Scores scores
    cdef int i, group, first, lane, feature, wanted, n_features = work.ranks.n_features
    cdef int certain = random_below(&work.random, n_features)
    for i in range(N_FINALISTS):
        finalists[i].score, finalists[i].feature = -1e38, LEAF
    draw_sample(work, loss, rows)
    plan_bins(work, loss, &bins, min(32 if work.thinning else 64, 8 + work.sample.n_rows // 6))
    for group in range((n_features + LANES - 1) // LANES):
        first, wanted = group * LANES, 0
        for feature in range(first, min(n_features, first + LANES)):
            if share >= 1 or feature == certain or random_share(&work.random) < share:
                if work.ranks.n_levels[feature]:
                    best_subset(work, loss, feature, best)
                else:
                    wanted |= 1 << feature - first
        if not wanted or (first and stopped(work)):
            continue
        take_neighbours(work, &bins, first)
        fill_bins(work, &bins)
        score_cuts(work, &bins.histogram, &scores)
        for i in range(bins.histogram.n_lanes):
            lane = (i + certain) % bins.histogram.n_lanes  # ties fall at random
            if wanted >> lane & 1 and scores.score[lane] > finalists[N_FINALISTS - 1].score:
                enter(finalists, &bins, &scores, lane)
    for i in range(n_finalists):
        if finalists[i].feature != LEAF:
            refine(work, loss, rows, finalists + i, best)


cdef inline Proposal exact_split(Work* work, const Loss* loss, const Rows* rows) noexcept nogil:
    """The best split, with no coarse step."""
    cdef Proposal best = no_proposal()
    cdef int feature
    cdef bint drawn = False
    open_channels(work, loss, rows)
    for feature in range(work.ranks.n_features if work.sample.n_channels > 1 else 0):
        if not work.ranks.n_levels[feature]:
            best_threshold(work, loss, rows, feature, 1, TOP_RANK, &best)
        else:
            if not drawn:
                draw_sample(work, loss, rows)
                drawn = True
            best_subset(work, loss, feature, &best)
        if stopped(work):
            break
    return best


cdef inline Proposal best_split(
    Work* work, const Loss* loss, const Rows* rows, const Question* current
) noexcept nogil:
    """The best split, near `current` or anywhere. It leaves the channels open."""
    cdef Proposal best = no_proposal()
    cdef int reach = REACH + TOP_RANK * 8 // max(1, rows.count)
    open_channels(work, loss, rows)
    if work.sample.n_channels < 2:
        return best
    if current.feature != LEAF and current.cut:
        best_threshold(
            work, loss, rows, current.feature, max(1, current.cut - reach),
            min(TOP_RANK, current.cut + reach), &best,
        )
    search_features(work, loss, rows, 1, 2 if work.thinning else N_FINALISTS, &best)
    return best
