# Random numbers: SplitMix64, whose whole state is the seed that Python drew for one job.

from libc.stdint cimport uint64_t


cdef inline uint64_t mix(uint64_t bits) noexcept nogil:
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL
    return bits ^ bits >> 31


cdef inline uint64_t random_bits(uint64_t* state) noexcept nogil:
    state[0] += 0x9E3779B97F4A7C15ULL
    return mix(state[0])


cdef inline int random_below(uint64_t* state, int bound) noexcept nogil:
    return (random_bits(state) >> 32) * <uint64_t>bound >> 32


cdef inline double random_share(uint64_t* state) noexcept nogil:
    return (random_bits(state) >> 11) / 9007199254740992.0
