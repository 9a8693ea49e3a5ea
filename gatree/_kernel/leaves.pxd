# Reading a tree's leaves as they stand, from the left: their sums, their rows, their outline.

from libc.stdint cimport int32_t, uint16_t, uint64_t

from gatree._kernel.loss cimport Loss
from gatree._kernel.nodes cimport MISSING, TOP_RANK, Node, is_leaf, left_of, right_of
from gatree._kernel.route cimport first_row, goes_left, split_rows, tally
from gatree._kernel.work cimport Rows, Work, column_of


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


cdef inline void measure_side(
    const uint16_t* column, const Rows* rows, bint is_right, bint coded, Outline* outline
) noexcept nogil:
    cdef uint64_t bits
    cdef uint16_t rank, highest = 0, lowest = TOP_RANK, under = TOP_RANK - 1
    cdef int i
    for i in range(rows.n_chunks):
        bits = rows.chunks[i].bits
        while bits:
            rank = column[first_row(rows.chunks + i, bits)]
            highest, lowest = max(highest, rank), min(lowest, rank)
            under = min(under, <uint16_t>(rank - 1))
            if coded:
                outline.seen[rank >> 6] |= 1ULL << (rank & 63)
            bits &= bits - 1
    outline.seen[0] |= lowest == MISSING
    if not coded and highest:  # the levels of a categorical feature that needs no subsets
        outline.seen[0] |= (under == 0) << 1 | (highest == 2) << 2
    if is_right:
        outline.high = under + 1
    else:
        outline.low = highest


cdef inline int trace(
    Work* work, const Node* root, int position, int height, const Rows* rows, Outline* outlines,
    int n,
) noexcept nogil:
    """Append a subtree's live nodes to the first `n` outlines, and return their new number."""
    cdef const Node* node = root + position
    cdef Outline* outline = outlines + n
    cdef Rows left, right
    cdef const uint16_t* column
    outline.position, outline.count = position, rows.count
    n += 1
    if not is_leaf(node):
        column = column_of(work, node.question.feature)
        split_rows(work, &node.question, rows, &left, &right)
        measure_side(column, &left, False, node.question.cut == 0, outline)
        measure_side(column, &right, True, node.question.cut == 0, outline)
        n = trace(work, root, position + 1, height - 1, &left, outlines, n)
        n = trace(work, root, position + (1 << height), height - 1, &right, outlines, n)
    outline.end = n
    return n
