# The memetic search's variation: change one subtree, polish it on its own rows, and compare.

from libc.stdint cimport INT64_MAX, int64_t

from gatree._kernel.grow cimport (
    FARSIGHTED, GREEDY, Growth, greedy_question, grow, grow_under, random_question, random_rank,
)
from gatree._kernel.lookahead cimport look_ahead
from gatree._kernel.loss cimport Loss, impurity_of
from gatree._kernel.nodes cimport (
    LEAF, ROUGH, TOP_RANK, Node, Question, child_of, copy_tree, flip_code, is_leaf, left_of,
    right_of,
)
from gatree._kernel.polish cimport polish
from gatree._kernel.prune cimport prune
from gatree._kernel.rng cimport random_below, random_share
from gatree._kernel.route cimport split_rows
from gatree._kernel.settle cimport add_up, is_final, join, settle
from gatree._kernel.simd cimport LANES
from gatree._kernel.work cimport Rows, Work, stopped


cdef enum:
    REGROW = 0  # a random split, with greedy growth beneath
    REFOCUS = 1  # the best split of a few features, with greedy growth beneath
    FORESEE = 2  # the best split for two levels, with greedy growth beneath
    NUDGE = 3  # move the split
    PROMOTE = 4  # a descendant's split goes on top, and the old subtree under both of its sides
    BORROW = 5  # the same with a split of the donor's
    INSERT = 6  # the same with a random split
    GRAFT = 7  # a subtree of the donor's, on this node's rows
    HOIST = 8  # one child takes the node's place
    REPLACE = 9  # a random split over the same children
    TRADE = 10  # regrow a descendant, to be paid for by leaves from elsewhere
    N_MOVES = 11


cdef inline const Node* random_descendant(Work* work, const Node* node, int* height, double stay) noexcept nogil:
    """Walk down from a split, and stop at each split with the chance `stay`."""
    cdef const Node* child
    while not is_leaf(node) and random_share(&work.random) >= stay:
        child = child_of(node, height[0], random_below(&work.random, 2))
        if is_leaf(child):
            break
        node = child
        height[0] -= 1
    return node


cdef inline Question nudged(Work* work, const Rows* rows, Question question) noexcept nogil:
    cdef int rank = random_rank(work, rows, question.feature)
    if question.cut == 0:
        flip_code(question.subset, rank)
    elif rank == 0:
        question.missing_left = not question.missing_left
    else:
        question.given = 0
        question.cut += (rank - question.cut) // (1 << random_below(&work.random, <int>work.tune[12]))
    return question


cdef inline int draw_move(Work* work, int height) noexcept nogil:
    cdef const double* odds = work.tune + (32 if height == 2 else 48 if height == 3 else 64)
    cdef double draw = 0
    cdef int move
    for move in range(N_MOVES):
        draw += odds[move]
    draw *= random_share(&work.random)
    for move in range(N_MOVES - 1):
        draw -= odds[move]
        if draw < 0:
            return move
    return N_MOVES - 1


cdef inline void regrow_somewhere(
    Work* work, Node* node, int height, const Rows* rows, const Growth* growth
) noexcept nogil:
    cdef Rows sides[2]
    cdef int side = random_below(&work.random, 2)
    if is_leaf(node) or height == 1 or random_below(&work.random, 4) == 0:
        grow(work, node, height, rows, growth)
        return
    node.key = 0
    split_rows(work, &node.question, rows, &sides[0], &sides[1])
    regrow_somewhere(work, child_of(node, height, side), height - 1, &sides[side], growth)


