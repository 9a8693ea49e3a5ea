# The exact local step: hold a node's two subtrees fixed, and find the split that best sends each
# row to the one it prefers. That is a stump on two classes, whatever the tree's own loss.

from libc.math cimport fabs
from libc.stdint cimport uint64_t

from gatree._kernel.loss cimport Loss, natural_log
from gatree._kernel.nodes cimport Node, is_leaf, left_of, right_of
from gatree._kernel.route cimport first_row, goes_left, number_of, split_rows, tally
from gatree._kernel.sample cimport mass_of
from gatree._kernel.simd cimport BRIER, ERROR, SQUARED, Chunk, popcount
from gatree._kernel.work cimport Rows, Work


cdef inline void mark_hits(
    Work* work, const Node* node, int height, const Rows* rows, uint64_t* marks
) noexcept nogil:
    """Set `marks[2 * chunk number]` for the rows that a subtree labels rightly."""
    cdef Rows left, right
    cdef const Chunk* chunks = rows.chunks
    cdef const uint64_t* masks = work.masks
    cdef int i
    cdef unsigned int first, second
    if is_leaf(node):
        first = node.label
        for i in range(rows.n_chunks):
            if chunks[i].label == first:
                marks[2 * number_of(chunks + i)] |= chunks[i].bits
        work.spent += 3 * rows.n_chunks
    elif node.n_leaves == 2:
        first, second = left_of(node).label, right_of(node, height).label
        goes_left(work, &node.question, rows, work.masks)
        for i in range(rows.n_chunks):
            marks[2 * number_of(chunks + i)] |= (
                masks[i] & -<uint64_t>(chunks[i].label == first)
                | (masks[i] ^ chunks[i].bits) & -<uint64_t>(chunks[i].label == second)
            )
        work.spent += 4 * rows.n_chunks
    elif rows.count:
        split_rows(work, &node.question, rows, &left, &right)
        mark_hits(work, left_of(node), height - 1, &left, marks)
        mark_hits(work, right_of(node, height), height - 1, &right, marks)


cdef inline double price_classes(
    Work* work, const Node* leaf, const Rows* rows, int side, double* prices
) noexcept nogil:
    """Set a leaf's loss for a unit of each class's weight, and return that for a unit of target.

    The leaf keeps the prediction that it has from its own rows, which `marks` holds.
    """
    cdef const Loss* loss = &work.loss
    cdef double* sums = prices + loss.n_sums
    cdef double mass, squares = 0
    cdef int k, count, n = loss.n_sums
    if loss.kind == ERROR:
        for k in range(n):
            prices[k] = loss.factor[k] * loss.cost[k * n + leaf.label]
        return 0
    for k in range(rows.n_chunks):
        work.masks[k] = rows.chunks[k].bits & work.marks[2 * number_of(rows.chunks + k) + side]
    count = tally(work, loss, rows, work.masks, sums)
    for k in range(n):
        sums[k] *= loss.factor[k]
    mass = mass_of(loss, sums, n)
    for k in range(n):
        sums[k] /= mass
        squares += sums[k] * sums[k]
    if loss.kind == SQUARED:
        prices[0] = loss.factor[0] * sums[1] * sums[1]
        return -2 * loss.factor[1] * sums[1]
    for k in range(n):
        if loss.kind == BRIER:
            prices[k] = loss.factor[k] * (squares - 2 * sums[k])
        else:
            prices[k] = loss.factor[k] * -natural_log(sums[k] if sums[k] else 0.25 / count)
    return 0


cdef inline void add_losses(
    Work* work, const Node* node, int height, const Rows* rows, int side
) noexcept nogil:
    """Leave each row's loss on the left, less its loss on the right, in `preference`."""
    cdef Rows left, right
    cdef const Loss* loss = &work.loss
    cdef const Chunk* chunk
    cdef double price, slope, value
    cdef uint64_t bits
    cdef Py_ssize_t row
    cdef int i
    if not is_leaf(node):
        split_rows(work, &node.question, rows, &left, &right)
        add_losses(work, left_of(node), height - 1, &left, side)
        add_losses(work, right_of(node, height), height - 1, &right, side)
        return
    slope = price_classes(work, node, rows, side, work.sides)
    for i in range(rows.n_chunks):
        chunk = rows.chunks + i
        bits, price = chunk.bits, work.sides[chunk.label]
        while bits:
            row = first_row(chunk, bits)
            value = price if loss.weight == NULL else price * loss.weight[row]
            if loss.target != NULL:
                value += slope * loss.target[row]
            work.preference[row] = work.preference[row] - value if side else value
            bits &= bits - 1
    work.spent += 20 * loss.n_sums + 15 * rows.n_chunks + 3 * <Py_ssize_t>rows.count


