# The memetic search's mutations and crossovers. Each writes a settled variant of one subtree.

from gatree._kernel.grow cimport (
    FARSIGHTED, GREEDY, Growth, greedy_question, grow, grow_under, random_question, random_rank,
)
from gatree._kernel.lookahead cimport look_ahead
from gatree._kernel.loss cimport Loss, impurity_of
from gatree._kernel.nodes cimport (
    MISSING, Node, Question, child_of, copy_tree, flip_code, is_leaf, left_of, right_of,
)
from gatree._kernel.rng cimport random_below, random_share
from gatree._kernel.route cimport split_rows
from gatree._kernel.settle cimport join, settle
from gatree._kernel.work cimport Rows, Work


cdef enum:
    REGROW = 0  # a random split, with growth beneath
    REFOCUS = 1  # the best split of a few features, with growth beneath
    FORESEE = 2  # the best split for two levels, with growth beneath
    NUDGE = 3  # move the split
    PROMOTE = 4  # a descendant's split goes on top of the old subtree, or of new growth
    BORROW = 5  # the same with a split of the donor's
    INSERT = 6  # the same with a random split
    GRAFT = 7  # a subtree of the donor's, on this node's rows
    HOIST = 8  # one child takes the node's place
    TRADE = 9  # regrow a descendant, which may take leaves from elsewhere
    N_MOVES = 10


cdef inline int draw_move(Work* work, const Node* node, int height) noexcept nogil:
    """Two levels are nearly solved by looking ahead; a large subtree is worth keeping in part."""
    cdef int[N_MOVES] small = [4, 0, 10, 3, 1, 2, 0, 0, 0, 0]
    cdef int[N_MOVES] medium = [2, 2, 2, 3, 2, 2, 2, 2, 1, 2]
    cdef int[N_MOVES] large = [1, 1, 1, 7, 3, 2, 1, 2, 1, 1]
    cdef const int* odds = medium
    cdef int move, ticket = random_below(&work.random, 20)
    if is_leaf(node):
        return ticket % (FORESEE + 1)
    if height <= 2:
        odds = small
    elif node.n_leaves > 8:
        odds = large
    for move in range(N_MOVES):
        ticket -= odds[move]
        if ticket < 0:
            break
    return move


cdef inline const Node* random_descendant(
    Work* work, const Node* node, int* height, double stay
) noexcept nogil:
    """Walk down through splits, and stop at each with the chance `stay`."""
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
    elif rank == MISSING:
        question.missing_left = not question.missing_left
    else:
        question.given = 0
        question.cut += (rank - question.cut) // (1 << random_below(&work.random, 5))
    return question


cdef inline Question new_question(
    Work* work, int move, const Node* node, int height, const Rows* rows, const Node* donor
) noexcept nogil:
    cdef Growth few_features = Growth(GREEDY, 0.25, donor)
    cdef Loss loss = work.loss if height == 2 else impurity_of(&work.loss)
    cdef const Node* other = NULL
    cdef int level
    if move == REFOCUS:
        return greedy_question(work, rows, height, &few_features)
    if move == FORESEE:
        return look_ahead(work, &loss, rows, donor, 12 if height == 2 else 6)
    if move == NUDGE:
        return nudged(work, rows, node.question)
    if move == PROMOTE:
        other, level = child_of(node, height, random_below(&work.random, 2)), height - 1
        other = random_descendant(work, other, &level, 0.6)
    elif move == BORROW:
        level = work.height
        other = random_descendant(work, donor, &level, 0.3)
    if other != NULL and not is_leaf(other):
        return other.question
    return random_question(work, rows)


cdef inline void regrow_somewhere(
    Work* work, Node* node, int height, const Rows* rows, const Growth* growth
) noexcept nogil:
    cdef Rows sides[2]
    cdef int side = random_below(&work.random, 2)
    if is_leaf(node) or height == 1 or random_below(&work.random, 4) == 0:
        grow(work, node, height, levels_to_grow(node, height), rows, growth)
        return
    node.key = 0
    split_rows(work, &node.question, rows, &sides[0], &sides[1])
    regrow_somewhere(work, child_of(node, height, side), height - 1, &sides[side], growth)


cdef inline int levels_to_grow(const Node* node, int height) noexcept nogil:
    """Room for four times the leaves: where costs keep a subtree small, more would be cut off."""
    cdef int levels = 2
    while levels < height and 1 << levels < 4 * node.n_leaves:
        levels += 1
    return min(levels, height)


cdef inline void make_variant(
    Work* work, const Node* node, int height, const Rows* rows, const Node* donor
) noexcept nogil:
    cdef int move = draw_move(work, node, height), levels = levels_to_grow(node, height)
    cdef int level = work.height
    cdef Growth growth = Growth(
        FARSIGHTED if levels <= 3 or random_below(&work.random, 2) else GREEDY, 0.9, donor
    )
    cdef const Node* source = work.sketch
    cdef Question question
    if move == GRAFT:
        source = random_descendant(work, donor, &level, 0.6)
    elif move == HOIST:
        source, level = child_of(node, height, random_below(&work.random, 2)), height - 1
    elif move == TRADE:
        level = height
        copy_tree(node, work.sketch, height)
        regrow_somewhere(work, work.sketch, height, rows, &growth)
    else:
        level = height
        question = new_question(work, move, node, height, rows, donor)
        if move == NUDGE:
            join(
                work, &question, left_of(node), right_of(node, height), height - 1, work.variant,
                height, rows,
            )
            return
        if move > NUDGE and random_share(&work.random) < 0.6:
            join(work, &question, node, node, height, work.variant, height, rows)
            return
        grow_under(work, &question, work.sketch, height, levels, rows, &growth)
    settle(work, source, level, work.variant, height, rows)
