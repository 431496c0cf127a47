// args: n=30 x=2.5
void float_sizes_a_local_array(int n, float x, float a[n])
{
    int k = (int)(x * 4);
    for (int i = 0; i < n; i++) {
        float w[k];
        for (int j = 0; j < k; j++)
            w[j] = a[i] + j;
        a[i] = w[i % k];
    }
}
