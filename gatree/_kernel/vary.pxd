# The memetic search's offspring: change one subtree, polish it on its own rows, and compare.

from libc.stdint cimport INT64_MAX, int64_t

from gatree._kernel.moves cimport make_variant
from gatree._kernel.nodes cimport Node, child_of, copy_tree
from gatree._kernel.polish cimport polish
from gatree._kernel.prune cimport prune
from gatree._kernel.rng cimport random_below, random_share
from gatree._kernel.route cimport split_rows
from gatree._kernel.settle cimport add_up, is_final
from gatree._kernel.work cimport Rows, Work, stopped


cdef inline void try_variant(
    Work* work, const Node* node, int height, const Rows* rows, const Node* donor, int max_leaves,
    int64_t rival, int64_t deadline,
) noexcept nogil:
    work.thinning = 1 + random_below(&work.random, 4)
    make_variant(work, node, height, rows, donor)
    prune(work, work.variant, height, max_leaves)
    polish(work, work.variant, height, rows, max_leaves, rival, deadline)


cdef inline bint improve_below(
    Work* work, Node* node, int height, const Rows* rows, const Node* donor, int max_leaves,
    int levels, int64_t deadline,
) noexcept nogil:
    """Vary a random subtree of about `levels`, keep it if no worse, and say if it is better."""
    cdef Rows sides[2]
    cdef bint better
    cdef int side
    if height <= levels or 2 * node.n_leaves <= 1 << levels:
        if is_final(work, node) or rows.count < 2 * work.loss.min_leaf:
            return False
        try_variant(work, node, height, rows, donor, max_leaves, node.loss, deadline)
        better = work.variant.loss < node.loss
        if work.variant.loss <= node.loss:
            copy_tree(work.variant, node, height)
        return better
    side = random_below(&work.random, 2)
    side ^= is_final(work, child_of(node, height, side))
    split_rows(work, &node.question, rows, &sides[0], &sides[1])
    better = improve_below(
        work, child_of(node, height, side), height - 1, &sides[side], donor,
        max_leaves - child_of(node, height, not side).n_leaves, levels, deadline,
    )
    add_up(work, node, height)
    node.polished &= not better
    return better


cdef inline void climb(
    Work* work, Node* tree, const Node* donor, int max_leaves, int64_t quota
) noexcept nogil:
    """Improve a tree in place, for about `quota` work."""
    cdef int64_t end = work.spent + quota
    cdef int levels
    while work.spent < end and not stopped(work):
        # Each level doubles the rows, so each gets a like share of the work. Explorers do the root.
        levels = 2
        while levels < work.height and random_share(&work.random) < (
            0.15 if levels + 1 == work.height else 0.55 if levels == 2 else 0.35
        ):
            levels += 1
        improve_below(
            work, tree, work.height, &work.all_rows, donor, max_leaves, levels, end + quota
        )
        work.spent += 1000
    polish(work, tree, work.height, &work.all_rows, max_leaves, INT64_MAX, end + quota)


cdef inline void explore(
    Work* work, Node* tree, const Node* donor, int max_leaves, int64_t rival, int64_t quota
) noexcept nogil:
    """Vary a tree's root for about `quota` work, and replace it by the best tree that is new."""
    cdef int64_t end = work.spent + quota
    cdef bint found = False
    copy_tree(tree, work.parent, work.height)
    while work.spent < end and not stopped(work):
        try_variant(
            work, work.parent, work.height, &work.all_rows, donor, max_leaves, rival,
            end + 4 * quota,
        )
        work.spent += 1000
        if work.variant.loss != work.parent.loss and (not found or work.variant.loss < tree.loss):
            copy_tree(work.variant, tree, work.height)
            found = True
            rival = min(rival, tree.loss)
