// args: n=203 steps=3
// Real and imaginary parts side by side.
void complex_product(int n, int steps, const float w[2 * n], float z[2 * n])
{
    for (int t = 0; t < steps; t++)
        for (int i = 0; i < n; i++) {
            float re = z[2 * i] * w[2 * i] - z[2 * i + 1] * w[2 * i + 1] + 0.1f;
            z[2 * i + 1] = 0.5f * (z[2 * i] * w[2 * i + 1] + z[2 * i + 1] * w[2 * i]);
            z[2 * i] = 0.5f * re;
        }
}