cdef inline void make_variant(
    Work* work, int move, const Node* node, int height, const Rows* rows, const Node* donor
) noexcept nogil:
    """Write a settled variant of a subtree to `work.variant`."""
    cdef Growth growth = Growth(
        FARSIGHTED if random_share(&work.random) < work.tune[13 if height <= 3 else 14] else GREEDY,
        work.tune[15], donor,
    )
    cdef Growth narrow = Growth(GREEDY, work.tune[22], donor)
    cdef Loss impurity = impurity_of(&work.loss)
    cdef Question question
    cdef const Node* other
    cdef int level = work.height, feature = random_below(&work.random, work.ranks.n_features)
    if move == GRAFT:
        other = random_descendant(work, donor, &level, work.tune[17])
        settle(work, other, level, work.variant, height, rows)
    elif move == HOIST:
        other = child_of(node, height, random_below(&work.random, 2))
        settle(work, other, height - 1, work.variant, height, rows)
    elif move == NUDGE or move == REPLACE:
        question = nudged(work, rows, node.question) if move == NUDGE else random_question(work, rows, feature)
        join(
            work, &question, left_of(node), right_of(node, height), height - 1, work.variant,
            height, rows,
        )
    elif move == PROMOTE or move == BORROW or move == INSERT:
        if move == PROMOTE:
            level = height - 1
            other = child_of(node, height, random_below(&work.random, 2))
            question = random_descendant(work, other, &level, work.tune[18]).question
        elif move == BORROW:
            question = random_descendant(work, donor, &level, 0.3).question
        if move == INSERT or question.feature == LEAF:
            question = random_question(work, rows, feature)
        if random_share(&work.random) < work.tune[19]:
            grow_under(work, &question, work.sketch, height, rows, &growth)
            settle(work, work.sketch, height, work.variant, height, rows)
        else:
            join(work, &question, node, node, height, work.variant, height, rows)
    else:
        if move == TRADE:
            copy_tree(node, work.sketch, height)
            regrow_somewhere(work, work.sketch, height, rows, &growth)
        else:
            if move == FORESEE:
                question = look_ahead(
                    work, &work.loss if height == 2 else &impurity, rows, donor, work.height,
                    <int>work.tune[20 if height == 2 else 21],
                )
            elif move == REFOCUS:
                question = greedy_question(work, rows, height, &narrow)
            else:
                question = random_question(work, rows, feature)
            grow_under(work, &question, work.sketch, height, rows, &growth)
        settle(work, work.sketch, height, work.variant, height, rows)


cdef inline void try_variant(
    Work* work, const Node* node, int height, const Rows* rows, const Node* donor, int max_leaves,
    int64_t rival, int64_t patience,
) noexcept nogil:
    cdef int move = draw_move(work, height)
    cdef int64_t start = work.spent
    cdef double* stats
    work.thinning = <int>(work.tune[16] + random_share(&work.random) * work.tune[26])
    if is_leaf(node) and move > FORESEE:
        move = random_below(&work.random, FORESEE + 1)
    make_variant(work, move, node, height, rows, donor)
    prune(work, work.variant, height, max_leaves)
    polish(work, work.variant, height, rows, max_leaves, rival, work.spent + patience)
    stats = <double*>work.tune + 128 + (height * 16 + move) * 4
    stats[0] += 1
    stats[1] += work.spent - start
    if work.variant.loss < node.loss - 100000:
        stats[2] += 1
        stats[3] += node.loss - work.variant.loss


cdef inline bint improve_below(
    Work* work, Node* node, int height, const Rows* rows, const Node* donor, int max_leaves,
    int target, int64_t patience,
) noexcept nogil:
    """Vary a random subtree of height `target`, keep it if no worse, and say if it is better."""
    cdef Rows sides[2]
    cdef bint better
    cdef int side
    if height == target or is_leaf(node):
        if is_final(work, node) or rows.count < 2 * work.loss.min_leaf:
            return False
        try_variant(work, node, height, rows, donor, max_leaves, node.loss, patience)
        better = work.variant.loss < node.loss
        if work.variant.loss <= node.loss:
            copy_tree(work.variant, node, height)
        return better
    side = random_below(&work.random, 2)
    side ^= is_final(work, child_of(node, height, side))
    split_rows(work, &node.question, rows, &sides[0], &sides[1])
    better = improve_below(
        work, child_of(node, height, side), height - 1, &sides[side], donor,
        max_leaves - child_of(node, height, not side).n_leaves, target, patience,
    )
    add_up(work, node, height)
    if better:
        node.state = ROUGH
    return better


cdef inline void climb(
    Work* work, Node* tree, const Node* donor, int max_leaves, int64_t quota
) noexcept nogil:
    """Improve a tree in place, for about `quota` work."""
    cdef int64_t end = work.spent + quota
    cdef int target
    while work.spent < end and not stopped(work):
        target = 2
        while target < work.height and random_share(&work.random) < work.tune[23 if target == 2 else 24 if target < work.height - 1 else 25]:
            target += 1
        improve_below(
            work, tree, work.height, &work.all_rows, donor, max_leaves, min(target, work.height), INT64_MAX // 2
        )
        work.spent += 1000
    polish(work, tree, work.height, &work.all_rows, max_leaves, INT64_MAX, INT64_MAX)


cdef inline void explore(
    Work* work, Node* tree, const Node* donor, int max_leaves, int64_t rival, int64_t quota
) noexcept nogil:
    """Vary a tree's root for about `quota` work, and replace it by the best tree that is new."""
    cdef int64_t end = work.spent + quota
    cdef bint found = False
    copy_tree(tree, work.parent, work.height)
    while work.spent < end and not stopped(work):
        try_variant(work, work.parent, work.height, &work.all_rows, donor, max_leaves, rival, INT64_MAX // 2)
        work.spent += 1000
        if work.variant.loss != work.parent.loss and (not found or work.variant.loss < tree.loss):
            copy_tree(work.variant, tree, work.height)
            found = True
            rival = min(rival, tree.loss)
