// args: n=9
// Nothing is left to launch. NVIDIA's OpenCL crashed on a program without kernels.
void no_cells(int n, int a[n][n])
{
    for (int i = 0; i < n; i++)
        for (int j = i; j < i; j++)
            a[i][j] += 1;
}
