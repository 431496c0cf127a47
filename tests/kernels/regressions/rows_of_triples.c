// args: n=5
// Each row behind the pointers is made of arrays.
void rows_of_triples(int n, float (**points)[3], float y[n])
{
    for (int i = 0; i < n; i++)
        y[i] = points[i][1][2] - points[i][0][0];
}
