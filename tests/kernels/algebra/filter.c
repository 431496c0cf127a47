// args: n=211 taps=13
void filter(int n, int taps, const float signal[n + taps], const float weight[taps], float out[n])
{
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int k = 0; k < taps; k++)
            sum += weight[k] * signal[i + k];
        out[i] = sum;
    }
}
