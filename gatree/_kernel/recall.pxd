# Scoring with a memory. Crossover leaves most subtrees under the questions that they had, and so
# with the same rows: only the path down to the change needs routing again.

from libc.stdint cimport int32_t, int64_t, uint64_t

from gatree._kernel.nodes cimport Node, Question, left_of, right_of, unpack
from gatree._kernel.rng cimport mix
from gatree._kernel.route cimport split_rows, tally
from gatree._kernel.settle cimport add_up, label_node, settle
from gatree._kernel.work cimport Rows, Work


cdef struct Memo:
    const Question* genes
    int64_t* entries  # [slot][key, loss, leaves]; a new key takes the slot of an old one
    uint64_t mask  # the number of slots, less 1


cdef inline void recall(
    Work* work, const Memo* memo, const int32_t* chromosome, int its_height, Node* node,
    int height, const Rows* rows, uint64_t path,
) noexcept nogil:
    """Give `node` the loss and the number of leaves that `settle` would, but not its subtree."""
    cdef uint64_t key = mix(path + its_height)
    cdef int i
    for i in range((1 << its_height) - 1):
        key += mix((<uint64_t>i << 32) + path + chromosome[i])
    cdef int64_t* entry = memo.entries + 3 * (key & memo.mask)
    if entry[0] == <int64_t>key:
        node.loss, node.n_leaves = entry[1], entry[2]
        return
    if its_height <= 2 or chromosome[0] < 0:
        unpack(memo.genes, chromosome, work.sketch, its_height)
        settle(work, work.sketch, its_height, node, height, rows)
    else:
        recall_children(work, memo, chromosome, its_height, node, height, rows, path)
    entry[0], entry[1], entry[2] = key, node.loss, node.n_leaves


cdef inline void recall_children(
    Work* work, const Memo* memo, const int32_t* chromosome, int its_height, Node* node,
    int height, const Rows* rows, uint64_t path,
) noexcept nogil:
    cdef Rows left, right
    cdef const int32_t* first = chromosome + 1
    cdef const int32_t* second = chromosome + (1 << its_height - 1)
    split_rows(work, &memo.genes[chromosome[0]], rows, &left, &right)
    if min(left.count, right.count) < work.loss.min_leaf:
        first = first if left.count > right.count else second
        recall(work, memo, first, its_height - 1, node, height, rows, path)
        return
    path = mix(path + chromosome[0] + 1)
    recall(work, memo, first, its_height - 1, left_of(node), height - 1, &left, path)
    recall(work, memo, second, its_height - 1, right_of(node, height), height - 1, &right, ~path)
    node.question = memo.genes[chromosome[0]]
    tally(work, &work.loss, rows, NULL, work.sums)
    label_node(work, node, work.sums)
    add_up(work, node, height)
