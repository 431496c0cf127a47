// args: n=5 m=7
// Each row that a pointer leads to holds arrays whose length is a parameter.
void rows_of_variable_arrays(int n, int m, float (**q)[m][2], const float *step)
{
    for (int i = 0; i < n; i++)
        for (int k = 0; k < 3; k++)
            for (int j = 0; j < m; j++)
                q[i][k][j][1] += step[j] * q[i][k][j][0];
}
