# Reading a tree's leaves as they stand, from the left: their sums, their rows, their outline.

from libc.stdint cimport int32_t, uint16_t, uint64_t

from gatree._kernel.loss cimport Loss
from gatree._kernel.nodes cimport (
    MISSING, TOP_RANK, Node, Question, is_leaf, left_of, right_of, threshold_question,
)
from gatree._kernel.route cimport first_row, goes_left, split_rows, tally
from gatree._kernel.work cimport Rows, Work, column_of


cdef enum:
    NEAR = 128  # ranks


cdef struct Outline:  # a live node, and what its rows show of the feature that it asks about
    int32_t position  # in the implicit array
    int32_t end  # one past its subtree, among the live nodes
    int32_t count
    int32_t low  # the highest rank that goes left, or MISSING
    int32_t high  # the lowest rank that goes right, or TOP_RANK
    uint64_t seen[4]  # which of the first ranks, or codes, occur


cdef inline double* sum_leaves(
    Work* work, const Loss* loss, const Node* node, int height, const Rows* rows, double* sums
) noexcept nogil:
    cdef Rows left, right
    if is_leaf(node):
        tally(work, loss, rows, NULL, sums)
        return sums + loss.n_sums
    split_rows(work, &node.question, rows, &left, &right)
    sums = sum_leaves(work, loss, left_of(node), height - 1, &left, sums)
    return sum_leaves(work, loss, right_of(node, height), height - 1, &right, sums)


cdef inline int number_rows(
    Work* work, const Node* node, int height, const Rows* rows, int number, int32_t* leaves
) noexcept nogil:
    cdef Rows left, right
    cdef uint64_t bits
    cdef int i
    if not is_leaf(node):
        split_rows(work, &node.question, rows, &left, &right)
        number = number_rows(work, left_of(node), height - 1, &left, number, leaves)
        return number_rows(work, right_of(node, height), height - 1, &right, number, leaves)
    for i in range(rows.n_chunks):
        bits = rows.chunks[i].bits
        while bits:
            leaves[first_row(rows.chunks + i, bits)] = number
            bits &= bits - 1
    return number + 1


cdef inline void note_codes(
    const uint16_t* column, const Rows* rows, uint64_t* seen
) noexcept nogil:
    cdef uint64_t bits
    cdef int i, code
    for i in range(rows.n_chunks):
        bits = rows.chunks[i].bits
        while bits:
            code = column[first_row(rows.chunks + i, bits)]
            seen[code >> 6] |= 1ULL << (code & 63)
            bits &= bits - 1


cdef inline int extreme_rank(
    Work* work, const Rows* rows, int feature, int bound, bint lowest
) noexcept nogil:
    """The lowest rank below `bound`, or else the highest from it on, among rows with a value."""
    cdef const uint16_t* column = column_of(work, feature)
    cdef Question question = threshold_question(feature, bound, not lowest)
    cdef uint64_t bits
    cdef int i, rank, extreme = TOP_RANK if lowest else MISSING
    goes_left(work, &question, rows, work.masks)
    for i in range(rows.n_chunks):
        bits = work.masks[i] if lowest else work.masks[i] ^ rows.chunks[i].bits
        while bits:
            rank = column[first_row(rows.chunks + i, bits)]
            extreme = min(extreme, rank) if lowest else max(extreme, rank)
            bits &= bits - 1
    return extreme


cdef inline void measure_gap(
    Work* work, const Question* question, const Rows* left, const Rows* right, Outline* outline
) noexcept nogil:
    """Look near the cut first: on many rows, that spares reading nearly all of them."""
    cdef int feature = question.feature
    cdef Question is_missing = threshold_question(feature, 1, True)
    cdef Rows missing, others
    outline.low = extreme_rank(work, left, feature, max(1, question.cut - NEAR), False)
    if outline.low == MISSING:
        outline.low = extreme_rank(work, left, feature, 1, False)
    outline.high = extreme_rank(work, right, feature, min(TOP_RANK, question.cut + NEAR), True)
    if outline.high == TOP_RANK:
        outline.high = extreme_rank(work, right, feature, TOP_RANK, True)
    if work.ranks.has_missing[feature]:
        split_rows(work, &is_missing, left if question.missing_left else right, &missing, &others)
        outline.seen[0] = missing.count > 0
    # A categorical feature of two levels needs no subsets, and has the ranks 1 and 2.
    cdef int one = outline.low, other = outline.high
    if one == MISSING:  # both may lie on one side, facing only missing values
        one = extreme_rank(work, right, feature, 1, False)
    elif other == TOP_RANK:
        other = extreme_rank(work, left, feature, TOP_RANK, True)
    outline.seen[0] |= (1 in (one, other)) << 1 | (2 in (one, other)) << 2


cdef inline int trace(
    Work* work, const Node* root, int position, int height, const Rows* rows, Outline* outlines,
    int n,
) noexcept nogil:
    """Append a subtree's live nodes to the first `n` outlines, and return their new number."""
    cdef const Node* node = root + position
    cdef Outline* outline = outlines + n
    cdef Rows left, right
    outline.position, outline.count = position, rows.count
    n += 1
    if not is_leaf(node):
        split_rows(work, &node.question, rows, &left, &right)
        if node.question.cut:
            measure_gap(work, &node.question, &left, &right, outline)
        else:
            note_codes(column_of(work, node.question.feature), rows, outline.seen)
        n = trace(work, root, position + 1, height - 1, &left, outlines, n)
        n = trace(work, root, position + (1 << height), height - 1, &right, outlines, n)
    outline.end = n
    return n
