# A tree under search: an implicit depth-first array. A subtree that may have `height` levels of
# splits is a slice of 2**(height + 1) - 1 nodes, of which only the live ones are ever touched.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t


cdef enum:
    LEAF = -1
    MISSING = 0  # the rank, or the code, of a missing value
    TOP_RANK = 65535  # above every rank
    N_CODES = 256
    GIVEN = 1
    TIED = 2  # the threshold lies among the values that share the rank `cut`


cdef struct Question:
    int32_t feature  # or LEAF
    uint16_t cut  # ranks below it go left; 0 for a subset
    uint8_t missing_left
    uint8_t given  # 0, or GIVEN or TIED if subset[0] holds a caller's threshold, as a double
    uint64_t subset[4]  # the codes that go left


cdef struct Node:
    Question question
    # The rest is written by `settle`, and holds for as long as the node's rows stay the same.
    uint64_t key  # a hash of those rows, or 0
    int64_t loss  # of the subtree, with the cost of its splits
    int64_t leaf_loss  # if this node were a leaf
    int32_t n_leaves
    uint16_t label
    uint16_t polished  # no single split of the subtree can be bettered


cdef inline Node* left_of(const Node* node) noexcept nogil:
    return <Node*>node + 1


cdef inline Node* right_of(const Node* node, int height) noexcept nogil:
    return <Node*>node + (1 << height)


cdef inline Node* child_of(const Node* node, int height, bint right) noexcept nogil:
    return right_of(node, height) if right else left_of(node)


cdef inline bint is_leaf(const Node* node) noexcept nogil:
    return node.question.feature == LEAF


cdef inline Question threshold_question(int feature, int cut, bint missing_left) noexcept nogil:
    cdef Question question
    question.feature = feature
    question.cut = cut
    question.missing_left = missing_left
    question.given = 0
    question.subset[0] = question.subset[1] = question.subset[2] = question.subset[3] = 0
    return question


cdef inline Question subset_question(int feature) noexcept nogil:
    return threshold_question(feature, 0, False)


cdef inline void flip_code(uint64_t* subset, int code) noexcept nogil:
    subset[code >> 6] ^= 1ULL << (code & 63)


cdef inline void make_leaf(Node* node) noexcept nogil:
    node.question.feature = LEAF
    node.loss = node.leaf_loss
    node.n_leaves = 1


cdef inline void copy_tree(const Node* source, Node* target, int height) noexcept nogil:
    target[0] = source[0]
    if not is_leaf(source):
        copy_tree(left_of(source), left_of(target), height - 1)
        copy_tree(right_of(source, height), right_of(target, height), height - 1)


cdef inline void unpack(
    const Question* genes, const int32_t* chromosome, Node* node, int height
) noexcept nogil:
    """Lay out a chromosome: 2**height - 1 gene numbers, depth first, negative at a leaf."""
    node.key = 0
    if height == 0 or chromosome[0] < 0:
        node.question.feature = LEAF
        return
    node.question = genes[chromosome[0]]
    unpack(genes, chromosome + 1, left_of(node), height - 1)
    unpack(genes, chromosome + (1 << height - 1), right_of(node, height), height - 1)
