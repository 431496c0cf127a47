#include "simple.cuh"

// `next` keeps its own outer layer, so the sweeps go between `p` and a copy of it.
__global__ void sweep(int ni, int nj, int nk, const float *a, const float *b, const float *c, const float *src,
                      const float *mask, const float *p, float *next, float *also, float *gosa)
{
    const int j = blockIdx.y * 8 + threadIdx.y, k = blockIdx.x * 32 + threadIdx.x;
    const int I = nj * nk, J = nk, n = ni * I, at = (blockIdx.z + 1) * I + j * J + k;
    float e = 0;
    if (j > 0 && j < nj - 1 && k > 0 && k < nk - 1) {
        const float *q = p + at;
        const float s = a[at] * q[I] + a[n + at] * q[J] + a[2 * n + at] * q[1]
                      + b[at] * (q[I + J] - q[I - J] - q[J - I] + q[-I - J])
                      + b[n + at] * (q[J + 1] - q[1 - J] - q[J - 1] + q[-J - 1])
                      + b[2 * n + at] * (q[I + 1] - q[1 - I] - q[I - 1] + q[-I - 1])
                      + c[at] * q[-I] + c[n + at] * q[-J] + c[2 * n + at] * q[-1] + src[at];
        e = (a[3 * n + at] * s - *q) * mask[at];
        const float value = next[at] = *q + 0.8f * e;
        if (also)
            also[at] = value;
    }
    add_up(gosa, e * e);
}

extern "C" void himeno(int ni, int nj, int nk, int steps, const float *a, const float *b, const float *c, const float *src,
                       const float *mask, float *p, float *next, float *gosa)
{
    SCRATCH(float, other, ni * nj * nk);
    copy(other, p, ni * nj * nk);
    clear(gosa, steps);
    float *from = steps % 2 ? other : p, *to = steps % 2 ? p : other;
    for (int t = 0; t < steps; t++, std::swap(from, to))
        sweep<<<patches(nj, nk, ni - 2), PATCH>>>(ni, nj, nk, a, b, c, src, mask, from, to, t == steps - 1 ? next : nullptr, gosa + t);
}
