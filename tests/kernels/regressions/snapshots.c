// args: n=50 frames=3 steps=5
// Swaps whose number only the run knows, and swaps that data decide, and a time that runs on through both loops.
void snapshots(int n, int frames, int steps, float a[n], float b[n], float seen[frames])
{
    float time = 0;
    for (int frame = 0; frame < frames; frame++) {
        for (int t = 0; t < steps; t++) {
            for (int i = 1; i < n - 1; i++)
                b[i] = 0.5f * (a[i - 1] + a[i + 1]) + time;
            time += 0.1f;
            float *held = a;
            a = b, b = held;
        }
        seen[frame] = a[n / 2];
        if (a[1] > b[1]) {
            float *held = a;
            a = b, b = held;
        }
    }
    a[0] = 7;
}
