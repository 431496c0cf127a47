// args: n=16777216
// The dot product of two vectors.
float dot(int n, const float x[n], const float y[n])
{
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}
