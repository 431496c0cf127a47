// args: n=300
// A double that is rounded to a float and widened again, which GCC 12 drops when it sees that in whole vectors.
void rounded_between(int n, const float a[n], double b[n], float c[n])
{
    for (int i = 0; i < n; i++) {
        float rounded = a[i] * 0.1;
        b[i] = rounded * 0.3;
        c[i] = rounded + 1.7;
    }
}
