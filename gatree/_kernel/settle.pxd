# Scoring: copy a tree onto a set of rows, label its leaves, and leave out the splits that make
# too small a leaf or do not pay their cost. Every proposal is accepted or refused on this score.

from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport llabs

from gatree._kernel.loss cimport best_label, leaf_loss, work_of_leaf
from gatree._kernel.nodes cimport (
    Node, Question, copy_tree, is_leaf, left_of, make_leaf, right_of,
)
from gatree._kernel.rng cimport mix
from gatree._kernel.route cimport number_of, split_rows, tally
from gatree._kernel.simd cimport SQUARED
from gatree._kernel.subsets cimport surcharge
from gatree._kernel.work cimport Rows, Work


cdef inline uint64_t key_of(Work* work, const Rows* rows, int height) noexcept nogil:
    cdef uint64_t key = work.salt + height
    cdef int i
    work.spent += 3 * rows.n_chunks
    for i in range(rows.n_chunks):
        key += mix(rows.chunks[i].bits + number_of(rows.chunks + i) * 0x9E3779B97F4A7C15ULL)
    return key | 1


cdef inline int64_t cost_of(const Work* work, const Question* question) noexcept nogil:
    return work.split_cost + <int64_t>surcharge(work, &work.loss, question)


cdef inline bint is_final(const Work* work, const Node* node) noexcept nogil:
    """Whether the subtree's whole loss is too small to pay for one more split."""
    return work.loss.kind != SQUARED and node.loss <= work.split_cost


cdef inline void add_up(const Work* work, Node* node, int height) noexcept nogil:
    """Score a split from its children, and drop it unless it saves more than rounding could."""
    cdef const Node* left = left_of(node)
    cdef const Node* right = right_of(node, height)
    node.loss = left.loss + right.loss + cost_of(work, &node.question)
    node.n_leaves = left.n_leaves + right.n_leaves
    if node.leaf_loss <= node.loss + (llabs(node.leaf_loss) >> 48):
        make_leaf(node)


cdef inline void label_node(Work* work, Node* node, const double* sums) noexcept nogil:
    cdef int k, n = work.loss.n_sums
    work.spent += 28 + 3 * n + work_of_leaf(&work.loss, n)
    for k in range(n):
        work.sides[k] = sums[k] * work.loss.factor[k]
    node.label = best_label(&work.loss, work.sides, n)
    node.leaf_loss = <int64_t>leaf_loss(&work.loss, work.sides, n)


cdef inline void join_into(
    Work* work, const Question* question, const Node* first, const Node* second, int their_height,
    Node* node, int height, const Rows* rows, double* sums,
) noexcept nogil:
    cdef Rows left, right
    cdef int k, n = work.loss.n_sums
    split_rows(work, question, rows, &left, &right)
    if min(left.count, right.count) < work.loss.min_leaf:
        settle_into(
            work, first if left.count > right.count else second, their_height, node, height, rows,
            sums,
        )
        return
    settle_into(work, first, their_height, left_of(node), height - 1, &left, sums)
    settle_into(work, second, their_height, right_of(node, height), height - 1, &right, sums + n)
    for k in range(n):
        sums[k] += sums[n + k]
    node.question = question[0]
    node.polished = False
    label_node(work, node, sums)
    add_up(work, node, height)


cdef inline void settle_into(
    Work* work, const Node* source, int its_height, Node* node, int height, const Rows* rows,
    double* sums,
) noexcept nogil:
    cdef uint64_t key = key_of(work, rows, height) if height and work.salt else 0
    if key and source.key == key and its_height == height:
        copy_tree(source, node, height)
        tally(work, &work.loss, rows, NULL, sums)
        return
    if height == 0 or is_leaf(source):
        tally(work, &work.loss, rows, NULL, sums)
        label_node(work, node, sums)
        make_leaf(node)
        node.polished = height == 0 or rows.count < 2 * work.loss.min_leaf or is_final(work, node)
    else:
        join_into(
            work, &source.question, left_of(source), right_of(source, its_height), its_height - 1,
            node, height, rows, sums,
        )
    node.key = key


cdef inline void settle(
    Work* work, const Node* source, int its_height, Node* node, int height, const Rows* rows
) noexcept nogil:
    """Write `source`, cut off at `height` levels, to `node`. The two must not overlap."""
    settle_into(work, source, its_height, node, height, rows, work.sums)


cdef inline void join(
    Work* work, const Question* question, const Node* first, const Node* second, int their_height,
    Node* node, int height, const Rows* rows,
) noexcept nogil:
    """Settle the tree that has this question above these two subtrees."""
    join_into(work, question, first, second, their_height, node, height, rows, work.sums)
    node.key = key_of(work, rows, height)
