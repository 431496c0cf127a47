// args: n=1003
float dot(int n, const float x[n], const float y[n])
{
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}
