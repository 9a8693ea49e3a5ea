# Local search: sweep a settled tree from the leaves up until no single split can be bettered.

from libc.stdint cimport int64_t

from gatree._kernel.loss cimport Loss
from gatree._kernel.nodes cimport (
    LEAF, Node, Question, child_of, copy_tree, is_leaf, left_of, right_of,
)
from gatree._kernel.resplit cimport pose_choice
from gatree._kernel.route cimport goes_left, split_rows, tally
from gatree._kernel.sample cimport Proposal
from gatree._kernel.settle cimport add_up, join, settle
from gatree._kernel.stump cimport best_split
from gatree._kernel.subsets cimport surcharge
from gatree._kernel.work cimport Rows, Work, stopped


cdef inline bint adopt_trial(Work* work, Node* node, int height) noexcept nogil:
    if work.trial.loss >= node.loss:
        return False
    work.spare_leaves -= work.trial.n_leaves - node.n_leaves
    copy_tree(work.trial, node, height)
    return True


cdef inline bint refit_stump(Work* work, Node* node, int height, const Rows* rows) noexcept nogil:
    """Give a leaf, or a split above two leaves, the best split with fresh labels."""
    cdef Proposal best
    cdef Node leaf
    if is_leaf(node) and work.spare_leaves <= 0:
        return False
    best = best_split(work, &work.loss, rows, &node.question)
    if best.question.feature == LEAF or best.loss + work.split_cost >= node.loss:
        return False
    leaf.question.feature, leaf.key = LEAF, 0
    join(work, &best.question, &leaf, &leaf, 0, work.trial, height, rows)
    return adopt_trial(work, node, height)


cdef inline double misrouted(
    Work* work, const Loss* choice, const Rows* choosers, const Question* question
) noexcept nogil:
    """The loss of the rows that a question sends to the side that they do not prefer."""
    cdef double left[2]
    cdef int i
    goes_left(work, question, choosers, work.masks)
    for i in range(choosers.n_chunks):
        if choosers.chunks[i].label == 0:
            work.masks[i] ^= choosers.chunks[i].bits
    tally(work, choice, choosers, work.masks, left)
    return (left[0] + left[1]) * choice.factor[0]


cdef inline bint resplit(Work* work, Node* node, int height, const Rows* rows) noexcept nogil:
    """Find a better question for the same two subtrees, or keep one subtree alone."""
    cdef Loss choice
    cdef Rows choosers
    cdef Proposal best
    cdef double factor[2]
    cdef double wishes[2]
    cdef double now
    cdef int side
    pose_choice(work, node, height, rows, &choice, factor, &choosers)
    best = best_split(work, &choice, &choosers, &node.question)
    for side in range(2):
        wishes[side] = 0
        if work.sample.channel_of[side] >= 0:
            wishes[side] = work.sample.total[work.sample.channel_of[side]]
    now = misrouted(work, &choice, &choosers, &node.question)
    now += surcharge(work, &choice, &node.question)
    if best.loss < now * (1 - 1e-9) and best.loss < min(wishes[0], wishes[1]):
        side = 2 * misrouted(work, &choice, &choosers, &best.question) > wishes[0] + wishes[1]
        join(
            work, &best.question, child_of(node, height, side), child_of(node, height, not side),
            height - 1, work.trial, height, rows,
        )
        if adopt_trial(work, node, height):
            return True
    for side in range(2):
        if wishes[side] < now + work.split_cost * <double>child_of(node, height, side).n_leaves:
            settle(work, child_of(node, height, not side), height - 1, work.trial, height, rows)
            if adopt_trial(work, node, height):
                return True
    return False


cdef inline void sweep(Work* work, Node* node, int height, const Rows* rows) noexcept nogil:
    cdef Rows left, right
    cdef bint improved
    if node.polished or stopped(work):
        return
    if height > 1 and not is_leaf(node):
        split_rows(work, &node.question, rows, &left, &right)
        sweep(work, left_of(node), height - 1, &left)
        sweep(work, right_of(node, height), height - 1, &right)
        add_up(work, node, height)
    if node.n_leaves <= 2:
        improved = refit_stump(work, node, height, rows)
    else:
        improved = resplit(work, node, height, rows)
    node.polished = is_leaf(node) or height == 1 or (
        not improved and left_of(node).polished and right_of(node, height).polished
    )


cdef inline void polish(
    Work* work, Node* node, int height, const Rows* rows, int max_leaves, int64_t rival,
    int64_t deadline,
) noexcept nogil:
    """Give up once `spent` passes `deadline`, or one more such sweep would not reach `rival`."""
    cdef int64_t before
    while not node.polished and not stopped(work):
        before = node.loss
        work.spare_leaves = max_leaves - node.n_leaves
        sweep(work, node, height, rows)
        if work.spent >= deadline or node.loss - (before - node.loss) > rival:
            return