cdef inline void mark_by_losses(
    Work* work, const Node* node, int height, const Rows* rows
) noexcept nogil:
    cdef const Chunk* chunk
    cdef uint64_t bits, lowest, to_left, to_right
    cdef double* value
    cdef int i
    goes_left(work, &node.question, rows, work.masks)
    for i in range(rows.n_chunks):
        work.marks[2 * number_of(rows.chunks + i)] = work.masks[i]
        work.marks[2 * number_of(rows.chunks + i) + 1] = ~work.masks[i]
    add_losses(work, left_of(node), height - 1, rows, 0)
    add_losses(work, right_of(node, height), height - 1, rows, 1)
    for i in range(rows.n_chunks):
        chunk = rows.chunks + i
        bits, to_left, to_right = chunk.bits, 0, 0
        while bits:
            value, lowest = work.preference + first_row(chunk, bits), bits & -bits
            to_left |= lowest & -<uint64_t>(value[0] < 0)
            to_right |= lowest & -<uint64_t>(value[0] > 0)
            value[0] = fabs(value[0])
            bits ^= lowest
        work.marks[2 * number_of(chunk)], work.marks[2 * number_of(chunk) + 1] = to_left, to_right
    work.spent += 15 * rows.n_chunks + 4 * <Py_ssize_t>rows.count


cdef inline void weigh_chunk(Work* work, const Chunk* chunk, uint64_t bits) noexcept nogil:
    cdef Py_ssize_t row
    work.spent += 12 + 2 * popcount(bits)
    while bits:
        row = first_row(chunk, bits)
        work.preference[row] = work.loss.factor[chunk.label] * (
            1 if work.loss.weight == NULL else work.loss.weight[row]
        )
        bits &= bits - 1


cdef inline void pose_choice(
    Work* work, const Node* node, int height, const Rows* rows, Loss* choice, double* factor,
    Rows* choosers,
) noexcept nogil:
    """List the rows that prefer a side, labelled 0 for left and 1 for right, and their loss."""
    cdef const Loss* loss = &work.loss
    cdef bint counted = loss.kind == ERROR and loss.cost == NULL
    cdef bint weighted = not counted or loss.weight != NULL
    cdef const Chunk* chunk
    cdef Chunk* out = rows.free
    cdef uint64_t* marks
    cdef int i, side, count = 0
    if counted:
        for i in range(rows.n_chunks):
            marks = work.marks + 2 * number_of(rows.chunks + i)
            marks[0] = marks[1] = 0
        mark_hits(work, left_of(node), height - 1, rows, work.marks)
        mark_hits(work, right_of(node, height), height - 1, rows, work.marks + 1)
        for i in range(loss.n_sums):
            weighted |= loss.factor[i] != loss.factor[0]
    else:
        mark_by_losses(work, node, height, rows)
    for side in range(2):
        for i in range(rows.n_chunks):
            chunk = rows.chunks + i
            marks = work.marks + 2 * number_of(chunk)
            out.bits, out.word, out.label = marks[side] & ~marks[1 - side], chunk.word, side
            if counted and weighted:
                weigh_chunk(work, chunk, out.bits)
            count += popcount(out.bits)
            out += out.bits != 0
    work.spent += 10 * rows.n_chunks
    choosers[0] = Rows(rows.free, out - rows.free, count, out)
    factor[0] = factor[1] = 1 if weighted else loss.factor[0]
    choice[0] = Loss(ERROR, 2, NULL, NULL, factor, NULL, 1, loss.subset_cost)
    if weighted:
        choice.weight = work.preference
