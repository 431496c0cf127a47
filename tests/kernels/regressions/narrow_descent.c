// args: n=13
// An odd number of trips down to 1, with the index in 32-bit arithmetic. NVIDIA's compiler unrolled that wrongly.
void narrow_descent(int n, long y[n], long flat[(n + 3) * (n + 3)], const int pick[n])
{
    for (int i = n - 2; i >= 1; i--) {
        flat[i * (n + 3) + i] = (flat[(i % 4) * (n + 3) + pick[i] % n] + 7) % 101;
        y[i] = (4 * y[i] + flat[i * (n + 3) + i] - y[i] + 7) % 101;
    }
}
