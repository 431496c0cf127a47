// args: n=16777216 alpha=0.5
// The scaled addition z = x + alpha y.
void scaleadd(int n, float alpha, const float x[n], const float y[n], float z[n])
{
    for (int i = 0; i < n; i++)
        z[i] = x[i] + alpha * y[i];
}
