// args: rows=6 omega=0.8
// A kernel without parameters, on global arrays, scalars, structs and pointers.
#define N 8
#define M 5

static float p[N][M], work[N][M];
struct { int hits; float level[2]; } bins[3];
int rows;
float omega;
double residual;
int sweeps = 2, calls = 0;
float *history;

void globals(void)
{
    for (int t = 0; t < sweeps; t++) {
        residual = 0;
        for (int i = 1; i < rows; i++)
            for (int j = 1; j < M; j++) {
                work[i][j] = p[i][j] + omega * (p[i - 1][j] - p[i][j - 1]);
                residual += work[i][j] * work[i][j];
            }
        for (int i = 1; i < rows; i++)
            for (int j = 1; j < M; j++)
                p[i][j] = work[i][j];
        history[t] = residual;
        bins[t].hits++;
        bins[2].level[t] += p[1][1];
        calls++;
    }
}
