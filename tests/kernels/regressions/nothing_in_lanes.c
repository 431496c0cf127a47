// args: n=40 first=50
// At these sizes nothing is left of the loop's body.
void nothing_in_lanes(int n, int first, const float a[n], float b[n], float unused[first])
{
    for (int i = 0; i < n; i++)
        if (first < n)
            b[i] = 2 * a[i] + 1;
}
