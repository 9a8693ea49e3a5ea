/* The running sums over a histogram's bins, one feature in each lane of a vector register.
 * simd.h includes this once for each instruction set. Lanes never mix, so the width of the
 * registers cannot change a result. */

#define VEC GT_NAME(gt_floats)
#define INTS GT_NAME(gt_ints)
#if defined(__GNUC__)
typedef float VEC __attribute__((vector_size(4 * GT_WIDTH)));
typedef int32_t INTS __attribute__((vector_size(4 * GT_WIDTH)));
#define GT_SELECT(mask, a, b) ((VEC)(((mask) & (INTS)(a)) | (~(mask) & (INTS)(b))))
#define GT_TO_FLOAT(ints) __builtin_convertvector(ints, VEC)
#else
#undef GT_WIDTH
#define GT_WIDTH 1
typedef float VEC;
typedef int32_t INTS;
#define GT_SELECT(mask, a, b) ((mask) ? (a) : (b))
#define GT_TO_FLOAT(ints) ((float)(ints))
#endif

GT_TARGET GT_INLINE VEC GT_NAME(gt_load)(const float *from) {
    VEC x;
    memcpy(&x, from, sizeof x);
    return x;
}

/* x * log2(x), the logarithm to about 1e-4: its exponent, and a polynomial in its mantissa. */
GT_TARGET GT_INLINE VEC GT_NAME(gt_xlogx)(VEC x) {
    INTS bits;
    memcpy(&bits, &x, sizeof x);
    VEC t = GT_TO_FLOAT(bits & 0x7fffff) * (1.0f / 0x800000);
    VEC bend = t * (1.0f - t) * (0.43807f + t * (0.08031f * t - 0.23669f));
    return x * (GT_TO_FLOAT((bits >> 23 & 255) - 127) + t + bend);
}

GT_TARGET GT_INLINE void GT_NAME(gt_scan_as)(const gt_histogram *h, const int kind,
                                             const int n_channels, float *scores, float *bins) {
    const VEC zero = {0}, never = zero - 3e38f;
    VEC sums[GT_MAX_CHANNELS];
    const float *counts = h->counts, *less = h->less;
    float all = h->total[0];
    for (int c = 1; c < n_channels && kind != GT_SQUARED; c++) all += h->total[c];
    for (int lane = 0; lane < h->n_lanes; lane += GT_WIDTH) {
        VEC best = never, best_bin = zero, bin = zero + (float)h->first_bin;
        size_t at = (size_t)h->first_bin * n_channels * GT_LANES + lane;
        for (int c = 0; c < n_channels; c++) sums[c] = zero;
        for (int b = h->first_bin; b < h->n_bins; b++, bin += 1.0f) {
            VEC left = zero, right = zero, mass = zero;
            for (int c = 0; c < n_channels; c++, at += GT_LANES) {
                VEC sum = sums[c] += GT_NAME(gt_load)(counts + at) - GT_NAME(gt_load)(less + at);
                VEC rest = h->total[c] - sum;
                if (kind == GT_SQUARED && c == 0) { mass = sum; continue; }
                if (kind != GT_SQUARED) mass = c ? mass + sum : sum;
                if (kind == GT_ERROR)
                    left = c ? GT_MAX(left, sum) : sum, right = c ? GT_MAX(right, rest) : rest;
                else if (kind == GT_LOG)
                    left += GT_NAME(gt_xlogx)(sum), right += GT_NAME(gt_xlogx)(rest);
                else
                    left += sum * sum, right += rest * rest;
            }
            VEC other = all - mass;
            VEC score = kind == GT_ERROR ? left + right
                : kind == GT_LOG ? left + right - GT_NAME(gt_xlogx)(mass) - GT_NAME(gt_xlogx)(other)
                : left / mass + right / other;
            score = GT_SELECT((mass >= h->least) & (other >= h->least), score, never);
            best_bin = GT_SELECT(score > best, bin, best_bin);
            best = GT_MAX(score, best);
        }
        memcpy(scores + lane, &best, sizeof best);
        memcpy(bins + lane, &best_bin, sizeof best);
    }
}

/* Constant arguments let the compiler keep the sums of two channels in registers. */
GT_TARGET static void GT_NAME(gt_scan)(const gt_histogram *h, float *scores, float *bins) {
    int n = h->n_channels;
    if (h->kind == GT_SQUARED) GT_NAME(gt_scan_as)(h, GT_SQUARED, 2, scores, bins);
    else if (h->kind == GT_LOG) GT_NAME(gt_scan_as)(h, GT_LOG, n, scores, bins);
    else if (h->kind == GT_BRIER && n == 2) GT_NAME(gt_scan_as)(h, GT_BRIER, 2, scores, bins);
    else if (h->kind == GT_BRIER) GT_NAME(gt_scan_as)(h, GT_BRIER, n, scores, bins);
    else if (n == 2) GT_NAME(gt_scan_as)(h, GT_ERROR, 2, scores, bins);
    else GT_NAME(gt_scan_as)(h, GT_ERROR, n, scores, bins);
}

#undef VEC
#undef INTS
#undef GT_SELECT
#undef GT_TO_FLOAT
#undef GT_NAME
#undef GT_TARGET
#undef GT_WIDTH
#undef GT_MAX
